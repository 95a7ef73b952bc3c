"""Runs the command with 2 GB of address space and 5 seconds of CPU time, however busy the machine is."""

import os
import resource
import subprocess
from pathlib import Path

from support.oracle import with_header
from support.paths import COMMAND

UNDER_ASAN = "asan" in os.environ.get("LD_PRELOAD", "")
BUDGET = ("--memory-budget", "32M")
OVER_BUDGET = "raise the budget"


def _confine():
    # ASan reserves terabytes of addresses, and is many times slower.
    seconds = 60 if UNDER_ASAN else 5
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    if not UNDER_ASAN:
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_STACK, (512 << 10, 512 << 10))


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


def graph(nodes):
    """A model without inputs, whose output is y."""
    return f"g () => (y) {{\n{nodes}\n}}"
