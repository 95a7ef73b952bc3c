"""Measures compiled C on an emulated Cortex-M: instructions, RAM and flash."""

import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paths import ROOT

BOARD = ROOT / "examples" / "board"
PROBE = ROOT / "bench" / "firmware_probe.c"
# An instruction then takes 128 ns and a tick of the counter at most 40, so that single instructions show.
COUNT_INSTRUCTIONS = ("-icount", "shift=7")


@dataclass(frozen=True)
class Cost:
    instructions: int
    ram: int
    """Static data and the deepest stack, without the input and the output."""
    flash: int


def run(*command: object, folder: Path | None = None, core: str = "m4") -> str:
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        cwd=folder,
        env=os.environ | {"CORE": core},
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    if result.returncode != 0:
        raise RuntimeError(f"{shlex.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def measure(
    source: Path, x: NDArray[Any], like: NDArray[Any], flags: Sequence[str], core: str = "m4"
) -> tuple[Cost, NDArray[Any]]:
    """With the output. Sizes are those beyond an empty model, so they include what is needed of libm."""
    folder = source.parent

    def build(model: Path) -> tuple[int, int]:
        sizes = (f"-DINPUT_BYTES={x.nbytes}", f"-DOUTPUT_BYTES={like.nbytes}")
        run(BOARD / "build.sh", folder / "net.elf", *flags, *sizes, PROBE, model, core=core)
        text, data, bss = map(int, run("arm-none-eabi-size", folder / "net.elf").splitlines()[1].split()[:3])
        return data + bss, text + data

    (folder / "empty.c").write_text("void net_run(const void* input, void* output) {}\n")
    base_ram, base_flash = build(folder / "empty.c")
    ram, flash = build(source)
    x.tofile(folder / "input.bin")
    figures = json.loads(run(BOARD / "run.sh", "net.elf", *COUNT_INSTRUCTIONS, folder=folder, core=core))
    cost = Cost(figures["instructions"], ram - base_ram + figures["stack"], flash - base_flash)
    return cost, np.fromfile(folder / "output.bin", like.dtype).reshape(like.shape)
