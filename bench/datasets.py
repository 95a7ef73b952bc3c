"""Times the data-set reader against numpy.loadtxt, and measures the memory of `tercel eval`."""

import argparse
import io
import json
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from paths import COMMAND, PYTHON_DIR
from peak_memory import run_measured

LABELS = ["down", "left", "right", "up"]
WIDTH = 120
BLOCK_ROWS = 2000
# The number format, the separator and the readings' deviation, as MicroPython and Arduino boards log them.
STYLES = {"integers": ("%d", ", ", 8000), "decimals": ("%.2f", ",", 40)}


def write_data_set(folder: Path, style: str, megabytes: float) -> list[Path]:
    """Each file repeats a block of random rows that is too long for a branch predictor to learn."""
    number_format, separator, deviation = STYLES[style]
    random = np.random.default_rng(0)
    folder.mkdir()
    files = [folder / f"{label}.txt" for label in LABELS]
    for path in files:
        block = io.BytesIO()
        np.savetxt(block, random.normal(0, deviation, (BLOCK_ROWS, WIDTH)), number_format, separator)
        with path.open("wb") as file:
            while file.tell() < megabytes * 1e6 / len(files):
                file.write(block.getvalue())
    return files


def write_model(path: Path) -> None:
    random = np.random.default_rng(0)

    def weights(name: str, rows: int, columns: int) -> str:
        values = ", ".join(f"{value:.4f}" for value in random.normal(0, 0.1, rows * columns))
        return f"float[{rows}, {columns}] {name} = {{{values}}}"

    path.write_text(f"""<ir_version: 8, opset_import: ["" : 18]>
        gestures (float[N, {WIDTH}] x) => (float[N, {len(LABELS)}] y)
        <{weights("w1", WIDTH, 32)}, {weights("w2", 32, len(LABELS))}> {{
            sums = MatMul (x, w1)
            hidden = Relu (sums)
            logits = MatMul (hidden, w2)
            y = Softmax (logits)
        }}""")


def scan_with_numpy(files: Sequence[Path]) -> tuple[int, float]:
    """The count of rows, and the sum of their last values."""
    last = np.concatenate([np.loadtxt(path, delimiter=",")[:, -1].copy() for path in files])
    return len(last), float(last.sum())


def timed(scan: Callable[[], tuple[int, float]]) -> tuple[float, tuple[int, float]]:
    """In the processor time of this one thread, that of the system included."""
    start = time.thread_time()
    result = scan()
    return time.thread_time() - start, result


def run_eval(model: Path, data: Path) -> tuple[int, float, float]:
    """The samples, the seconds, and the peak resident memory in MB."""
    report, seconds, peak = run_measured(
        [COMMAND, "eval", model, data, "--json", "--labels", ",".join(LABELS)]
    )
    return json.loads(report)["samples"], seconds, peak


def measure(style: str, megabytes: float) -> str:
    from tercel._core import scan_data_set  # type: ignore[attr-defined]  # A test hook.

    with tempfile.TemporaryDirectory() as temporary:
        data, model = Path(temporary, "data"), Path(temporary, "model.onnxtxt")
        files = write_data_set(data, style, megabytes)
        write_model(model)
        size = sum(path.stat().st_size for path in files) / 1e6
        ours, found = timed(partial(scan_data_set, data))
        theirs, expected = timed(partial(scan_with_numpy, files))
        samples, seconds, peak = run_eval(model, data)
    if samples != expected[0] or not np.allclose(found, expected, rtol=1e-9):
        sys.exit(
            f"{style}: NumPy's rows and sum are {expected}, but Tercel's {found}, and eval's rows {samples}"
        )
    return (
        f"| {style} | {size:.0f} MB | {size / ours:.0f} MB/s | {size / theirs:.0f} MB/s | "
        f"{theirs / ours:.1f} | {seconds:.1f} s | {peak:.0f} MB |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000, help="the size of each data set")
    megabytes = parser.parse_args().megabytes
    sys.path.insert(0, str(PYTHON_DIR))
    print(f"| Readings | Size | Tercel | NumPy {np.__version__} | Ratio | `eval`: time | Peak memory |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for style in STYLES:
        print(measure(style, megabytes), flush=True)


if __name__ == "__main__":
    main()
