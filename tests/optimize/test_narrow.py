"""Narrow weights and quantised operators on their way through `simplify` and lowering."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import tercel
from support.compare import assert_same
from support.oracle import random, run_oracle
from support.quantized_networks import FORMATS, network_feeds, quantized_network
from support.rewriting import make_model, steps_of
from tercel import _core

INTEGER_PRODUCTS = {"ConvInteger", "MatMulInteger", "QLinearConv", "QLinearMatMul"}


def simplified(model):
    return onnx.load_from_string(_core.written_back(model.SerializeToString(), simplified=True))


def types_in(model):
    return " ".join(node.op_type for node in model.graph.node if node.op_type != "Identity")


def run(model, feeds, optimize):
    return tercel.Session(model.SerializeToString(), 1, optimize).run(None, feeds)


def full_range(shape, dtype=np.uint8):
    return random(shape, dtype, np.iinfo(dtype).min, np.iinfo(dtype).max + 1)


def scales(shape):
    return random(shape, low=0.01, high=0.05)


@pytest.mark.parametrize("size", [2, 300])
@pytest.mark.parametrize(
    ("widening", "dtype"), [("DequantizeLinear(q, s)", np.int8), ("Cast <to = 1> (q)", np.float16)]
)
def test_weights_stay_narrow_until_lowering(widening, dtype, size):
    nodes = f"w = {widening} c = Conv(x, w) m = Mul(c, gain) y = Relu(m)"
    feeds = {"x": random([1, size, 2, 2]) / size}
    constants = {"q": random([size, size, 1, 1], dtype), "s": 0.1, "gain": random([size, 1, 1])}
    model = simplified(make_model(nodes, feeds, constants))
    [weights] = [numpy_helper.to_array(each) for each in model.graph.initializer if each.dims[1:2] == [size]]
    assert_same(weights, constants["q"], rtol=0, atol=0)
    assert steps_of(nodes, feeds, constants) == "Transpose ChannelsLastConv Transpose"


def test_weights_in_a_branch_are_widened():
    branch = "g () => (z) { w = DequantizeLinear(q, s) z = MatMul(x, w) }"
    nodes = f"y = If(c) <then_branch = {branch}, else_branch = {branch}>"
    feeds, constants = {"x": random([2, 4]), "c": np.array(True)}, {"q": random([4, 3], np.int8), "s": 0.1}
    assert steps_of(nodes, feeds, constants) == "If"


def test_a_narrow_vector_is_folded():
    nodes = 'f = Cast <to = 1> (h) y = Resize(x, "", f)'
    model = make_model(nodes, {"x": random([1, 1, 2, 2])}, {"h": np.float16([1, 1, 2, 2])})
    assert types_in(simplified(model)) == "Resize"


def check_qdq_form(nodes, feeds, constants, form, oracle="onnxruntime"):
    """Both paths give the oracle's very bits. The form, run in floats, may round to the next step."""
    model = make_model(nodes, feeds, constants)
    [expected] = run_oracle(model, feeds, oracle)
    assert_same(run(model, feeds, False), [expected], rtol=0, atol=0)
    assert_same(run(model, feeds, True), [expected], rtol=0, atol=0)
    written = simplified(model)
    assert types_in(written) == form.replace("DQ", "DequantizeLinear")
    [result] = run_oracle(written, feeds, oracle)
    step = 1 if expected.dtype.kind in "iu" else 1e-5 * np.abs(expected).max()
    assert result.dtype == expected.dtype
    np.testing.assert_allclose(result.astype(float), expected, rtol=0, atol=step)
    return written


@pytest.mark.parametrize("channels", [4, 600])
@pytest.mark.parametrize(("scale_shape", "zero_shape"), [([], []), ([1], [1]), ([6], [6]), ([6], [])])
def test_qlinear_conv(channels, scale_shape, zero_shape):
    constants = {
        "xs": 0.02,
        "xz": np.uint8(99),
        "w": full_range([6, channels, 3, 3]),
        "ws": scales(scale_shape),
    }
    constants |= {"wz": np.full(zero_shape, 130, np.uint8), "ys": channels**0.5 / 6, "yz": np.uint8(120)}
    constants |= {"b": random([6], np.int32, -9999, 9999)}
    nodes = "y = QLinearConv <pads = [1, 0, 1, 2]> (x, xs, xz, w, ws, wz, ys, yz, b)"
    check_qdq_form(nodes, {"x": full_range([2, channels, 5, 4])}, constants, "DQ DQ DQ Conv QuantizeLinear")


@pytest.mark.parametrize(
    ("rows", "columns", "oracle", "form"),
    [
        ([], [], "onnxruntime", "DQ DQ MatMul QuantizeLinear"),
        ([], [6], "onnxruntime", "DQ DQ MatMul QuantizeLinear"),
        ([2, 5, 1], [6], "reference", "QLinearMatMul"),
    ],
)
def test_qlinear_matmul(rows, columns, oracle, form):
    constants = {"xs": scales(rows), "xz": full_range(rows), "ys": 0.3, "yz": np.uint8(120)}
    constants |= {"w": full_range([9, 6]), "ws": scales(columns), "wz": full_range(columns)}
    nodes = "y = QLinearMatMul(x, xs, xz, w, ws, wz, ys, yz)"
    check_qdq_form(nodes, {"x": full_range([2, 5, 9])}, constants, form, oracle)


@pytest.mark.parametrize("factors", ["xs, ws", "ws, xs"])
@pytest.mark.parametrize(
    ("op", "x", "w", "scale_shape", "form"),
    [
        ("MatMul", [2, 3, 2000], [2000, 5], [], "DQ DQ MatMul"),
        ("MatMul", [2, 3, 2000], [2000, 5], [5], "DQ DQ MatMul"),
        ("Conv", [1, 300, 4, 4], [5, 300, 3, 3], [], "DQ DQ Conv"),
        ("Conv", [1, 300, 4, 4], [5, 300, 3, 3], [1, 5, 1, 1], "DQ DQ Conv"),
        # These scales go by row, go by position, and widen the result.
        ("MatMul", [5, 7], [7, 5], [5, 1], "MatMulInteger Cast Mul Mul"),
        ("Conv", [1, 2, 5, 5], [5, 2, 1, 1], [5], "ConvInteger Cast Mul Mul"),
        ("MatMul", [5, 7], [7, 5], [1, 1, 1], "MatMulInteger Cast Mul Mul"),
    ],
)
def test_dynamic_quantization_keeps_sums_beyond_float(op, x, w, scale_shape, form, factors):
    nodes = f"""q, xs, xz = DynamicQuantizeLinear(x) sums = {op}Integer(q, w, xz, wz)
                real = Cast <to = 1> (sums) s = Mul({factors}) y = Mul(real, s)"""
    constants = {"w": random(w, np.uint8, 200, 256), "ws": scales(scale_shape), "wz": np.uint8(3)}
    check_qdq_form(nodes, {"x": random(x, low=-0.1)}, constants, f"DynamicQuantizeLinear {form}")


def test_sums_with_a_second_user_stay_integers():
    nodes = "sums = MatMulInteger(x, w) real = Cast <to = 1> (sums) y = Mul(real, s)"
    model = make_model(nodes, {"x": full_range([2, 4])}, {"w": full_range([4, 3]), "s": 0.1}, "y, sums")
    assert types_in(simplified(model)) == "MatMulInteger Cast Mul"


def test_quantized_gemm_keeps_the_scale_of_each_operand():
    constants = {
        "xs": 0.02,
        "xz": np.uint8(9),
        "w": full_range([5, 40]),
        "ws": scales([5]),
        "wz": full_range([5]),
    }
    constants |= {"b": random([5], np.int32, -9999, 9999)}
    nodes = "y = com.microsoft.QGemm <transB = 1> (x, xs, xz, w, ws, wz, b)"
    model = check_qdq_form(nodes, {"x": full_range([3, 40])}, constants, "DQ DQ DQ Gemm")
    values = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    left, right = (values[node.input[1]] for node in model.graph.node[:2])
    assert_same([left, right], [np.array(0.02, np.float32), constants["ws"]], rtol=0, atol=0)


@pytest.mark.parametrize("unknown", ["x", "xs", "xz", "w", "ws", "wz", "b"])
@pytest.mark.parametrize(
    ("nodes", "x", "w"),
    [
        ("y = com.microsoft.QGemm(x, xs, xz, w, ws, wz, b)", [3, 4], [4, 5]),
        ("y = QLinearConv(x, xs, xz, w, ws, wz, xs, xz, b)", [1, 2, 4], [5, 2, 3]),
    ],
)
def test_an_operand_of_unknown_rank(nodes, x, w, unknown):
    feeds = {"x": full_range(x), "xs": scales([]), "xz": full_range([]), "b": random([5], np.int32)}
    feeds |= {"w": full_range(w), "ws": scales([5]) / 20, "wz": np.full([5], 130, np.uint8)}
    steps_of(nodes, feeds, shapes={unknown: None})


@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ([], "<axis = 9>"),
        ([4], ""),
        ([6], "<axis = -1>"),
        ([2], "<axis = 0>"),
        ([2, 2, 5, 6], "<block_size = 2>"),
        ([2, 4, 5, 2], "<axis = 3, block_size = 4>"),
    ],
)
def test_transposes_sink_through_quantization(shape, attributes):
    nodes = f"""c = Conv(x, w) q = QuantizeLinear {attributes} (c, s, z)
                d = DequantizeLinear {attributes} (q, s, z) y = Conv(d, w)"""
    # Whole numbers, so that each engine rounds the same sums.
    feeds, weights = (
        {"x": np.float32(random([2, 4, 5, 6], int))},
        np.float32(random([4, 4, 1, 1], int, -2, 3)),
    )
    constants = {"w": weights, "s": np.float32(2.0 ** random(shape, int, -1, 3)), "z": random(shape, np.int8)}
    inner = "ChannelsLastConv QuantizeLinear DequantizeLinear ChannelsLastConv"
    assert steps_of(nodes, feeds, constants) == f"Transpose {inner} Transpose"


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("form", FORMATS)
def test_quantized_networks(form, per_channel):
    binary, feeds = quantized_network(form, per_channel), network_feeds()
    model = onnx.load_from_string(binary)
    [expected] = run_oracle(model, feeds)
    for optimize in (False, True):
        assert_same(run(model, feeds, optimize), [expected], rtol=0, atol=0.02 * np.abs(expected).max())
    nodes = simplified(model).graph.node
    assert not [node.op_type for node in nodes if node.domain or node.op_type in INTEGER_PRODUCTS]
    steps = _core.steps(binary)
    first, last = steps.index("IntegerConv"), steps.index("ChannelsLastGlobalAveragePool")
    assert "Transpose" not in steps[first:last]
    if form != "dynamic":
        assert [step for step in steps if "QuantizeLinear" in step or "Dequantize" in step] == [
            steps[0],
            steps[-1],
        ]
        assert_same(run(model, feeds, True), run(model, feeds, False), rtol=0, atol=0)
