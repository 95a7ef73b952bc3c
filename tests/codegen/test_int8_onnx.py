"""Quantised ONNX models as C. ONNX rounds a product once and C twice, so they may be a step apart."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import tercel as engine
from support.command import error_of, save_model
from support.integer_c import compile_net, on_host, run_self_test, uses_floats
from support.oracle import random, run_oracle
from support.quantized_graphs import activation, any_bytes, dq, q
from support.quantized_networks import network_feeds, quantized_network
from support.rewriting import make_model


def check(model, x, steps=1, atol=1e-5):
    (expected,) = run_oracle(model, {"x": x})
    compile_net(save_model(model), "--self-test")
    slack = steps if expected.dtype.kind in "iu" else atol * np.abs(expected).max()
    np.testing.assert_allclose(
        on_host(x[None], expected[None])[0].astype(float), expected, atol=slack, rtol=0
    )
    run_self_test()


def conv(shape, x_type=np.uint8, w_type=np.int8):
    count = shape[0]
    zero_points = any_bytes([count]) if w_type == np.uint8 else np.zeros(count, np.int8)
    weights = {"w": any_bytes(shape, w_type), "ws": random([count], low=0.005, high=0.02), "wz": zero_points}
    return weights | activation("x", x_type) | activation("y", x_type, 0.06 * np.prod(shape[1:]) ** 0.5, 131)


OPERANDS = dq("x") + dq("w", "<axis = 0>")


@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ([2, 5, 6, 7], [9, 5, 3, 3], "<pads = [2, 0, 1, 3]>"),
        ([1, 6, 40], [6, 1, 5], "<group = 6, pads = [4, 0], dilations = [2]>"),
        ([1, 6, 5, 5], [4, 3, 1, 1], "<group = 2, pads = [2, 1, 0, 1]>"),
        ([1, 300, 1, 1], [70, 300, 1, 1], ""),
    ],
)
def test_weights_with_zero_points_and_a_bias_of_floats_need_no_floats(x, w, attributes):
    constants = conv(w, np.int8, np.uint8) | {"b": random([w[0]])}
    feeds = {"x": any_bytes(x, np.int8)}
    nodes = OPERANDS + f"c = Conv {attributes} (xf, wf, b)  yr = Relu(c)" + q("y")
    check(make_model(nodes, feeds, constants), feeds["x"])
    assert not uses_floats()


@pytest.mark.parametrize(
    "rest",
    [
        "y = Identity(c)",
        "r = Add(c, xf)  y = Tanh(r)",
        "s = Sigmoid(c)  yr = Mul(c, s)" + q("y"),
        "r = Add(c, huge)  yr = Relu(r)" + q("y"),
        "yr = LogSoftmax <axis = 1> (c)" + q("y"),
        "m = ReduceMean(c, axes)  s = QuantizeLinear(m, fine, centre)  y = DequantizeLinear(s, fine, centre)",
    ],
)
def test_floats_among_integers(rest):
    constants = conv([4, 4, 3]) | {"huge": np.float32([1e9, 0, -1e9, 1])[:, None], "axes": np.array([2])}
    constants |= {"fine": np.float32(1e-3), "centre": np.int16(7)}
    feeds = {"x": any_bytes([1, 4, 9])}
    check(
        make_model(OPERANDS + "c = Conv <pads = [1, 1]> (xf, wf)" + rest, feeds, constants, opset=21),
        feeds["x"],
        atol=1e-3,
    )
    assert uses_floats()


@pytest.mark.parametrize(
    "nodes",
    [
        "yr = AveragePool <kernel_shape = [3, 2], pads = [1, 0, 1, 1], count_include_pad = 1> (xf)",
        "yr = AveragePool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (xf)",
        "yr = GlobalAveragePool(xf)",
        "yr = GlobalMaxPool(xf)",
        "yr = ReduceMean <axes = [2, 3], keepdims = 0> (xf)",
        "yr = Softmax <axis = 1> (xf)",
        "t = Transpose <perm = [0, 1, 3, 2]> (xf)  yr = Max(xf, t)",
        "yr = Concat <axis = 1> (xf, xf)",
        "yr = Erf(xf)",
    ],
)
def test_operators_without_weights(nodes):
    constants = activation("x") | activation("y", scale=1 / 255 if "Softmax" in nodes else 0.013, offset=3)
    feeds = {"x": any_bytes([2, 3, 6, 6])}
    check(make_model(dq("x") + nodes + q("y"), feeds, constants, opset=13), feeds["x"])


def test_sums_as_they_are():
    feeds, constants = (
        {"x": any_bytes([5, 9])},
        {"w": any_bytes([9, 6]), "xz": np.uint8(3), "wz": np.uint8(200)},
    )
    check(make_model("y = MatMulInteger(x, w, xz, wz)", feeds, constants), feeds["x"], steps=0)


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_what_onnx_runtime_quantises(form):
    check(onnx.load_from_string(quantized_network(form, True)), network_feeds()["x"], atol=0.03)


def test_dynamic_quantisation_is_refused_by_name():
    Path("model.onnx").write_bytes(quantized_network("dynamic", False))
    assert "DynamicQuantizeLinear cannot be compiled" in error_of("compile", "model.onnx", "-o", ".")


def test_eval_as_firmware_rounds_twice():
    """A ratio of 1/16 makes 7 into 0.44, which ONNX rounds down. C rounds 3.5 up to 4, and gets 1."""
    constants = {"xs": np.float32(1), "xz": np.uint8(0), "ys": np.float32(16), "yz": np.uint8(0)}
    constants |= {"w": np.int8([[1]]), "ws": np.float32(1), "wz": np.int8(0)}
    x = np.uint8([[7]])
    path = save_model(make_model(dq("x") + dq("w") + "yr = MatMul(xf, wf)" + q("y"), {"x": x}, constants))
    compile_net(path)
    assert on_host(x, x).tolist() == [[1]]
    errors = [
        engine.evaluate(path, (x, [16.0]), mode="regression", firmware=each)["mae"] for each in (True, False)
    ]
    assert errors == [0, 16]
