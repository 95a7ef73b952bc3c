"""A file that is overwritten while it is read gives an error, and never a crash or a mixture."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.paths import COMMAND, PYTHON_DIR

SIZE = 1 << 20


def save_weights(name, value, **options):
    weights = numpy_helper.from_array(np.full(SIZE, value, np.float32), "w")
    x, y = (helper.make_tensor_value_info(each, onnx.TensorProto.FLOAT, [SIZE]) for each in "xy")
    graph = helper.make_graph([helper.make_node("Add", ["x", "w"], ["y"])], "g", [x], [y], [weights])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), name, **options)


@pytest.mark.parametrize("mode", ["wb", "r+b"], ids=["cut short", "same size"])
@pytest.mark.parametrize("victim", ["m.onnx", "weights"])
def test_a_change_in_the_middle_of_a_conversion(victim, mode):
    """The output is a pipe, so the command waits, with the model half read, until the test takes more."""
    save_weights("m.onnx", 1, save_as_external_data=victim == "weights", location="weights")
    os.mkfifo("out.onnx")
    with subprocess.Popen(
        [COMMAND, "convert", "m.onnx", "out.onnx"], stderr=subprocess.PIPE, text=True
    ) as run:
        with Path("out.onnx").open("rb") as pipe:
            pipe.read(1)
            with Path(victim).open(mode) as file:
                file.write(b"\0")
            pipe.read()
        assert f"{victim}: it was changed while in use" in run.stderr.read()
    assert run.returncode == 1


RACE = """
import faulthandler, itertools, sys, threading, time
import numpy as np, tercel

mode, handler_comes = sys.argv[1:]
versions = [open(name, "rb").read() for name in ("1.onnx", "2.onnx")]
if handler_comes == "second":
    tercel.Session("m.onnx")
faulthandler.enable()

def overwrite():
    for turn, content in enumerate(itertools.cycle(versions)):
        with open("m.onnx", mode, buffering=0) as file:
            file.write(content)
        time.sleep(0.008 + turn % 10 / 1000)

threading.Thread(target=overwrite, daemon=True).start()
for _ in range(30):
    try:
        session = tercel.Session("m.onnx", threads=1)
    except tercel.Error as error:
        assert "m.onnx" in str(error), error
        time.sleep(0.003)
        continue
    (y,) = session.run(None, {"x": np.zeros(session.get_inputs()[0].shape, np.float32)})
    assert y.min() == y.max() > 0
"""


@pytest.mark.parametrize(("mode", "handler_comes"), [("wb", "first"), ("wb", "second"), ("r+b", "first")])
def test_sessions_that_race_with_a_copy(mode, handler_comes):
    for name, value in {"m.onnx": 1, "1.onnx": 1, "2.onnx": 2}.items():
        save_weights(name, value)
    result = subprocess.run(
        [sys.executable, "-c", RACE, mode, handler_comes],
        env=os.environ | {"PYTHONPATH": str(PYTHON_DIR)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, result.stderr) == (0, "")
