"""Counts the instructions of MLPerf Tiny's five models on emulated Cortex-M cores, beside CMSIS-NN's."""

import argparse
import json
import shlex
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emulator import Cost, measure, run
from paths import COMMAND, MLPERF_TINY, SAMPLES_DIR

CORES = {"m0": "M0", "m3": "M3", "m4": "M4F", "m55": "M55"}
FOLDER = SAMPLES_DIR / "tflite"


@dataclass(frozen=True)
class Baseline:
    """CMSIS-NN's. No package carries its source, so these are stated: docs/firmware.md has the method."""

    instructions: tuple[float, float, float, float]
    ram: int
    flash: int


BASELINES = {
    "kws_int8": Baseline((29.0e6, 10.5e6, 7_694_745, 1.81e6), 16_000, 51_608),
    "resnet8_int8": Baseline((97.6e6, 41.8e6, 29_859_013, 4.91e6), 49_728, 100_984),
    "vww_int8": Baseline((86.9e6, 31.9e6, 24_092_432, 6.55e6), 64_512, 267_296),
    "ad01_int8": Baseline((1.76e6, 0.953e6, 580_050, 0.147e6), 768, 276_656),
    "streaming_wakeword_int8": Baseline((9.54e6, 4.73e6, 2_224_361, 0.405e6), 9_472, 77_832),
}


@dataclass(frozen=True)
class Row:
    name: str
    baseline: Baseline
    costs: dict[str, Cost]
    ram: int
    """On the M4F, with the input and the output."""
    reported: dict[str, Any]


def measure_model(
    name: str, baseline: Baseline, model: Path, x: NDArray[Any], y: NDArray[Any], flags: Sequence[str]
) -> Row:
    print(f"measuring {name}", file=sys.stderr)
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        reported = json.loads(run(COMMAND, "compile", model, "-o", folder, "--name", "net", "--json"))
        for core in CORES:
            costs[core], output = measure(Path(folder) / "net.c", x, y, flags, core)
            np.testing.assert_array_equal(
                output, y, f"{name} on the {core} differs from TensorFlow Lite Micro"
            )
    return Row(name, baseline, costs, costs["m4"].ram + x.nbytes + y.nbytes, reported)


def without_dead_channels(model: Path) -> bytes:
    """The same layers, with live filters and weights in place of dead ones, so that none can be left out."""
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.tools import flatbuffer_utils

    parsed = flatbuffer_utils.read_model(str(model))
    graph = parsed.subgraphs[0]
    generator = np.random.default_rng(0)
    for op in graph.operators:
        code = parsed.operatorCodes[op.opcodeIndex]
        kind = max(code.builtinCode, code.deprecatedBuiltinCode)
        if kind not in (
            schema.BuiltinOperator.CONV_2D,
            schema.BuiltinOperator.DEPTHWISE_CONV_2D,
            schema.BuiltinOperator.FULLY_CONNECTED,
        ):
            continue
        x, weights, bias = (graph.tensors[index] for index in op.inputs)
        stored = np.frombuffer(parsed.buffers[weights.buffer].data, np.int8)
        parsed.buffers[weights.buffer].data = np.where(
            stored == 0, generator.choice(np.array([-1, 1], np.int8), stored.size), stored
        ).tobytes()
        parsed.buffers[bias.buffer].data = bytes(len(parsed.buffers[bias.buffer].data))
        weights.quantization.scale = np.full_like(
            weights.quantization.scale, weights.quantization.scale.max()
        )
        bias.quantization.scale = weights.quantization.scale * x.quantization.scale[0]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(parsed))


def measure_revived(x: NDArray[Any], flags: Sequence[str]) -> Row:
    from tflite_micro import runtime

    content = without_dead_channels(FOLDER / "vww_int8.tflite")
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=1 << 20)
    interpreter.set_input(x, 0)
    interpreter.invoke()
    with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
        Path(file.name).write_bytes(content)
        return measure_model(
            "vww_int8 with no dead channels",
            BASELINES["vww_int8"],
            Path(file.name),
            x,
            interpreter.get_output(0),
            flags,
        )


def print_tables(rows: Sequence[Row], revived: Row) -> None:
    def shares(row: Row) -> list[float]:
        return [
            row.costs[core].instructions / theirs
            for core, theirs in zip(CORES, row.baseline.instructions, strict=True)
        ]

    print("| Instructions, and their share of CMSIS-NN's |", " | ".join(CORES.values()), "|")
    print("| --- |" + " ---: |" * len(CORES))
    for row in [*rows, revived]:
        cells = (
            f"{cost.instructions:,} ({share:.0%})"
            for cost, share in zip(row.costs.values(), shares(row), strict=True)
        )
        print(f"| {row.name} |", " | ".join(cells), "|")
    means = (f"**{geometric_mean(column):.0%}**" for column in zip(*map(shares, rows), strict=True))
    print("| **Geometric mean of the five** |", " | ".join(means), "|")

    print("\n| Bytes on the M4F | RAM | Reported | CMSIS-NN's | Flash | Reported | CMSIS-NN's |")
    print("| --- |" + " ---: |" * 6)
    for row in [*rows, revived]:
        figures = (
            row.ram,
            row.reported["ram_bytes"],
            row.baseline.ram,
            row.costs["m4"].flash,
            row.reported["flash_bytes"],
            row.baseline.flash,
        )
        print(f"| {row.name} |", " | ".join(f"{figure:,}" for figure in figures), "|")
    share = geometric_mean(row.ram / row.baseline.ram for row in rows[:3])
    print(f"\nOn the first three, RAM is {share:.0%} of CMSIS-NN's by geometric mean.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cflags", type=shlex.split, default=[], help="more flags: --cflags=-Os")
    flags = parser.parse_args().cflags
    if not FOLDER.is_dir():
        print(f"skipping the int8 models: {FOLDER} is missing", file=sys.stderr)
        return
    rows = []
    for name in MLPERF_TINY:
        with np.load(FOLDER / f"{name}.npz") as arrays:
            x, y = arrays["input_0"][:1], arrays["micro_output_0"][:1]
        rows.append(measure_model(name, BASELINES[name], FOLDER / f"{name}.tflite", x, y, flags))
    with np.load(FOLDER / "vww_int8.npz") as arrays:
        print_tables(rows, measure_revived(arrays["input_0"][:1], flags))


if __name__ == "__main__":
    main()
