"""Runs the command or a function with 2 GB of address space and 5 seconds of CPU time.

CPU time does not depend on how busy the machine is.
"""

import contextlib
import multiprocessing
import os
import resource
import signal
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

from support.oracle import with_header
from support.paths import COMMAND

UNDER_ASAN = "asan" in os.environ.get("LD_PRELOAD", "")
BUDGET = ("--memory-budget", "32M")
OVER_BUDGET = "raise the budget"
# ASan is many times slower.
CPU_SECONDS = 60 if UNDER_ASAN else 5


def _cap_memory():
    if not UNDER_ASAN:  # It reserves terabytes of addresses.
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_STACK, (512 << 10, 512 << 10))


def _confine():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    _cap_memory()


def _call_in_time(function, *arguments):
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # Its signal ends the process.
    return function(*arguments)


@contextlib.contextmanager
def confined_python():
    """Gives `call(function, *arguments)`. All calls share one new process, and each has the whole time."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _cap_memory) as process:
        # NumPy would reserve addresses for a thread on each core.
        with mock.patch.dict(os.environ, OPENBLAS_NUM_THREADS="1"):
            process.submit(int).result()
        yield lambda *call: process.submit(_call_in_time, *call).result()


def confined(*arguments, status=0):
    """What the command prints: its output if it succeeds, and its errors if it fails."""
    command = [COMMAND, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, preexec_fn=_confine)
    assert result.returncode == status, result.stderr[:1000]
    return result.stderr if status else result.stdout


def model_file(model):
    """Saves a ModelProto, or a model's text, in the working folder. A path stays as it is."""
    if isinstance(model, Path):
        return model
    if isinstance(model, str):
        Path("model.onnxtxt").write_text(with_header(model, 23))
        return Path("model.onnxtxt")
    Path("model.onnx").write_bytes(model.SerializeToString())
    return Path("model.onnx")


def result_of(model, *options):
    return confined("run", model_file(model), "--threads", 1, *options)


def refusal_of(model, *options):
    return confined("run", model_file(model), "--threads", 1, *options, status=1)


def listed(values):
    return ", ".join(map(str, values))


def ints(name, *values):
    return f"{name} = Constant<value_ints = [{listed(values)}]>()\n"


def filled(name, *shape, value="float[1] {1}"):
    """The nodes that make a tensor of any size from a few bytes."""
    return ints(f"{name}_shape", *shape) + f"{name} = ConstantOfShape<value = {value}>({name}_shape)\n"


def pools(count, length, kernel):
    """A chain of MaxPools over a signal of ones, ending in y."""
    window = f"kernel_shape = [{kernel}], pads = [{kernel // 2}, {kernel // 2}]"
    chain = "".join(f"v{i + 1} = MaxPool<{window}>(v{i})\n" for i in range(count))
    return filled("v0", 1, 1, length) + chain + f"y = Neg(v{count})"


def graph(nodes):
    """A model without inputs, whose output is y."""
    return f"g () => (y) {{\n{nodes}\n}}"
