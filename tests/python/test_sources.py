import re
from collections import Counter

from support.paths import ROOT

DEFINITION = re.compile(
    r"^(?:struct|class|enum class|enum|union) (\w+)(?: final)?(?: : .*| \{.*)$", re.MULTILINE
)


def test_no_two_headers_define_one_type():
    """The linker would silently mix their members, since all are in one namespace."""
    headers = [path for folder in ("include", "src", "bindings") for path in (ROOT / folder).rglob("*.h")]
    names = Counter(name for path in headers for name in DEFINITION.findall(path.read_text()))
    assert names["Tensor"] == 1
    assert [name for name, count in names.items() if count > 1] == []
