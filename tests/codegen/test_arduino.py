from pathlib import Path

import pytest

from support.board import needs, run_program
from support.command import tercel
from support.keras_lite import conv, dense, layer, lite_model, pool, reshape, save_json

OPTIONS = [[], ["--labels", "up,down,left", "--self-test"]]
SKETCH = "libraries/net/examples/run_net/run_net.ino"


def write_library(options):
    layers = reshape(8, 2), conv(2, 4), pool(), layer("Flatten"), dense(12, 3, "softmax")
    save_json(lite_model([16], *layers))
    tercel("compile", "model.json", "-o", "libraries", "--name", "net", "--arduino", *options)


def test_the_layout_is_a_library():
    write_library([])
    files = sorted(str(path) for path in Path("libraries").rglob("*") if path.is_file())
    assert files == [
        SKETCH,
        *(f"libraries/net/{name}" for name in ["library.properties", "src/net.c", "src/net.h"]),
    ]


@needs("arduino-builder")
@pytest.mark.parametrize("options", OPTIONS)
def test_the_example_builds_for_an_uno(options, tmp_path):
    write_library(options)
    build = tmp_path / "build"
    build.mkdir()
    run_program(
        *["arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-build-path", build],
        *[
            "-hardware",
            "/usr/share/arduino/hardware",
            "-hardware",
            "/usr/share/arduino-builder",
            "-tools",
            "/usr/bin",
        ],
        # Debian 12's AVR core needs this for any sketch, as its compiler's float.h hides the macro from C++.
        "-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__",
        *["-libraries", tmp_path / "libraries", tmp_path / SKETCH],
    )
    assert (build / "run_net.ino.hex").stat().st_size > 0
