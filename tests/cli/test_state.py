"""The commands on models with state, and with quantised inputs and outputs."""

import numpy as np
import pytest

from support.command import error_of, save_array, save_model, tercel, tercel_json
from support.oracle import random, run_oracle
from support.rewriting import make_model
from support.tflite_files import Builder, options

WINDOW = 12


@pytest.fixture
def whole():
    """A classifier of windows, and its streamed form as streamed.onnx."""
    nodes = "c = Conv <pads = [1, 1]> (x, k)  r = Relu(c)  f = Flatten(r)  y = MatMul(f, w)"
    constants = {"k": random([3, 2, 3]), "w": random([3 * WINDOW, 4])}
    model = make_model(nodes, {"x": random([1, 2, WINDOW])}, constants, shapes={"x": ["batch", 2, WINDOW]})
    result = tercel("convert", save_model(model), "streamed.onnx", "--stream", "2=3")
    assert result.stdout == "output 'y' gives one answer a step, with a delay of 9 samples (3 steps)\n"
    assert "batch is taken as 1" in result.stderr
    return lambda x: run_oracle(model, {"x": x})[0]


def test_run_takes_a_recording_as_steps(whole):
    signal = random([1, 2, 18])
    result = tercel(
        "run",
        "streamed.onnx",
        "-i",
        save_array("x.npy", signal),
        "-o",
        "out.npz",
        "--mean",
        "1",
        "--std",
        "2",
    )
    assert "6 steps" in result.stderr
    saved = np.load("out.npz")
    assert (saved.files, saved["y"].shape) == (["y"], (6, 4))
    np.testing.assert_allclose(saved["y"][-1:], whole((signal[..., -WINDOW:] - 1) / 2), atol=1e-5)


def test_eval_takes_each_row_as_a_recording(whole):
    x = random([40, 2, WINDOW])
    np.savez("rows.npz", x=x, y=whole(x).argmax(axis=1))
    assert tercel_json("eval", "streamed.onnx", "rows.npz", "--labels", "0,1,2,3")["correct"] == 40
    np.savez("short.npz", x=x[..., :7], y=np.zeros(40, int))
    assert "takes 3 a step along axis 2, but a row has 7" in error_of("eval", "streamed.onnx", "short.npz")


@pytest.mark.usefixtures("whole")
def test_the_other_commands():
    assert [each["name"] for each in tercel_json("bench", "streamed.onnx")["inputs"]] == ["x"]
    assert any(
        "Conv" in each["type"] for each in tercel_json("profile", "streamed.onnx", "--runs", "2")["operators"]
    )
    assert "State\n" in tercel("inspect", "streamed.onnx").stdout
    assert "already streams" in error_of("convert", "streamed.onnx", "twice.onnx", "--stream", "2=1")
    assert "1=160" in error_of("convert", "model.onnx", "out.onnx", "--stream", "3", status=2)


def test_state_from_the_command_line():
    model = save_model("g (float[1, 1] x, float[1, 1] h) => (y, n) { n = Add(h, x)  y = Neg(n) }")
    tercel("convert", model, "total.onnx", "--state", "h=n")
    for arguments in (["total.onnx"], [model, "--state", "h=n"]):
        (y,) = tercel_json("run", *arguments, "-i", save_array("x.npy", [[1], [2], [4]]))["outputs"]
        assert y["value"] == [[-1], [-3], [-7]]


@pytest.fixture
def quantized_sigmoid():
    model = Builder()
    x = model.input(np.zeros([1, 1], np.int8), (0.05, 10))
    pooled = model.op("MAXIMUM", [x, x], options("MaximumMinimum"))
    model.gives(model.op("LOGISTIC", [pooled], out=model.tensor(np.int8, q=(1 / 256, -128))))
    with open("sigmoid.tflite", "wb") as file:
        file.write(model.to_bytes())
    return "sigmoid.tflite"


def test_a_quantised_score_is_a_probability(quantized_sigmoid):
    np.savez("stored.npz", x=np.int8([[-50], [5], [12], [90]]), y=[0, 0, 1, 1])
    assert tercel_json("eval", quantized_sigmoid, "stored.npz")["correct"] == 4
    np.savez("real.npz", x=[[-1.5], [-0.25], [0.25], [3.5]], y=[0, 0, 1, 1])
    assert "--std 1" in error_of("eval", quantized_sigmoid, "real.npz")
    assert tercel_json("eval", quantized_sigmoid, "real.npz", "--std", "1")["correct"] == 4


def test_scales_are_shown_and_can_be_applied(quantized_sigmoid):
    assert "scale 0.05, zero point 10" in tercel("inspect", quantized_sigmoid).stdout
    (output,) = tercel_json("inspect", quantized_sigmoid)["outputs"]
    assert (output["scale"], output["zero_point"]) == (1 / 256, -128)
    (y,) = tercel_json(
        "run", quantized_sigmoid, "-i", save_array("x.npy", [[3], [1]]), "--mean", "1", "--scale", "1"
    )["outputs"]
    np.testing.assert_allclose(y["value"], [[1 / (1 + np.exp(-2))], [0.5]], atol=1 / 256)
