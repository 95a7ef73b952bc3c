"""Builds C for a Cortex-M4F, and runs it in the emulator."""

import shutil
import subprocess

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


def run_on_board(*sources, status=0, qemu_options=()):
    """What the program prints. It is built in the working folder, and opens files there."""
    run_program(BOARD / "build.sh", "program.elf", *WARNINGS, *sources)
    return run_program(BOARD / "run.sh", "program.elf", *qemu_options, status=status)
