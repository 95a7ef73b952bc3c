import re
from collections import Counter

from support.paths import ROOT

DEFINITION = re.compile(
    r"^(?:struct|class|enum class|enum|union) (?:TERCEL_API )?(\w+)(?: final)?(?: : .*| \{.*)$", re.MULTILINE
)
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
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


def test_no_two_files_define_one_type():
    """The linker would silently mix their members, since all are in one namespace."""
    folders = [ROOT / folder for folder in ("include", "src", "bindings")]
    files = [path for folder in folders for pattern in ("*.h", "*.cpp") for path in folder.rglob(pattern)]
    texts = [UNNAMED_NAMESPACE.sub("", path.read_text()) for path in files]
    names = Counter(name for text in texts for name in DEFINITION.findall(text))
    assert names["Tensor"] == 1
    assert [name for name, count in names.items() if count > 1] == []
