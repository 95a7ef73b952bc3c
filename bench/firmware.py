"""Races `tercel compile` against emx-onnx-cgen on an emulated Cortex-M4F: instructions, RAM and flash."""

import argparse
import shlex
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from emulator import Cost, measure, run
from models import inputs_path, model_path
from paths import COMMAND, SAMPLES_DIR

VOICE = "fm623a-voice"
VOICE_FOLDER = SAMPLES_DIR / "keras-lite" / VOICE
NAMES = ("mlp", "gesture_conv1d", "lstm", "kws_dscnn", "resnet8", VOICE)

PEER = "emx-onnx-cgen"
PEER_OPTIONS = (
    "--large-weight-threshold=0",  # Weights go into flash, not into a file.
    "--large-temp-threshold=0",  # Buffers go on the stack. On the heap, all of them would be live at once.
    "--fp32-accumulation-strategy=simple",  # This FPU has no doubles.
    "--restrict-arrays",
)

TARGET_RATIO = 2.0

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Case:
    model: Path
    input: Floats
    expected: Floats


@dataclass(frozen=True)
class Row:
    name: str
    ours: Cost
    peer: Cost

    @property
    def ratio(self) -> float:
        return self.peer.instructions / self.ours.instructions


def load_case(name: str, folder: Path) -> Case:
    """Both compilers get the same ONNX file, with a batch of 1."""
    model = model_path(name)
    if name == VOICE:
        model = folder / "voice.onnx"
        run(COMMAND, "convert", VOICE_FOLDER / "model.json", model, "--dim", "batch=1")
        onnx.save(onnx.shape_inference.infer_shapes(onnx.load(model)), model)
    session = onnxruntime.InferenceSession(model)
    (port,) = session.get_inputs()
    if name == VOICE:
        x = np.random.default_rng(0).standard_normal(port.shape, np.float32)
    else:
        x = np.load(inputs_path(model))[port.name]
    (expected,) = session.run(None, {port.name: x})
    return Case(model, x, expected.ravel())


def checked_cost(source: Path, case: Case, flags: Sequence[str]) -> Cost:
    cost, output = measure(source, case.input, case.expected, flags)
    np.testing.assert_allclose(
        output,
        case.expected,
        rtol=1e-4,
        atol=1e-4 * float(np.abs(case.expected).max()),
        err_msg=f"{source.name} of {case.model.name} differs from ONNX Runtime",
    )
    return cost


def measure_tercel(case: Case, folder: Path, flags: Sequence[str]) -> Cost:
    run(COMMAND, "compile", case.model, "-o", folder, "--name", "net")
    return checked_cost(folder / "net.c", case, flags)


def measure_peer(case: Case, folder: Path, flags: Sequence[str]) -> Cost:
    source = folder / "peer.c"
    command = Path(sys.executable).with_name(PEER)
    run(command, "compile", case.model, source, "--model-name", "net_run", *PEER_OPTIONS)
    return checked_cost(source, case, flags)


def print_table(rows: Sequence[Row]) -> None:
    print("| Model | Instructions | Peer's | Ratio | RAM, bytes | Peer's | Flash, bytes | Peer's |")
    print("| --- |" + " ---: |" * 7)
    for row in rows:
        ours, peer = row.ours, row.peer
        print(
            f"| {row.name} | {ours.instructions:,} | {peer.instructions:,} | {row.ratio:.2f} "
            f"| {ours.ram:,} | {peer.ram:,} | {ours.flash:,} | {peer.flash:,} |"
        )


def print_verdicts(rows: Sequence[Row]) -> None:
    def verdict(misses: Sequence[str]) -> str:
        return f"missed by {', '.join(misses)}" if misses else "met"

    mean = statistics.geometric_mean(row.ratio for row in rows)
    slower = [row.name for row in rows if row.ratio <= 1]
    larger = [row.name for row in rows if row.ours.ram > row.peer.ram]
    print(f"\nThe peer is {PEER}. Targets, on {len(rows)} of {len(NAMES)} models:\n")
    print(
        f"- Half its instructions by geometric mean: {'met' if mean >= TARGET_RATIO else 'missed'}, "
        f"with a ratio of {mean:.2f}"
    )
    print(f"- Fewer instructions on each model: {verdict(slower)}")
    print(f"- No more RAM on any model: {verdict(larger)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"the default is all of {', '.join(NAMES)}")
    parser.add_argument("--cflags", type=shlex.split, default=[], help="more flags for both: --cflags=-Os")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(NAMES):
        parser.error(f"unknown model '{min(unknown)}'; choose from {', '.join(NAMES)}")

    rows = []
    for name in arguments.models or NAMES:
        if name == VOICE and not VOICE_FOLDER.exists():
            print(f"skipping {name}: {VOICE_FOLDER} is missing", file=sys.stderr)
            continue
        print(f"measuring {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as path:
            folder = Path(path)
            case = load_case(name, folder)
            ours = measure_tercel(case, folder, arguments.cflags)
            rows.append(Row(name, ours, measure_peer(case, folder, arguments.cflags)))
    if rows:
        print_table(rows)
        print_verdicts(rows)


if __name__ == "__main__":
    main()
