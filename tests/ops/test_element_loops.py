"""The vector loops of element-wise operators for each usual type, against NumPy."""

import numpy as np
import pytest
from onnx import helper

import tercel
from support.compare import assert_same
from support.oracle import random
from support.rewriting import make_model

SIZE = 4096 + 67  # More than a block, and no whole number of vectors.
EDGES = [
    0.0,
    -0.0,
    1,
    -1,
    0.5,
    1e-30,
    -1e-30,
    88.5,
    -89,
    700.5,
    -720,
    4e4,
    3e6,
    1e25,
    -1e25,
    np.inf,
    -np.inf,
    np.nan,
]


def check_all(expected, feeds, rtol=0, atol=0):
    """`expected` maps calls such as "Add(a, b)" to their results."""
    names = [f"y{i}" for i in range(len(expected))]
    nodes = " ".join(f"{name} = {call}" for name, call in zip(names, expected, strict=True))
    model = make_model(nodes, feeds, {}, ", ".join(names), opset=29).SerializeToString()
    for call, result in zip(expected, tercel.Session(model, 1).run(None, feeds), strict=True):
        assert_same(result, np.asarray(expected[call]), rtol, atol, call)


def spread(dtype):
    """Each size from tiny to huge, with both signs."""
    sizes = np.concatenate([10 ** random([SIZE], np.float64, -6, 7), random([SIZE], np.float64, 0, 2)])
    return np.concatenate([EDGES, sizes, -sizes]).astype(dtype)


@np.errstate(all="ignore")
def test_functions_of_floats_are_within_a_few_units(simd_target):
    x = spread(np.float32)
    wide = x.astype(np.float64)
    names = "sin cos tan asin acos atan sinh cosh asinh acosh atanh expm1 log1p sign"
    expected = {f"{name.capitalize()}(x)": getattr(np, name)(wide) for name in names.split()}
    expected["Celu<alpha = -2.0>(x)"] = np.where(wide > 0, wide, -2 * np.expm1(wide / -2))
    expected["ThresholdedRelu(x)"] = np.where(wide > 1, wide, 0)
    expected["Shrink<bias = 0.25>(x)"] = np.select([wide < -0.5, wide > 0.5], [wide + 0.25, wide - 0.25])
    check_all({call: y.astype(np.float32) for call, y in expected.items()}, {"x": x}, 6e-7, 1e-37)


@np.errstate(all="ignore")
def test_functions_of_doubles(simd_target):
    x = spread(np.float64)
    names = "abs sign floor ceil sqrt exp log sin cos tanh"
    expected = {f"{name.capitalize()}(x)": getattr(np, name)(x) for name in names.split()}
    expected |= {"Neg(x)": -x, "Relu(x)": np.maximum(x, 0), "Sigmoid(x)": 1 / (1 + np.exp(-x))}
    expected |= {
        "IsNaN(x)": np.isnan(x),
        "IsInf(x)": np.isinf(x),
        "IsInf<detect_negative = 0>(x)": x == np.inf,
    }
    check_all(expected, {"x": x}, 1e-14, 1e-300)


@pytest.mark.parametrize("edges", [[0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, 1e-45, 3e38, -3e38, 1e9], EDGES])
@np.errstate(all="ignore")
def test_powers_and_remainders_of_floats(edges, simd_target):
    a = np.concatenate([edges, random([200], low=-30, high=30)]).astype(np.float32)[:, None]
    feeds = {"a": a, "b": a.T, "c": np.float32([0.1, -7, 3e-5, 2]), "d": a[len(edges) :]}
    power = np.power(a.astype(np.float64), a.T).astype(np.float32)
    check_all({"Pow(a, b)": power}, feeds, 1.2e-7, 1e-45)
    check_all(
        {"Mod<fmod = 1>(a, b)": np.fmod(a, a.T), "Mod<fmod = 1>(d, c)": np.fmod(feeds["d"], feeds["c"])},
        feeds,
    )


SHAPES = [
    ([SIZE], [SIZE]),
    ([SIZE], []),
    ([700, 3], [3]),
    ([700, 1], [700, 5]),
    ([9, 1, 2], [70, 2]),
    ([3, 1], [SIZE]),
]


def operands(dtype, shapes):
    if np.issubdtype(dtype, np.floating):
        a, b = (random(shape, dtype, -3, 3).round() for shape in shapes)
        return np.where(a == 3, np.nan, a).astype(dtype), np.where(b == -3, np.nan, b).astype(dtype)
    limits = np.iinfo(dtype)
    a, b = (random(shape, dtype, max(limits.min, -(2**50)) + 1, min(limits.max, 2**50)) for shape in shapes)
    b = (b >> random(b.shape, dtype, 0, limits.bits - 1)).astype(dtype)
    return a, np.where(b == 0, 1, b).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64, np.uint8, np.int8, np.uint32])
@np.errstate(all="ignore")
def test_two_operands(dtype, simd_target):
    for shapes in SHAPES:
        a, b = operands(dtype, shapes)
        flags = random(a.shape, bool)
        expected = {
            "Add(a, b)": a + b,
            "Sub(a, b)": a - b,
            "Mul(a, b)": a * b,
            "Min(a, b)": np.minimum(a, b),
            "Max(a, b)": np.maximum(a, b),
            "Equal(a, b)": a == b,
            "Less(a, b)": a < b,
            "Greater(a, b)": a > b,
            "LessOrEqual(a, b)": a <= b,
            "GreaterOrEqual(a, b)": a >= b,
            "Where(flags, a, b)": np.where(flags, a, b),
        }
        if a.dtype.kind == "f":
            expected["Div(a, b)"] = a / b
        else:
            expected |= {
                "Div(a, b)": (a - np.fmod(a, b)) // b,
                "Mod(a, b)": a % b,
                "Mod<fmod = 1>(a, b)": np.fmod(a, b),
            }
            expected |= {"BitwiseAnd(a, b)": a & b, "BitwiseOr(a, b)": a | b, "BitwiseXor(a, b)": a ^ b}
            expected |= {"BitwiseNot(a)": ~a, "Abs(a)": np.abs(a), "Sign(a)": np.sign(a)}
        check_all(expected, {"a": a, "b": b, "flags": flags})


def test_operands_that_a_vector_cannot_do_are_still_right(simd_target):
    a = np.arange(100) * 92233720368547757 + 3
    bits = np.arange(100, dtype=np.uint8) % 10
    expected = {"Div(a, b)": a // 7, "Mod(a, b)": a % 7}
    expected['BitShift<direction = "LEFT">(bits, bits)'] = (bits.astype(int) << bits).astype(np.uint8)
    check_all(expected, {"a": a, "b": np.array(7), "bits": bits})
    with pytest.raises(tercel.Error, match="divided by zero"):
        check_all({"Div(b, c)": None}, {"b": np.array(7), "c": np.arange(-99, 1)})


@pytest.mark.parametrize("dtype", [np.float64, np.int64, np.int8])
def test_clip(dtype, simd_target):
    x = random([SIZE], dtype, -9, 9)
    expected = {"Clip(x, a, b)": x.clip(-2, 3), "Clip(x, a)": x.clip(-2), "Clip(x, , b)": x.clip(None, 3)}
    check_all(
        expected | {"Clip(x, b, a)": np.full_like(x, -2)},
        {"x": x, "a": np.array(-2, dtype), "b": np.array(3, dtype)},
    )


def test_logic(simd_target):
    a, b = random([SIZE], bool), random([3, 1], bool)
    check_all({"And(a, b)": a & b, "Or(a, b)": a | b, "Xor(a, b)": a ^ b, "Not(a)": ~a}, {"a": a, "b": b})


def test_casts(simd_target):
    types = [np.float32, np.float64, np.int32, np.int64, np.int16, np.uint8, np.int8, np.bool_]
    for source in types:
        x = random([SIZE], np.float64, -1, 127).clip(0).astype(source)
        code = helper.np_dtype_to_tensor_dtype
        check_all({f"Cast<to = {code(np.dtype(to))}>(x)": x.astype(to) for to in types}, {"x": x})
