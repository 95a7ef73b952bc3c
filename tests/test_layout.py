"""The sources, against the table of folders in docs/architecture.md. Paths here leave out `src/`."""

import os
import re
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter

from support.paths import ROOT

PUBLIC = "include/tercel"
RUNTIME_LIBRARIES = re.compile(r"(fmt|hwy|protozero|fast_float)/.*")
TOOLKIT_LIBRARIES = re.compile(
    r"(flatbuffers|libexif|nlohmann)/.*|(samplerate|sndfile|spng|sqlite3|turbojpeg|zip|zlib)\.h"
)
SYSTEM_HEADERS = re.compile(r"sys/\w+\.h|(cpuid|fcntl|pthread|sched|unistd)\.h")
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
    line = re.compile(r'^ *# *include *[<"](.*?)[>"]', re.MULTILINE)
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


def folders_of(library):
    """What the build puts in it."""
    build = (ROOT / "src/CMakeLists.txt").read_text()
    return re.search(rf"tercel_add_folders\({library}\s(.*?)(EXCEPT|\))", build, re.DOTALL)[1].split()


def runtime_folders():
    return folders_of("tercel")


def toolkit_headers():
    """A public header says so if it needs the toolkit."""
    return {short(path) for path in (ROOT / PUBLIC).iterdir() if "`tercel::toolkit`" in path.read_text()}


def test_the_table_has_all_folders_and_no_others():
    assert [file for file in sources() if row_of(file) is None] == []
    assert [
        name for name in table() if not (ROOT / name).is_dir() and not (ROOT / "src" / name).is_dir()
    ] == []


def test_each_row_names_only_rows_above_it():
    rows = list(table())
    assert [(row, name) for i, row in enumerate(rows) for name in table()[row] if name not in rows[:i]] == []


def test_rows_of_subfolders_hide_no_circle_among_their_parents():
    uses = {}
    for row, names in table().items():
        parent = row.split("/")[0]
        uses.setdefault(parent, set()).update({name.split("/")[0] for name in names} - {parent})
    order = list(TopologicalSorter(uses).static_order())
    assert order.index("formats") < order.index("optimize") < order.index("import")


def test_each_folder_uses_only_what_the_table_allows():
    pairs = own_includes(*table())
    assert [(file, header) for file, header in pairs if row_of(header) not in allowed(row_of(file))] == []


def test_the_public_header_of_the_importers_is_no_way_round_the_table():
    users = [file for file, header in includes() if header == f"{PUBLIC}/import.h"]
    assert users
    assert [file for file in users if "import" not in allowed(row_of(file))] == []


def test_java_calls_only_the_c_api():
    headers = {header for _, header in own_includes("bindings/java") if not is_in(header, "bindings/java")}
    assert headers == {f"{PUBLIC}/tercel.h"}


def test_the_table_lets_the_runtime_library_use_nothing_of_the_toolkit():
    folders = runtime_folders()
    assert [folder for folder in folders if folder not in table()] == []
    assert set().union(*map(allowed, folders)) == {PUBLIC, *folders}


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


def test_the_toolkit_needs_only_the_libraries_that_the_docs_name():
    known = RUNTIME_LIBRARIES, TOOLKIT_LIBRARIES, SYSTEM_HEADERS, re.compile(r"iconv\.h")
    pairs = foreign_includes(*folders_of("tercel_toolkit"))
    pairs = [(file, header) for file, header in pairs if not is_in(file, "codegen/kernels")]
    assert [pair for pair in pairs if not any(pattern.fullmatch(pair[1]) for pattern in known)] == []


def test_public_headers_include_no_other_library():
    assert foreign_includes(PUBLIC) == []


def test_no_two_files_define_one_type():
    """The linker would silently mix their members, since all are in one namespace."""
    texts = [UNNAMED_NAMESPACE.sub("", code) for file, code in sources().items() if not file.endswith(".c")]
    names = Counter(name for text in texts for name in set(DEFINITION.findall(text)))
    assert names["Tensor"] == 1
    assert [name for name, count in names.items() if count > 1] == []
