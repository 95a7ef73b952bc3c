"""Runs a command, and measures it."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

# A child's peak memory starts at its parent's, so the command gets a small interpreter for a parent.
_MEASURE_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def run_measured(command: Sequence[object], folder: Path | None = None) -> tuple[str, float, float]:
    """What it printed, its seconds, and its peak resident memory in MB."""
    start = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", _MEASURE_PEAK, *map(str, command)], cwd=folder, text=True
    )
    output, _, peak_kib = printed.rstrip().rpartition("\n")
    return output, time.perf_counter() - start, int(peak_kib) * 1024 / 1e6
