"""Tables, sums, pools and moves of bytes, and the conversions at their ends."""

import numpy as np
import pytest

from support.oracle import random
from support.quantized_graphs import TYPES, activation, any_bytes, check_integers, dq, q

ALL_BYTES = np.resize(np.arange(256, dtype=np.uint8), [3, 101])


def in_and_out(dtype, same=False):
    return activation("x", dtype) | (activation("y", dtype) if same else activation("y", dtype, 0.031, 90))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "function",
    [
        "yr = Identity(xf)",
        "yr = Tanh(xf)",
        "yr = Gelu(xf)",
        "s = Sigmoid(xf)  yr = Mul(xf, s)",
        "a = Add(xf, half)  b = Sin(a)  c = Greater(b, half)  yr = Where(c, xf, b)",
        "ar = Exp(xf)" + q("a") + dq("a") + "yr = Sub(xf, af)",
    ],
)
def test_a_function_of_one_input_is_a_table(function, dtype):
    constants = in_and_out(dtype) | activation("a", dtype, 0.05, 0) | {"half": 0.5}
    assert check_integers(dq("x") + function + q("y"), {"x": ALL_BYTES.view(dtype)}, constants) == "Table"


@pytest.mark.parametrize("shape", [[101], [1, 1, 1]])
def test_a_constant_that_varies_or_adds_an_axis_makes_no_table(shape):
    constants = in_and_out(np.uint8) | {"c": random(shape)}
    found = check_integers(dq("x") + "yr = Mul(xf, c)" + q("y"), {"x": ALL_BYTES}, constants)
    assert found == "DequantizeLinear Mul QuantizeLinear"


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("op", ["Add", "Sub", "Mul"])
@pytest.mark.parametrize("scale", [0.2, 0.0731, 0.9137, 41.3, 1e-6])
def test_each_pair_of_bytes(op, dtype, scale):
    """With the first scale, many results lie near the middle between two steps."""
    a, b = (each.view(dtype) for each in np.indices([256, 256], np.uint8))
    constants = activation("a", dtype, 0.1) | activation("b", dtype, 0.3, 7) | activation("y", dtype, scale)
    nodes = dq("a") + dq("b") + f"yr = {op}(af, bf)" + q("y")
    assert check_integers(nodes, {"a": a, "b": b}, constants, oracle="onnxruntime") == f"Integer{op}"


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize(("a", "b"), [([2, 70, 72], [2, 1, 72]), ([3, 1], [3, 70]), ([4, 9], [4, 1])])
def test_operands_broadcast(a, b, is_constant):
    constants = activation("a") | activation("b", np.int8, 0.01, 3) | activation("y", scale=0.04)
    feeds = {"a": any_bytes(a)}
    (constants if is_constant else feeds)["b"] = any_bytes(b, np.int8)
    nodes = dq("a") + dq("b") + "m = Mul(af, bf)  yr = Relu(m)" + q("y")
    assert check_integers(nodes, feeds, constants) == "IntegerMul"


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", [3, 83])
@pytest.mark.parametrize(
    "pool",
    [
        "MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>",
        "AveragePool <kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>",
        "AveragePool <kernel_shape = [3, 2], pads = [1, 1, 1, 0], count_include_pad = 1>",
        "GlobalAveragePool",
    ],
)
def test_pools(pool, channels, dtype):
    nodes, feeds = dq("x") + f"yr = {pool} (xf)" + q("y"), {"x": any_bytes([2, channels, 7, 6], dtype)}
    steps = check_integers(nodes, feeds, in_and_out(dtype, same=True), oracle="onnxruntime")
    assert steps == f"ChannelsLast{pool.split()[0]}"


def test_an_average_of_more_bytes_than_a_float_can_add():
    feeds = {"x": random([1, 2, 70001], np.uint8, 250, 256)}
    constants = activation("x", offset=0) | activation("y", scale=0.0231, offset=0)
    check_integers(dq("x") + "yr = GlobalAveragePool(xf)" + q("y"), feeds, constants)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("move", "steps"),
    [
        ("yr = Pad(xf, pads)", "Pad"),
        ('yr = Pad <mode = "reflect"> (xf, pads)', "Pad"),
        ('yr = Resize(xf, "", scales)', "Resize"),
        ("t = Transpose(xf)  yr = Flatten(t)", "Flatten"),
        ("a, b = Split <num_outputs = 2, axis = 1> (xf)  yr = Concat <axis = 2> (b, a)", "Split Concat"),
    ],
)
def test_moved_data_stays_8_bit(move, steps, dtype):
    constants = {"pads": np.array([0, 0, 1, 2, 0, 1, 0, 1]), "scales": np.float32([1, 1, 2, 3])}
    feeds = {"x": any_bytes([1, 4, 3, 3], dtype)}
    found = check_integers(dq("x") + move + q("y"), feeds, constants | in_and_out(dtype, True), steps_off=0)
    assert found == steps


def test_the_parts_of_a_concat_are_requantised():
    constants = in_and_out(np.uint8) | activation("a", scale=0.031, offset=90)
    feeds = {"x": any_bytes([2, 5]), "a": any_bytes([2, 3]), "f": random([2, 4])}
    nodes = dq("x") + dq("a") + "yr = Concat <axis = 1> (xf, af, f)" + q("y")
    assert check_integers(nodes, feeds, constants, steps_off=0) == "Table QuantizeLinear Concat"


def test_padding_that_no_byte_stands_for_stays_float():
    constants = activation("x") | {"pads": np.array([1, 1]), "value": 0.01}
    steps = check_integers(dq("x") + "y = Pad(xf, pads, value)", {"x": any_bytes([4])}, constants)
    assert steps == "DequantizeLinear Pad"


@pytest.mark.parametrize("shape", [[2, 150], [3, 150], [4, 150], [5, 150], [150, 3], [16, 16], [37, 50]])
def test_bytes_are_transposed(shape):
    check_integers("y = Transpose <perm = [0, 2, 1]> (x)", {"x": any_bytes([2, *shape])}, {}, steps_off=0)


@pytest.mark.parametrize(("groups", "channels"), [(2, 42), (2, 6), (3, 12)])
def test_a_channel_shuffle(groups, channels):
    constants = in_and_out(np.int8, same=True) | {"whole": np.array([1, channels, 3, 3])}
    constants["grouped"] = np.array([1, groups, channels // groups, 3, 3])
    nodes = """p = MaxPool <kernel_shape = [2, 2]> (xf)  g = Reshape(p, grouped)
               t = Transpose <perm = [0, 2, 1, 3, 4]> (g)  yr = Reshape(t, whole)"""
    steps = check_integers(
        dq("x") + nodes + q("y"), {"x": any_bytes([1, channels, 4, 4], np.int8)}, constants
    )
    assert steps == "ChannelsLastMaxPool Interleave"


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16])
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ([], ""),
        ([5], "<axis = 1>"),
        ([37], "<axis = 2>"),
        ([2, 3, 37], "<axis = 1, block_size = 2>"),
        ([2, 5, 2], "<axis = 2, block_size = 20>"),
    ],
)
def test_conversions(shape, attributes, dtype):
    x = np.float32(random([2, 5, 37], int, -600, 600) / 4)
    x[0, 0, :4] = [1e20, -1e20, 3e4, -3e4]
    constants = {"s": np.float32(random(shape, int, 1, 4) / 2), "z": any_bytes(shape, dtype)}
    nodes = f"q = QuantizeLinear {attributes} (x, s, z)  y = DequantizeLinear {attributes} (q, s, z)"
    check_integers(nodes, {"x": x}, constants, outputs="q, y", steps_off=0, oracle="onnxruntime")


@pytest.mark.parametrize("dtype", TYPES)
def test_nan_and_infinity_are_quantised_as_in_onnx_runtime(dtype):
    feeds = {"yr": np.resize(np.float32([np.nan, np.inf, -np.inf]), 70)}
    check_integers(q("y"), feeds, activation("y", dtype), steps_off=0, oracle="onnxruntime")


@pytest.mark.parametrize("size", [1, 70, 50_000])
@pytest.mark.parametrize(("low", "high"), [(-1, 3), (2, 3), (-3, -2)])
def test_dynamic_quantization(size, low, high):
    feeds = {"x": random([size], low=low, high=high)}
    check_integers("y, s, z = DynamicQuantizeLinear(x)", feeds, {}, outputs="y, s, z", threads=2)


@pytest.mark.parametrize("nodes", ["y = QuantizeLinear(c, s, x)", "y = Clip(b, x)"])
def test_a_computed_zero_point_or_bound_makes_no_table(nodes):
    constants = {"c": 1.0, "s": 0.02, "b": np.uint8(2)}
    assert "Table" not in check_integers(nodes, {"x": np.array(3, np.uint8)}, constants, steps_off=0)


def test_a_loop_without_a_trip_count_beside_quantised_values():
    nodes = (
        dq("x")
        + """
        s = Loop("", go, xf) <body = body (int64 i, bool c, float[3, 101] a) => (bool more, float[3, 101] b)
            { more = Not(c)  b = Neg(a) }>
        yr = Identity(s)"""
    )
    constants = in_and_out(np.uint8) | {"go": np.array(True)}
    check_integers(nodes + q("y"), {"x": ALL_BYTES}, constants, oracle="onnxruntime")
