import json
import re

import numpy as np
import onnxruntime
import pytest

from support.command import DIGITS
from support.outside import examples_in, run_outside
from support.paths import BUILD_DIR, ROOT

C_DIGITS, C_RESULTS = examples_in("c.md", "c")
CPP_DIGITS, CPP_TOOLKIT, *_ = examples_in("cpp.md", "cpp")
FIND_PACKAGE, ADD_SUBDIRECTORY, FIND_TOOLKIT = examples_in("cpp.md", "cmake")
STRICT_C = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def assert_scores(printed, pixels):
    oracle = onnxruntime.InferenceSession(DIGITS)
    (expected,) = oracle.run(None, {oracle.get_inputs()[0].name: np.float32(pixels).reshape(1, 8, 8)})
    np.testing.assert_allclose(
        [float(line.split()[-1]) for line in printed.splitlines()], expected[0], atol=1e-5
    )


def assert_scores_of_c_example(printed):
    assert_scores(printed, re.search(r"image\[64\] = \{(.*?)\}", C_DIGITS, re.DOTALL)[1].split(","))


def needs_shared_library(program):
    return "[libtercel.so." in run_outside("readelf", "-d", program, cwd=program.parent)


def configure(project, source, lines, *options, language="CXX", status=0):
    name = "app.c" if language == "C" else "app.cpp"
    (project / name).write_text(source)
    (project / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(app {language})\nadd_executable(app {name})\n{lines}"
    )
    return run_outside("cmake", "-B", "build", "-G", "Ninja", *options, cwd=project, status=status)


def build(project):
    run_outside("cmake", "--build", "build", cwd=project)
    return project / "build" / "app"


def test_c_by_pkg_config(project, library_dir):
    (project / "app.c").write_text(C_DIGITS)
    (script,) = examples_in("c.md", "sh")
    run_outside("sh", "-ec", script, cwd=project, PKG_CONFIG_PATH=library_dir / "pkgconfig")
    assert needs_shared_library(project / "shared")
    assert_scores_of_c_example(run_outside("./shared", cwd=project, LD_LIBRARY_PATH=library_dir))
    assert not needs_shared_library(project / "static")
    assert_scores_of_c_example(run_outside("./static", cwd=project))


def test_strict_c99_by_find_package(project, prefix):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={' '.join(STRICT_C)}"]
    configure(project, C_RESULTS, FIND_PACKAGE, *options, language="C")
    assert re.fullmatch(r"at 1\nat 3\nNonZero took [0-9.]+ us\n", run_outside(build(project), cwd=project))


@pytest.mark.parametrize("component", ["", "static"])
def test_cpp_by_find_package(project, prefix, component):
    lines = FIND_PACKAGE.replace("REQUIRED", f"REQUIRED {component}")
    configure(project, CPP_DIGITS, lines, f"-DCMAKE_PREFIX_PATH={prefix}")
    app = build(project)
    assert needs_shared_library(app) == (not component)
    assert_scores(run_outside(app, cwd=project), [8] * 64)


def test_the_toolkit_by_find_package(project, prefix):
    configure(project, CPP_TOOLKIT, FIND_TOOLKIT, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert json.loads(run_outside(build(project), "digits.onnx", cwd=project))["run"]["runs"] == 10


@pytest.mark.parametrize(
    ("request_", "reason"),
    [("99", "compatible"), ("COMPONENTS gpu", "no component 'gpu'"), ("COMPONENTS static", "Add CXX")],
)
def test_find_package_says_what_is_wrong(project, prefix, request_, reason):
    (project / "CMakeLists.txt").write_text(f"project(app NONE)\nfind_package(tercel {request_} REQUIRED)")
    printed = run_outside("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=project, status=1)
    assert reason in " ".join(printed.split())


def test_add_subdirectory_brings_only_the_runtime(project):
    (project / "tercel").symlink_to(ROOT)
    configure(project, CPP_DIGITS, "")
    before = (project / "build" / "CMakeCache.txt").read_text().splitlines()
    configure(project, CPP_DIGITS, "add_library(libzip INTERFACE)\n" + ADD_SUBDIRECTORY)
    after = (project / "build" / "CMakeCache.txt").read_text().splitlines()

    changed = {
        line.split(":")[0] for line in set(before) ^ set(after) if re.match(r"\w+:(?!INTERNAL|STATIC)", line)
    }
    assert [name for name in changed if not re.match("TERCEL_|fmt_|hwy_|protozero_|fast_float_", name)] == []
    commands = run_outside("ninja", "-C", "build", "-t", "commands", cwd=project)
    assert set(re.findall(r"CMakeFiles/(\w+)\.dir", commands)) == {"app", "tercel"}
    (app_command,) = (line for line in commands.splitlines() if line.endswith("/app.cpp"))
    assert not re.search(r" -(W|O|f|D)", app_command)
    assert re.search(r"-o app .*libtercel\.a .*libfmt.*libhwy", commands)
    run_outside("cmake", "--install", "build", "--prefix", "installed", cwd=project)
    assert not (project / "installed").exists()


@pytest.mark.rebuilds
def test_add_subdirectory_builds(project):
    (project / "tercel").symlink_to(ROOT)
    configure(project, CPP_DIGITS, ADD_SUBDIRECTORY)
    assert_scores(run_outside(build(project), cwd=project), [8] * 64)


def test_no_installed_file_leads_to_the_checkout(prefix, library_dir):
    for path in [*library_dir.rglob("*.cmake"), *library_dir.rglob("*.pc")]:
        assert not re.search(f"{ROOT}|{BUILD_DIR}|{prefix.parent}", path.read_text()), path
    for binary in (library_dir / "libtercel.so", prefix / "bin" / "tercel"):
        assert "PATH)" not in run_outside("readelf", "-d", binary, cwd=prefix)
