import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

import tercel
from support.oracle import check_node, random, refused, with_header

TYPES = [bool, np.uint8, np.int32, np.uint64, np.float16, np.float32, np.float64, ml_dtypes.bfloat16]


def number_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@pytest.mark.parametrize("source", TYPES)
def test_between_numbers(source):
    for target in TYPES:
        check_node("Cast", [random([7], source, 0, 100)], to=number_of(target), oracle="reference")


def test_bytes_to_floats(simd_target):
    check_node("Cast", [random([3, 111], np.uint8, 0, 256)], to=TensorProto.FLOAT)


def test_integers_wrap():
    check_node("Cast", [np.array([200, -129, 2**40 + 5])], to=TensorProto.INT8)


@pytest.mark.parametrize(
    ("texts", "target"),
    [
        (["1e-5", "+2.5", " 3", "-INF", "+inf", "NaN", "1E8"], np.float32),
        (["9223372036854775807", "-5", "100.5"], np.int64),
        (["18446744073709551615"], np.uint64),
    ],
)
def test_from_strings(texts, target):
    check_node("Cast", [np.array(texts)], to=number_of(target))


@pytest.mark.parametrize(
    "x", [np.float32([0.25, -3, 314.5, np.inf, -np.inf, np.nan]), np.int64([2**62 + 1, -1]), np.bool_([0, 1])]
)
def test_to_strings(x):
    check_node("Cast", [x], to=TensorProto.STRING)


@pytest.mark.parametrize("mode", ["up", "down", "nearest"])
def test_rounding_to_powers_of_two(mode):
    x = np.float32([1, 1.01, 1.49, 1.5, 1.99, 3e-20, 7e30, np.nan])
    check_node("Cast", [x], to=TensorProto.FLOAT8E8M0, round_mode=mode, opset=24, oracle="reference")


@pytest.mark.parametrize(("saturate", "expected"), [(1, [2.0**-127] * 2 + [2.0**127] * 2), (0, [np.nan] * 4)])
def test_powers_of_two_out_of_range(saturate, expected):
    text = with_header(f"g (double[4] x) => (y) {{ y = Cast<to = 24, saturate = {saturate}>(x) }}", opset=24)
    (y,) = tercel.Session(text.encode()).run(None, {"x": np.array([0, 1e-60, 1e60, np.inf])})
    np.testing.assert_array_equal(y.astype(np.float64), expected)


@pytest.mark.parametrize("target", [np.float16, np.int64, ml_dtypes.float8_e4m3fn])
def test_cast_like(target):
    check_node("CastLike", [np.float32([1.5, -700]), np.zeros([0], target)], oracle="reference")


def test_refusals():
    text = "g (string[2] x) => (y) { y = Cast<to = 1>(x) }"
    refused(text, {"x": np.array(["1", "1 apple"], object)}, match='element 1 is "1 apple"')
    refused("g (float[2] x) => (y) { y = Cast<to = 14>(x) }", match="float cannot be cast to complex64")
    refused("g (float[2] x) => (y) { y = BitCast<to = 7>(x) }", opset=26, match="32 bits and int64 has 64")


@pytest.mark.parametrize("dtype", [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn])
def test_six_bit_floats(dtype):
    x = np.append(np.arange(-33, 33, 1 / 32, np.float32), np.float32([np.inf, -np.inf, np.nan]))
    (y,) = check_node("Cast", [x], to=number_of(dtype), opset=28, oracle="reference")
    for count in range(60, 64):  # Constants are packed, four to three bytes.
        check_node(
            "Cast", [y[::33][:count]], constants=[0], to=TensorProto.FLOAT, opset=28, oracle="reference"
        )
    listed = helper.make_tensor("t", number_of(dtype), [5], y[::400][:5])
    check_node("Constant", [], value=listed, opset=28, oracle="reference")
