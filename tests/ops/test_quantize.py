"""Quantization, and the products and convolutions of quantized tensors. Every result must be exact."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

import tercel
from support.oracle import check_node, random, refused, with_header

EXACT = {"rtol": 0, "atol": 0}
INTEGERS = [np.uint8, np.int8, np.uint16, np.int16]
INTEGERS += [ml_dtypes.uint4, ml_dtypes.int4, ml_dtypes.uint2, ml_dtypes.int2]
FLOATS = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2]
FLOATS += [ml_dtypes.float8_e5m2fnuz, ml_dtypes.float4_e2m1fn]
FLOATS += [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn]
GRANULARITIES = [
    ([], {}),
    ([1], {}),
    ([5], {}),
    ([3], {"axis": -1}),
    ([2, 3, 3], {"block_size": 2}),
    ([2, 5, 1], {"axis": 2, "block_size": 4}),
]


def scales(shape, dtype=np.float32):
    return random(shape, dtype, 0.01, 0.05)


def full_range(shape, dtype):
    return random(shape, dtype, np.iinfo(dtype).min, np.iinfo(dtype).max + 1)


def run(text, **feeds):
    return tercel.Session(with_header(text, 25).encode()).run(None, feeds)[0]


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@pytest.mark.parametrize(("shape", "attributes"), GRANULARITIES)
def test_there_and_back(dtype, shape, attributes):
    parameters = [scales(shape), random(shape, dtype) if dtype in INTEGERS else np.zeros(shape, dtype)]
    options = {"opset": 25, "oracle": "reference", **attributes, **EXACT}
    [y] = check_node("QuantizeLinear", [random([2, 5, 3]) ** 5 * 20, *parameters], **options)
    check_node("DequantizeLinear", [y, *parameters], **options)


@pytest.mark.parametrize("opset", [10, 13, 19, 21])
def test_ties_round_to_even_before_the_shift(opset):
    x = np.float32([0.5, 1.5, 2.5, -0.5, -1.5, 1e9, -1e9])
    [y] = check_node("QuantizeLinear", [x, np.float32(1), np.int8(1)], opset=opset)
    assert y.tolist() == [1, 3, 3, 1, -1, 127, -128]


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"output_dtype": TensorProto.INT16},
        {"output_dtype": TensorProto.FLOAT8E4M3FN, "saturate": 0},
    ],
)
def test_quantize_attributes(attributes):
    check_node(
        "QuantizeLinear", [random([200]) * 100, scales([])], opset=23, oracle="reference", **attributes
    )


@pytest.mark.parametrize(
    ("scale_type", "precision", "expected"),
    [
        ("float", 0, 2053),
        ("float16", 0, 2052),
        ("float16", 1, 2053),
        ("float", 10, 2052),
        ("float", 16, 2048),
    ],
)
def test_precision_of_the_division(scale_type, precision, expected):
    text = f"""g (float x) => (int16 y) {{
        one = Constant<value_float = 1.0>()
        s = Cast<to = {getattr(TensorProto, scale_type.upper())}>(one)
        y = QuantizeLinear<output_dtype = 5, precision = {precision}>(x, s) }}"""
    assert run(text, x=np.array(2053, np.float32)) == expected


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("float", np.float32), ("float16", np.float16), ("float8e8m0", ml_dtypes.float8_e8m0fnu)],
)
def test_dequantize_to_another_type(name, dtype):
    x, scale = random([4, 3], np.int32, -999, 999), np.float32([0.25, 1, 8])
    text = f"""g (int32[4,3] x, {name}[3] s) => (float16[4,3] y)
               {{ y = DequantizeLinear<output_dtype = 10>(x, s) }}"""
    np.testing.assert_array_equal(run(text, x=x, s=scale.astype(dtype)), np.float16(x * scale), strict=True)


@pytest.mark.parametrize(("low", "high"), [(-3, 5), (1, 2), (-2, -1), (0, 0)])
def test_dynamic_quantize(low, high):
    check_node("DynamicQuantizeLinear", [random([7, 31], low=low, high=high)], 3, **EXACT)


def test_sums_of_products_do_not_saturate():
    inputs = [np.uint8([[255, 255]]), np.int8([[127], [127]])]
    assert check_node("MatMulInteger", inputs, oracle="reference")[0].tolist() == [[64770]]


@pytest.mark.parametrize("b_type", [np.uint8, np.int8])
@pytest.mark.parametrize(
    "shapes",
    [
        ([3, 700], [700, 5], [], [5]),
        ([2, 1, 3, 4], [5, 4, 2], [2, 1, 3, 1], [5, 1, 2]),
        ([2, 3, 4], [4], [1], []),
        ([4], [2, 4, 3], [], [3]),
        ([2, 0], [0, 3], [], []),
    ],
)
def test_matmul_integer(shapes, b_type):
    inputs = [full_range(shape, dtype) for shape, dtype in zip(shapes, [np.uint8, b_type] * 2, strict=True)]
    check_node("MatMulInteger", inputs, oracle="reference")


def test_a_vector_of_zero_points_goes_by_row():
    a, b, zero = full_range([3, 3], np.uint8), full_range([3, 2], np.int8), full_range([3], np.uint8)
    text = "g (uint8[3,3] a, int8[3,2] b, uint8[3] z) => (int32[3,2] y) { y = MatMulInteger(a, b, z) }"
    np.testing.assert_array_equal(run(text, a=a, b=b, z=zero), (a.astype(int) - zero[:, None]) @ b)


@pytest.mark.parametrize(
    ("rows", "columns", "oracle"),
    [([], [], "onnxruntime"), ([], [6], "onnxruntime"), ([2, 5, 1], [6], "reference")],
)
def test_qlinear_matmul(rows, columns, oracle):
    a = [full_range([2, 5, 9], np.uint8), scales(rows), full_range(rows, np.uint8)]
    b = [full_range([9, 6], np.uint8), scales(columns), full_range(columns, np.uint8)]
    check_node("QLinearMatMul", [*a, *b, np.float32(0.3), np.uint8(121)], oracle=oracle)


WINDOWS = [
    ([2, 4, 9], [6, 4, 3], {"pads": [2, 1]}),
    ([1, 4, 7, 6], [6, 2, 3, 3], {"group": 2, "strides": [2, 1], "auto_pad": "SAME_UPPER"}),
    ([1, 6, 7, 6], [6, 1, 2, 2], {"group": 6, "dilations": [2, 2], "kernel_shape": [2, 2]}),
]


@pytest.mark.parametrize(("x", "w", "attributes"), WINDOWS)
@pytest.mark.parametrize("zero_points", [[], [np.uint8(200)], [np.uint8(3), np.uint8(140)]])
def test_conv_integer(x, w, attributes, zero_points):
    check_node("ConvInteger", [full_range(x, np.uint8), full_range(w, np.uint8), *zero_points], **attributes)


@pytest.mark.parametrize("taps", [258, 259, 4112, 4113, 16448, 16449])
def test_conv_integer_is_exact_for_filters_of_any_length(taps):
    x, w = np.full([1, taps, 2], 255, np.uint8), random([4, taps, 1], np.uint8, 200, 256)
    x[..., 1], w[0], w[1] = random([taps], np.uint8, 200, 256), 255, 0
    check_node("ConvInteger", [x, w], constants=[1])
    check_node("ConvInteger", [x, w, np.uint8(0), np.uint8(255)], constants=[1, 2, 3])


def test_conv_integer_is_exact_beyond_float():
    x, w, zero = np.full([1, 999, 1], 255, np.uint8), np.full([2, 999, 1], 127, np.int8), np.int8([0, -128])
    text = """g (uint8[1,999,1] x, int8[2,999,1] w, int8[2] z) => (int32[1,2,1] y)
              { y = ConvInteger(x, w, "", z) }"""
    assert run(text, x=x, w=w, z=zero).ravel().tolist() == [999 * 255 * 127, 999 * 255 * 255]


@pytest.mark.parametrize(("x", "w", "attributes"), WINDOWS)
@pytest.mark.parametrize("filters", [[], [6]])
@pytest.mark.parametrize("constants", [(), range(1, 9)])
def test_qlinear_conv(x, w, attributes, filters, constants):
    inputs = [full_range(x, np.uint8), scales([]), np.uint8(99)]
    inputs += [full_range(w, np.uint8), scales(filters), np.full(filters, 130, np.uint8)]
    inputs += [np.float32(0.3), np.uint8(121), random([6], np.int32, -9999, 9999) if filters else None]
    check_node("QLinearConv", inputs, constants=constants, **attributes)


@pytest.mark.parametrize(
    ("inputs", "node", "message"),
    [
        ("float[2,3] x, float[2] s", "QuantizeLinear(x, s)", r"scale must have shape \[3\]"),
        ("float[2,6] x, float[2,2] s", "QuantizeLinear<block_size = 2>(x, s)", r"shape \[2, 3\]"),
        ("float[2,3] x, float s, int8[3] z", "QuantizeLinear(x, s, z)", "single value"),
        ("float[2] x, float s, int8 z", "QuantizeLinear<output_dtype = 2>(x, s, z)", "must be uint8"),
        ("float[2] x, float s, int64 z", "QuantizeLinear(x, s, z)", "cannot quantize to int64"),
        ("int8[2,3] x, float[3] s, int8[2] z", "DequantizeLinear(x, s, z)", "zero point must have shape"),
        ("uint8[2,3] a, uint8[3,4] b, uint8[3] z", "MatMulInteger(a, b, z)", "zero point of A"),
        ("uint8[2,3,4] x, uint8[2,3,1] w, uint8[2] z", "ConvInteger(x, w, z)", "single value"),
    ],
)
def test_refusals(inputs, node, message):
    refused(f"g ({inputs}) => (uint8[] y) {{ y = {node} }}", match=message)
