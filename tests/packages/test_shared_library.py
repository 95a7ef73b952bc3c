import ctypes
import re

from support.outside import run_outside

# They are declared in public headers, but are in the toolkit.
TOOLKIT_HEADERS = {"import.h", "report.h"}


def test_it_exports_the_public_api_and_nothing_else(prefix, library_dir):
    headers = [path for path in (prefix / "include" / "tercel").iterdir() if path.name not in TOOLKIT_HEADERS]
    text = "".join(path.read_text() for path in headers)
    classes = set(re.findall(r"^class TERCEL_API (\w+)", text, re.MULTILINE))
    functions = set(re.findall(r"^TERCEL_API [^(]*?(\w+|operator<<)\(", text, re.MULTILINE))
    assert {"tercel_session_run", "profile"} <= functions

    listing = run_outside("nm", "-DCj", "--defined-only", "libtercel.so", cwd=library_dir)
    exported = set()
    for symbol in listing.splitlines():
        name = re.sub(r"^(typeinfo( name)?|vtable) for |\[abi:\w+\]|\(.*|<\w.*", "", symbol)
        assert name.startswith(("tercel_", "tercel::")), symbol
        owner, *members = name.removeprefix("tercel::").split("::")
        assert len(members) <= 1, symbol
        exported.add(owner)
    assert exported - {"data_type_of"} == classes | functions


def test_it_is_small_and_needs_little(library_dir, tmp_path):
    run_outside("strip", library_dir / "libtercel.so", "-o", "stripped", cwd=tmp_path)
    assert (tmp_path / "stripped").stat().st_size <= 5_000_000
    dynamic = run_outside("readelf", "-d", "stripped", cwd=tmp_path)
    needed = set(re.findall(r"Shared library: \[lib(.*?)\.so", dynamic))
    assert needed <= {"c", "m", "pthread", "gcc_s", "stdc++", "fmt", "hwy"}


def test_all_versions_agree(prefix, library_dir):
    library = ctypes.CDLL(library_dir / "libtercel.so")
    library.tercel_version.restype = ctypes.c_char_p
    version = library.tercel_version().decode()
    assert run_outside(prefix / "bin" / "tercel", "--version", cwd=prefix).split() == ["tercel", version]
    assert f"Version: {version}\n" in (library_dir / "pkgconfig" / "tercel.pc").read_text()
    soname = f"libtercel.so.{version.rpartition('.')[0]}"
    assert f"soname: [{soname}]" in run_outside("readelf", "-d", soname, cwd=library_dir)
