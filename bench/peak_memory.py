"""Runs a command, and measures it."""

import subprocess
import sys
import time
from collections.abc import Sequence

# A child's peak memory starts at its parent's, so the command gets a small interpreter for a parent.
_MEASURE_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def run_measured(command: Sequence[object]) -> tuple[bytes, float, float]:
    """Its one line of output, its seconds, and its peak resident memory in MB."""
    start = time.perf_counter()
    line, peak_kib = subprocess.check_output(
        [sys.executable, "-S", "-c", _MEASURE_PEAK, *map(str, command)]
    ).splitlines()
    return line, time.perf_counter() - start, int(peak_kib) * 1024 / 1e6
