"""Measures how loading grows with the graph, memory over many runs, and what an idle session costs."""

import multiprocessing
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from paths import PYTHON_DIR

sys.path.insert(0, str(PYTHON_DIR))
import tercel

SIZES = (10_000, 100_000)
STACK_BYTES = 256 << 10
RUNS = 100_000
IDLE_SECONDS = 2

HEADER = '<ir_version: 10, opset_import: ["" : 21]>'
STEPS = ("MatMul({}, w)", "Add({}, b)", "Tanh({})", "Transpose({})", "Softmax({})")
CONSTANTS = "<float[2, 2] w = {1, 2, 3, 4}, float[2] b = {5, 6}>"
# The steps after NonZero have shapes that depend on the data, and so are a segment of their own.
VARYING = f"""{HEADER} varying (float[N, 64] x, float[64, M] w) => (float[N, M] y, float[2, K] z) {{
  product = MatMul(x, w)
  y = Softmax(product)
  places = NonZero(y)
  z = Cast<to = 1>(places)
}}"""


def chain(nodes: int) -> list[str]:
    return [f"v{i + 1} = {STEPS[i % len(STEPS)].format(f'v{i}')}" for i in range(nodes)]


def fan(nodes: int) -> list[str]:
    """Branches that differ, so that none is dropped as a repeat, and one node that joins them all."""
    branches = [f"v{i} = LeakyRelu<alpha = {i}.0>(v0)" for i in range(1, nodes)]
    return [*branches, f"v{nodes} = Sum({', '.join(f'v{i}' for i in range(1, nodes))})"]


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def in_new_process(measure: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, *arguments).result()


def load_on_small_stack(path: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes. They include the first run, which makes the plan."""

    def load() -> None:
        tercel.Session(path, threads=1).run(None, {"v0": np.ones((2, 2), np.float32)})

    threading.stack_size(STACK_BYTES)
    before, start = megabytes("VmRSS"), time.process_time()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(load).result()
    return time.process_time() - start, megabytes("VmHWM") - before


def write_graph(path: Path, nodes: list[str]) -> Path:
    signature = f"g (float[2, 2] v0) => (float[2, 2] v{len(nodes)})"
    text = "\n".join([HEADER, signature, CONSTANTS, "{", *nodes, "}"])
    if path.suffix == ".onnxtxt":
        path.write_text(text)
    else:
        import onnx.parser

        path.write_bytes(onnx.parser.parse_model(text).SerializeToString())
    return path


def print_growth(folder: Path) -> None:
    print(f"| Graph | File | {SIZES[0]:,} nodes | {SIZES[1]:,} nodes | Time grows | Memory grows |")
    print("| --- | --- | --- | --- | --- | --- |")
    for shape in (chain, fan):
        for kind, name in (("binary", "m.onnx"), ("text", "m.onnxtxt")):
            small, large = (
                in_new_process(load_on_small_stack, write_graph(folder / name, shape(size))) for size in SIZES
            )
            cells = [f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in (small, large)]
            cells += [f"{after / before:.1f}x" for before, after in zip(small, large, strict=True)]
            print("|", " | ".join([shape.__name__, kind, *cells]), "|", flush=True)


def memory_over_runs(path: Path) -> list[float]:
    """Resident megabytes after each tenth of the runs. There are far more shapes than cached plans."""
    session = tercel.Session(path, threads=2)
    x, w = np.ones((100, 64), np.float32), np.ones((100, 64), np.float32)
    random = np.random.default_rng(0)
    resident = []
    for _ in range(10):
        for rows, columns in random.integers(1, 101, (RUNS // 10, 2)):
            session.run(None, {"x": x[:rows], "w": w[:columns].reshape(64, -1)})
        resident.append(megabytes("VmRSS"))
    return resident


def idle_cpu_seconds(path: Path) -> float:
    """From the end of a run that is large enough to wake the workers."""
    session = tercel.Session(path, threads=4)
    time.sleep(0.5)  # NumPy's own threads spin for a while after they start.
    session.run(None, {"x": np.ones((512, 64), np.float32), "w": np.ones((64, 512), np.float32)})
    start = time.process_time()
    time.sleep(IDLE_SECONDS)
    return time.process_time() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_growth(Path(folder))
        path = Path(folder) / "varying.onnxtxt"
        path.write_text(VARYING)
        resident = in_new_process(memory_over_runs, path)
        print(f"\nResident MB after each {RUNS // 10:,} runs:", ", ".join(f"{mb:.1f}" for mb in resident))
        idle = in_new_process(idle_cpu_seconds, path)
        print(f"CPU time of a session with 4 threads over {IDLE_SECONDS} idle seconds: {idle * 1000:.1f} ms")


if __name__ == "__main__":
    main()
