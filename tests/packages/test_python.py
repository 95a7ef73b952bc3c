"""The wheel, and an installation from Git, each in a new virtual environment."""

import json
import re
import sys
import zipfile

import pytest

from support.command import DIGIT_SAMPLES
from support.keras_files import h5_bytes
from support.outside import run_outside
from support.paths import ROOT

pytestmark = pytest.mark.rebuilds

RUNTIME = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|gcc_s|stdc\+\+|z))\.so")
PROGRAM = """
import pathlib, pickle, re, sys, numpy, tercel, tercel.ort
assert tercel.__file__.startswith(sys.prefix)
stub = pathlib.Path(tercel.__file__).with_name("_core.pyi").read_text()
declared = re.findall(r"^(?:def |class )?([A-Za-z]\\w*)[(:]", stub, re.MULTILINE)
assert {name for name in dir(tercel._core) if name[0] != "_"} == set(declared), "a test hook is in the wheel"
session = pickle.loads(pickle.dumps(tercel.Session("digits.onnx")))
(scores,) = session.run(None, {session.get_inputs()[0].name: numpy.load("samples.npy")})
print(scores.argmax(axis=1).tolist(), tercel.inspect("model.h5")["parameters"] > 0)
"""


def install_and_use(requirement, project):
    (project / "samples.npy").write_bytes(DIGIT_SAMPLES.read_bytes())
    (project / "model.h5").write_bytes(h5_bytes())
    run_outside(sys.executable, "-m", "venv", "venv", cwd=project)
    run_outside("venv/bin/pip", "install", requirement, cwd=project)
    assert run_outside("venv/bin/python", "-c", PROGRAM, cwd=project) == f"{list(range(10))} True\n"
    ranking = run_outside("venv/bin/tercel", "run", "digits.onnx", "-i", "samples.npy", "--json", cwd=project)
    assert json.loads(ranking)
    run_outside("venv/bin/tercel", "convert", "model.h5", "model.onnx", cwd=project)
    assert (project / "model.onnx").exists()


def test_the_wheel_is_self_contained(project):
    run_outside(sys.executable, ROOT / "scripts" / "make_wheel.py", "dist", cwd=project)
    (wheel,) = project.glob("dist/tercel-*manylinux*.whl")
    assert len(list(project.glob("dist/tercel-*.tar.gz"))) == 1
    install_and_use(wheel, project)

    (packages,) = project.glob("venv/lib/*/site-packages")
    for binary in [*packages.glob("tercel/_core*.so"), packages / "tercel.scripts" / "tercel"]:
        needs = re.findall(r"(\S+) => (\S+)", run_outside("ldd", binary, cwd=project))
        assert needs
        assert [name for name, path in needs if "tercel.libs" not in path and not RUNTIME.match(name)] == []
    names = " ".join(zipfile.ZipFile(wheel).namelist())
    assert "curl" not in names
    for library in (
        "libbz2",
        "libfmt",
        "libhwy",
        "libzip",
        "libsqlite3",
        "libsndfile1",
        "libturbojpeg0",
        "nanobind",
    ):
        assert f"licenses/third-party/{library}" in names


def test_pip_installs_from_git(project):
    """This is the last commit, and not the working tree."""
    install_and_use(f"git+{ROOT.as_uri()}", project)
