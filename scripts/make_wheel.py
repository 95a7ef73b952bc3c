"""Builds the sdist, and from it a wheel that needs only the C and C++ runtimes.

Usage: make_wheel.py FOLDER

It needs Debian or Ubuntu, whose packages give the licences of the libraries that end up inside.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import files
from pathlib import Path

from auditwheel.wheeltools import InWheel

ROOT = Path(__file__).resolve().parents[1]

# These are compiled or linked in, so auditwheel does not see them.
BUILT_IN_PACKAGES = {
    "libcli11-dev",
    "libfast-float-dev",
    "libflatbuffers-dev",
    "libprotozero-dev",
    "nlohmann-json3-dev",
}

LAUNCHER = """#!python
import os
import sys
from importlib.util import find_spec

packages = os.path.dirname(os.path.dirname(find_spec("tercel").origin))
os.execv(os.path.join(packages, "tercel.scripts", "tercel"), sys.argv)
"""


def run_module(*arguments: str | Path) -> None:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])  # For patchelf.
    subprocess.run([sys.executable, "-m", *arguments], check=True, env=os.environ | {"PATH": path})


def package_of(library: Path) -> str:
    """auditwheel has added a hash to the library's name."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)
    return subprocess.check_output(["dpkg-query", "--search", f"*/{name}"], text=True).partition(":")[0]


def add_licences(contents: Path) -> None:
    (metadata,) = contents.glob("*.dist-info")
    folder = metadata / "licenses" / "third-party"
    folder.mkdir(parents=True)
    for package in {*map(package_of, (contents / "tercel.libs").iterdir()), *BUILT_IN_PACKAGES}:
        shutil.copy(Path("/usr/share/doc", package, "copyright"), folder / f"{package}.txt")
    nanobind = {file.name: Path(file.locate()) for file in files("nanobind") or []}
    shutil.copy(nanobind["LICENSE"], folder / "nanobind.txt")
    # The hash table inside nanobind has its licence only in a header's first comment.
    (folder / "robin-map.txt").write_text(nanobind["robin_map.h"].read_text().partition("#ifndef")[0])


def mend_launcher(contents: Path) -> None:
    """auditwheel's launcher looks for the command in one place, which `pip install --user` does not use."""
    for launcher in contents.glob("*.data/scripts/tercel"):
        launcher.write_text(LAUNCHER)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    target = Path(sys.argv[1]).resolve()
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        built, repaired = Path(name, "built"), Path(name, "repaired")
        run_module("build", "--outdir", built, ROOT)
        run_module("auditwheel", "repair", "--wheel-dir", repaired, *built.glob("*.whl"))
        (wheel,), (sdist,) = repaired.glob("*.whl"), built.glob("*.tar.gz")
        with InWheel(wheel, target / wheel.name) as contents:
            add_licences(Path(contents))
            mend_launcher(Path(contents))
        shutil.copy(sdist, target)
    print(f"Wrote {target / sdist.name}\nWrote {target / wheel.name}")


if __name__ == "__main__":
    main()
