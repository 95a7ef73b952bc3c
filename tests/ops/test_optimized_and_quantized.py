"""The operators that ONNX Runtime's optimiser and quantiser write into a model."""

import numpy as np
import pytest

import tercel
from support.compare import assert_same
from support.oracle import check, check_node, random, refused, run_oracle, with_header
from support.rewriting import make_model, steps_of

DOMAIN = "com.microsoft"
EIGHT_BITS = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def scale_and_zero(dtype, scale):
    return [
        np.array(scale, np.float32),
        random([], dtype, np.iinfo(dtype).min + 100, np.iinfo(dtype).max - 100),
    ]


def quantized(shape, dtype, scale=0.0213):
    return [random(shape, dtype, np.iinfo(dtype).min, np.iinfo(dtype).max), *scale_and_zero(dtype, scale)]


def check_quantized(op, inputs, **attributes):
    """A result near the middle of two steps may round either way."""
    feeds = {f"x{i}": value for i, value in enumerate(inputs)}
    listed = ", ".join(f"{name} = {value}" for name, value in attributes.items())
    node = f"{DOMAIN}.{op} {listed and f'<{listed}>'} ({', '.join(feeds)})"
    model = make_model(f"q = {node} y = Cast <to = 1> (q)", feeds, {})
    for optimize in (False, True):
        results = tercel.Session(model.SerializeToString(), 1, optimize).run(None, feeds)
        assert_same(results, run_oracle(model, feeds), rtol=0, atol=1)


def test_layer_normalization_before_its_opset():
    text = "g (float[2, 8] x, float[8] s) => (float[2, 8] y) { y = LayerNormalization(x, s, s) }"
    check(text, {"x": random([2, 8]), "s": random([8])}, opset=12)


@pytest.mark.parametrize(
    "attributes",
    [
        {"activation": "Relu"},
        {"activation": "Tanh", "strides": [2, 1]},
        {"activation": "Sigmoid", "pads": [1, 0, 1, 2]},
        {"activation": "LeakyRelu", "activation_params": [1e-1]},
        {"activation": "HardSigmoid", "activation_params": [1 / 6, 0.5]},
        {"activation": "Clip", "activation_params": [0.0, 1.0]},
        {"activation": "Clip", "activation_params": [-np.inf, 1e-5]},
        {"activation": "Clip", "activation_params": [-0.5, np.finfo(np.float32).max.item()]},
    ],
)
def test_fused_conv(attributes):
    inputs = [random([2, 4, 5, 5]), random([6, 2, 3, 3]), random([6])]
    check_node("FusedConv", inputs, constants=[1, 2], domain=DOMAIN, group=2, **attributes)


def test_fused_conv_with_a_residual_stays_one_step():
    nodes = 'y = com.microsoft.FusedConv <activation = "Relu"> (x, w, b, x)'
    feeds, constants = {"x": random([1, 3, 4, 4])}, {"w": random([3, 3, 1, 1]), "b": random([3])}
    assert "Relu" not in steps_of(nodes, feeds, constants).split()


@pytest.mark.parametrize(
    ("activation", "message"), [("Swirl", "'Swirl' is not supported"), ("Clip", "length 2 for Clip")]
)
def test_bad_activation(activation, message):
    node = f'y = com.microsoft.FusedConv <activation = "{activation}"> (x, x)'
    refused(f"g (float[1, 1, 2, 2] x) => (y) {{ {node} }}", match=message)


@pytest.mark.parametrize(
    "attributes",
    [
        {"activation": "Relu", "alpha": 0.5, "beta": 2.0},
        {"activation": "HardSigmoid", "activation_alpha": 0.3, "activation_beta": 0.4},
        {"activation": "Selu", "activation_alpha": 1.5, "activation_gamma": 1.2},
    ],
)
def test_fused_gemm(attributes):
    inputs = [random([3, 4]), random([5, 4]), random([5])]
    check_node("FusedGemm", inputs, constants=[1, 2], domain=DOMAIN, transB=1, **attributes)


@EIGHT_BITS
@pytest.mark.parametrize(
    ("op", "scale", "attributes"),
    [
        ("QLinearSigmoid", 0.01, {}),
        ("QLinearLeakyRelu", 0.03, {"alpha": 0.3}),
        ("QLinearSoftmax", 1 / 64, {"opset": 13, "axis": 1}),
        ("QLinearSoftmax", 1 / 256, {"opset": 11, "axis": 2}),
        ("QLinearGlobalAveragePool", 0.01, {}),
        ("QLinearAveragePool", 0.02, {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 0]}),
    ],
)
def test_qlinear_of_one_tensor(dtype, op, scale, attributes):
    check_quantized(op, quantized([2, 3, 4, 5], dtype) + scale_and_zero(dtype, scale), **attributes)


@EIGHT_BITS
def test_qlinear_of_several_tensors(dtype):
    a, b, y = quantized([2, 3, 4], dtype), quantized([1, 3, 4], dtype, 0.0171), scale_and_zero(dtype, 0.037)
    check_quantized("QLinearAdd", a + b + y)
    check_quantized("QLinearMul", a + b + y)
    check_quantized("QLinearWhere", [random([2, 3, 4], bool), *a, *b, *y])
    check_quantized("QLinearConcat", y + a + b + a, axis=0)


@pytest.mark.parametrize("columns", [[], [5]])
def test_scaled_products(columns):
    a, a_scale, a_zero = quantized([3, 4], np.uint8)
    b, b_scale, b_zero = (
        random([4, 5], np.int8),
        random(columns, low=0.01, high=0.1),
        random(columns, np.int8),
    )
    for bias in ([], [random([5])]):
        check_node("MatMulIntegerToFloat", [a, b, a_scale, b_scale, a_zero, b_zero, *bias], domain=DOMAIN)
        check_node("DynamicQuantizeMatMul", [random([2, 3, 4]), b, b_scale, b_zero, *bias], domain=DOMAIN)
    check_node("QGemm", [a.T.copy(), a_scale, a_zero, b, b_scale, b_zero], domain=DOMAIN, transA=1)
    inputs = [a, a_scale, a_zero, b.T.copy(), b_scale, b_zero, random([5], np.int32, -500, 500)]
    check_quantized("QGemm", inputs + scale_and_zero(np.uint8, 0.02), transB=1, alpha=0.5)


def test_zero_points_may_be_left_out():
    text = 'g (int8[2] x, float s) => (int8[2] y) { y = com.microsoft.QLinearAdd(x, s, "", x, s, "", s) }'
    feeds = {"x": np.int8([-3, 100]), "s": np.array(0.5, np.float32)}
    assert tercel.Session(with_header(text).encode()).run(None, feeds)[0].tolist() == [-6, 127]


def test_missing_scale():
    refused(
        "g (uint8[2] x, float s) => (y) { y = com.microsoft.QLinearAdd(x, s) }",
        match="expected 2 to 3 inputs",
    )


@pytest.mark.parametrize("counts_padding", [0, 1])
@pytest.mark.parametrize(
    "padding",
    [
        {},
        {"pads": [1, 1, 1, 2]},
        {"pads": [2, 0, 0, 1]},
        {"auto_pad": '"VALID"'},
        {"auto_pad": '"SAME_UPPER"'},
    ],
)
@pytest.mark.parametrize("size", [(6, 7), (8, 5), (7, 9)])
def test_qlinear_pool_with_windows_that_overhang(size, padding, counts_padding):
    inputs = quantized([1, 2, *size], np.uint8) + scale_and_zero(np.uint8, 0.0213)
    window = {"kernel_shape": [3, 3], "strides": [2, 3], "ceil_mode": 1, "count_include_pad": counts_padding}
    check_quantized("QLinearAveragePool", inputs, **window, **padding)
