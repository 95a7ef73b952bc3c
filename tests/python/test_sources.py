import re
from collections import Counter

from support.paths import ROOT

DEFINITION = re.compile(
    r"^(?:struct|class|enum class|enum|union) (?:TERCEL_API )?(\w+)(?: final)?(?: : .*| \{.*)$", re.MULTILINE
)
SYSTEM_INCLUDE = re.compile(r"^\s*#\s*include\s*<(.+?)>", re.MULTILINE)
# The standard C++ headers have no extension, and no folder.
PORTABLE_HEADER = re.compile(r"\w+|std(bool|def|int)\.h|(fast_float|fmt|hwy|protozero)/.+")
CORE_FOLDERS = ["c_api", "graph", "kernels", "ops", "optimize", "profile/measure", "runtime", "tensor"]
CORE_FOLDERS += ["formats/model", "formats/onnx", "formats/onnx_text"]


def system_includes(folder):
    sources = [path for path in folder.rglob("*") if path.suffix in (".h", ".cpp")]
    return [(path, header) for path in sources for header in SYSTEM_INCLUDE.findall(path.read_text())]


def unportable(includes):
    return [f"{path}: <{header}>" for path, header in includes if not PORTABLE_HEADER.fullmatch(header)]


def test_the_runtime_leaves_system_calls_to_base():
    """A port to another system then touches one folder."""
    assert unportable(system_includes(ROOT / "src" / "base")), "the check would miss a system header"
    for folder in [ROOT / "include", *(ROOT / "src" / name for name in CORE_FOLDERS)]:
        includes = system_includes(folder)
        assert includes, f"{folder} holds no sources"
        assert unportable(includes) == []


def test_no_two_headers_define_one_type():
    """The linker would silently mix their members, since all are in one namespace."""
    headers = [path for folder in ("include", "src", "bindings") for path in (ROOT / folder).rglob("*.h")]
    names = Counter(name for path in headers for name in DEFINITION.findall(path.read_text()))
    assert names["Tensor"] == 1
    assert [name for name, count in names.items() if count > 1] == []
