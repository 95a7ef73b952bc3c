"""Reports on profiles whose every figure a test chooses."""

import contextlib
import sqlite3
from pathlib import Path

from support.ascend import write_kernel_details
from support.command import save_model, tercel, tercel_json

_STEP = {"type": "Conv", "kernel": "gemm", "dynamic_cause": None, "share_of_peak": 0.9}


def report_on(rows, *options, without=()):
    return tercel_json("report", write_kernel_details("kernel_details.csv", rows, without), *options)


def findings_in(report):
    return {finding["kind"]: finding for finding in report["findings"]}


def by_name(report, key):
    return {operator["name"]: operator[key] for operator in report["operators"]}


def write_run(path, steps):
    """A saved run. Each step is a dict of columns of the table `steps`, with at least name and median_us, and
    perhaps a list of `nodes`. Its machine's peaks are 100 GFLOP/s and 10 GB/s."""
    if not Path("seed.db").exists():
        model = save_model("g (float[4] x) => (float[4] y) { y = Relu(x) }", "seed.onnx")
        tercel("profile", model, "--threads", "1", "-o", "seed.db")
    Path(path).write_bytes(Path("seed.db").read_bytes())
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executescript("DELETE FROM steps; DELETE FROM nodes; DELETE FROM tensors")
        database.execute(
            "UPDATE run SET steps = ?, peak_gflops = 100, peak_gbytes_per_second = 10", [len(steps)]
        )
        for number, step in enumerate(steps):
            spread = {"p10_us": step["median_us"], "p90_us": step["median_us"]}
            cells = {"step": number, "bytes": 0, "live_bytes": 0} | _STEP | spread | step
            for position, node in enumerate(cells.pop("nodes", [])):
                database.execute("INSERT INTO nodes VALUES (?, ?, ?)", [number, position, node])
            marks = ",".join("?" * len(cells))
            database.execute(f"INSERT INTO steps ({','.join(cells)}) VALUES ({marks})", [*cells.values()])
    return path
