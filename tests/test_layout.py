"""The sources, against the table of folders in docs/architecture.md. Paths here leave out `src/`."""

import os
import re
from collections import Counter
from functools import cache

from support.paths import ROOT

PUBLIC = "include/tercel"
RUNTIME_LIBRARIES = re.compile(r"(fmt|hwy|protozero|fast_float)/.*")
SYSTEM_HEADERS = re.compile(r"sys/\w+\.h|(fcntl|pthread|sched|unistd)\.h")
STANDARD_HEADERS = re.compile(r"[a-z_]+|std(bool|def|int)\.h")
DEFINITION = re.compile(
    r"^(?:struct|class|enum class|enum|union) (?:TERCEL_API )?(\w+)(?: final)?(?: : .*| \{.*)$", re.MULTILINE
)
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)


def short(path):
    return os.path.relpath(path, ROOT).removeprefix("src/")


def is_in(path, *folders):
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


@cache
def table():
    """What each row names in its last column."""
    section = (ROOT / "docs" / "architecture.md").read_text().split("\n## Folders\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(?:src/)?([\w/]+)/` \|.*\|(.*)\|$", section, re.MULTILINE)
    return {folder: re.findall(r"`(.*?)`", uses) for folder, uses in rows}


@cache
def allowed(folder):
    return {folder}.union(*map(allowed, table().get(folder, [])))


@cache
def row_of(file):
    return max((folder for folder in table() if is_in(file, folder)), key=len, default=None)


@cache
def sources():
    """The code of each file. Raw strings are left out: they hold the code that `tercel compile` writes."""
    paths = [path for top in ("bindings", "include", "src") for path in sorted((ROOT / top).rglob("*"))]
    return {
        short(path): re.sub(r'R"(\w*)\(.*?\)\1"', "", path.read_text(), flags=re.DOTALL)
        for path in paths
        if path.suffix in {".c", ".cpp", ".h"}
    }


def resolved(file, name):
    """A header of the project as its path, and any other as <name>."""
    candidates = map(os.path.normpath, [f"{os.path.dirname(file)}/{name}", f"include/{name}", name])
    return next((path for path in candidates if path in sources()), f"<{name}>")


@cache
def includes():
    """Each file with each header that it includes."""
    line = re.compile(r'# *include *[<"](.*?)[>"]')
    return [(file, resolved(file, name)) for file, code in sources().items() for name in line.findall(code)]


def own_includes(*folders):
    """Those of the project's headers, by files in `folders`."""
    pairs = [(file, header) for file, header in includes() if is_in(file, *folders) and header[0] != "<"]
    assert pairs
    return pairs


def foreign_includes(*folders):
    """Those of headers that are neither the project's nor the language's."""
    pairs = [
        (file, header[1:-1]) for file, header in includes() if is_in(file, *folders) and header[0] == "<"
    ]
    assert pairs
    return [(file, header) for file, header in pairs if not STANDARD_HEADERS.fullmatch(header)]


def runtime_folders():
    """What the build puts in the library `tercel`."""
    calls = re.findall(
        r"tercel_add_folders\(tercel\s(.*?)\)", (ROOT / "src/CMakeLists.txt").read_text(), re.S
    )
    return " ".join(calls).split()


def toolkit_headers():
    """A public header says so if it needs the toolkit."""
    return {short(path) for path in (ROOT / PUBLIC).iterdir() if "`tercel::toolkit`" in path.read_text()}


def test_the_table_has_all_folders_and_no_others():
    assert [file for file in sources() if row_of(file) is None] == []
    named = {name for folder in table() for name in allowed(folder)}
    assert [name for name in named if not (ROOT / name).exists() and not (ROOT / "src" / name).exists()] == []


def test_each_folder_uses_only_what_the_table_allows():
    pairs = own_includes(*table())
    assert [(file, header) for file, header in pairs if not is_in(header, *allowed(row_of(file)))] == []


def test_the_runtime_library_uses_nothing_of_the_toolkit():
    folders, toolkit = runtime_folders(), toolkit_headers()
    assert toolkit
    pairs = [(file, header) for file, header in own_includes(PUBLIC, *folders) if file not in toolkit]
    assert [pair for pair in pairs if pair[1] in toolkit or not is_in(pair[1], PUBLIC, *folders)] == []


def test_the_runtime_library_needs_few_libraries_and_calls_the_system_only_in_base():
    """A port to another system then touches one folder."""
    assert [
        (file, header)
        for file, header in foreign_includes(*runtime_folders())
        if not RUNTIME_LIBRARIES.fullmatch(header)
        and not (is_in(file, "base") and SYSTEM_HEADERS.fullmatch(header))
    ] == []


def test_public_headers_include_no_other_library():
    assert foreign_includes(PUBLIC) == []


def test_no_two_files_define_one_type():
    """The linker would silently mix their members, since all are in one namespace."""
    texts = [UNNAMED_NAMESPACE.sub("", code) for file, code in sources().items() if not file.endswith(".c")]
    names = Counter(name for text in texts for name in DEFINITION.findall(text))
    assert names["Tensor"] == 1
    assert [name for name, count in names.items() if count > 1] == []
