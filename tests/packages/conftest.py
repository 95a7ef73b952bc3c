"""Each test uses a package as its users would: see support/outside.py.

A test that compiles the whole project again is marked `rebuilds`, and only `make check-packages` runs it.
"""

import shutil

import pytest

from support.command import DIGITS
from support.outside import run_outside
from support.paths import BUILD_DIR


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What `cmake --install` gives, moved elsewhere afterwards."""
    folder = tmp_path_factory.mktemp("install")
    run_outside("cmake", "--install", BUILD_DIR, "--prefix", folder / "first", cwd=folder)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def library_dir(prefix):
    return next(prefix.rglob("libtercel.so")).parent


@pytest.fixture
def project(tmp_path):
    """A user's folder, with the model that the examples load."""
    shutil.copy(DIGITS, tmp_path)
    return tmp_path
