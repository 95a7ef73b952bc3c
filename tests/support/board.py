"""Builds C for a Cortex-M, and runs it in the emulator."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest

from support.paths import ROOT

BOARD = ROOT / "examples" / "board"
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Werror"]


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


needs_board = needs("arm-none-eabi-gcc", "qemu-system-arm")


def run_program(*command, status=0, **options):
    result = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        **options,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def run_on_board(*sources, status=0, qemu_options=(), core="m4"):
    """What the program prints. It is built in the working folder, and opens files there."""
    environment = os.environ | {"CORE": core, "LD_PRELOAD": ""}
    run_program(BOARD / "build.sh", "program.elf", *WARNINGS, *sources, env=environment)
    return run_program(BOARD / "run.sh", "program.elf", *qemu_options, status=status, env=environment)


def run_probe(source, rows, like, *flags, **options):
    """The outputs for some rows of a model's one input, and the last one's instructions and stack."""
    rows.tofile("input.bin")
    sizes = [f"-DINPUT_BYTES={rows[0].nbytes}", f"-DOUTPUT_BYTES={like[0].nbytes}"]
    figures = json.loads(run_on_board(*flags, *sizes, ROOT / "bench" / "firmware_probe.c", source, **options))
    return np.fromfile("output.bin", like.dtype).reshape(like.shape), figures
