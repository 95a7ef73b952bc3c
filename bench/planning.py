"""Measures what a new cache length costs a language model, and how a Loop's time grows with its trips."""

import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from decoder import export_decoder
from paths import MODELS_DIR, PYTHON_DIR

sys.path.insert(0, str(PYTHON_DIR))
import tercel

LENGTHS = range(20, 220)
HEADER = '<ir_version: 10, opset_import: ["" : 21]>'
LOOPS = {
    "Hands an Nx64 tensor on": """g (int64 n, float[N, 64] x) => (y) {
        y = Loop<body = b (int64 i, bool go, v) => (on, w) {
            on = Identity(go) w = Identity(v) }>(n, "", x) }""",
    "Appends to a sequence": """g (int64 n, float[N, 64] x) => (y) {
        none = SequenceEmpty()
        rows = Loop<body = b (int64 i, bool go, v) => (on, w) {
            on = Identity(go) row = Gather(x, i) w = SequenceInsert(v, row) }>(n, "", none)
        y = ConcatFromSequence<axis = 0>(rows) }""",
}


def milliseconds(session: tercel.Session, feeds: dict[str, np.ndarray]) -> float:
    start = time.thread_time()
    session.run(None, feeds)
    return (time.thread_time() - start) * 1000


def print_new_lengths(path: Path) -> None:
    """Each length runs twice. The second run has its plan, so the difference is what the new length costs."""
    session = tercel.Session(path, threads=1)
    caches = [spec for spec in session.get_inputs() if spec.name.startswith("past")]
    heads, width = (size for size in caches[0].shape if isinstance(size, int))
    pairs = []
    for length in LENGTHS:
        feeds: dict[str, np.ndarray] = {
            spec.name: np.ones((1, heads, length, width), np.float32) for spec in caches
        }
        feeds |= {"input_ids": np.array([[5]], np.int64), "position_ids": np.array([[length]], np.int64)}
        feeds["attention_mask"] = np.ones((1, length + 1), np.int64)
        pairs.append((milliseconds(session, feeds), milliseconds(session, feeds)))
    warm = statistics.median(second for _, second in pairs)
    extra = statistics.median(first - second for first, second in pairs)
    print(f"{path.name}: a token takes {warm:.2f} ms, and a new cache length {extra:.2f} ms more")


def print_loops(trips: int) -> None:
    print(f"| Loop | {trips:,} trips | {10 * trips:,} trips | Time grows |\n| --- | --- | --- | --- |")
    for name, text in LOOPS.items():
        session = tercel.Session(f"{HEADER} {text}".encode(), threads=1)
        sizes = [{"n": np.array(n), "x": np.ones((n, 64), np.float32)} for n in (trips, 10 * trips)]
        rounds = [[milliseconds(session, feeds) for feeds in sizes] for _ in range(9)]
        few, many = np.median(rounds, axis=0)
        print(f"| {name} | {few:.2f} ms | {many:.2f} ms | {many / few:.1f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--narrow", action="store_true", help="tiny weights, whose runs hide less of the cost"
    )
    narrow = parser.parse_args().narrow
    path = MODELS_DIR / ("smollm2_narrow.onnx" if narrow else "smollm2_135m.onnx")
    if not path.exists():
        MODELS_DIR.mkdir(parents=True, exist_ok=True)
        export_decoder(path.with_suffix(".part"), narrow=narrow)
        path.with_suffix(".part").replace(path)
    print_new_lengths(path)
    print_loops(2000)


if __name__ == "__main__":
    main()
