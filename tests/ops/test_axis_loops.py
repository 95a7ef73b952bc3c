"""The vector loops of reductions, scans and searches along any axis, against NumPy."""

import numpy as np
import pytest

import tercel
from support.compare import assert_same
from support.oracle import random
from support.rewriting import make_model

# Long and short rows, and wide and narrow columns.
LINES = [([3, 333], 1), ([300, 5], 1), ([2, 37, 270], 1), ([90, 3], 0)]


def check_all(expected, x, axis, tolerance=0):
    names = [f"y{i}" for i in range(len(expected))]
    nodes = " ".join(f"{name} = {call}" for name, call in zip(names, expected, strict=True))
    model = make_model(nodes, {"x": x}, {"axes": [axis], "axis": axis}, ", ".join(names), opset=26)
    for call, result in zip(
        expected, tercel.Session(model.SerializeToString(), 1).run(None, {"x": x}), strict=True
    ):
        assert_same(result, expected[call], tolerance, tolerance, f"{call} of {x.shape}")


def with_ties(shape, dtype):
    x = random(shape, np.int8, 0, 100).astype(dtype)
    if x.dtype.kind == "f":
        x.flat[[1, 7, 200]] = np.nan
        x.flat[[0, 250]] = np.inf, -np.inf
    return x


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64, np.uint8, np.int8])
def test_extremes(dtype, simd_target):
    for shape, axis in LINES:
        x = with_ties(shape, dtype)
        along = {"axis": axis, "keepdims": True}
        expected = {"ReduceMax(x, axes)": x.max(**along), "ReduceMin(x, axes)": x.min(**along)}
        for name, find in [("ArgMax", np.argmax), ("ArgMin", np.argmin)]:
            expected[f"{name}<axis = {axis}>(x)"] = find(x, **along)
            last = shape[axis] - 1 - find(np.flip(x, axis), **along)
            expected[f"{name}<axis = {axis}, select_last_index = 1>(x)"] = last
        check_all(expected, x, axis)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
def test_sums_and_products(dtype, simd_target):
    for shape, axis in LINES:
        x = (
            random(shape, dtype, 0.9, 1.1) * np.sign(random(shape))
            if np.issubdtype(dtype, np.floating)
            else random(shape, dtype)
        )
        wide = x.astype(np.float64) if x.dtype.kind == "f" else x
        along = {"axis": axis, "keepdims": True}
        backwards = np.flip(np.flip(wide, axis).cumsum(axis), axis)
        expected = {
            "ReduceSum(x, axes)": wide.sum(**along),
            "ReduceL1(x, axes)": np.abs(wide).sum(**along),
            "ReduceProd(x, axes)": wide.prod(**along),
            "CumSum(x, axis)": wide.cumsum(axis),
            "CumSum<reverse = 1, exclusive = 1>(x, axis)": backwards - wide,
            "CumProd(x, axis)": wide.cumprod(axis),
        }
        if x.dtype.kind == "f":
            total = np.exp(wide).sum(**along)
            expected |= {"ReduceMean(x, axes)": wide.mean(**along), "ReduceLogSumExp(x, axes)": np.log(total)}
            expected[f"Softmax<axis = {axis}>(x)"] = np.exp(wide) / total
            expected[f"LogSoftmax<axis = {axis}>(x)"] = wide - np.log(total)
            expected[f"LpNormalization<axis = {axis}>(x)"] = wide / np.linalg.norm(wide, **along)
        tolerance = {np.float32: 1e-5, np.float64: 1e-12}.get(dtype, 0)
        check_all({call: y.astype(dtype) for call, y in expected.items()}, x, axis, tolerance)


def test_parts_that_leave_the_range_of_floats(simd_target):
    x = np.float32([[1e30, 1e-30] * 40, [1e-30] * 80, [0] * 80])
    wide = x.astype(np.float64)
    norms = np.linalg.norm(wide, axis=1, keepdims=True)
    expected = {
        "ReduceProd(x, axes)": wide.prod(1, keepdims=True),
        "LpNormalization(x)": wide / np.where(norms, norms, 1),
    }
    check_all({call: y.astype(np.float32) for call, y in expected.items()}, x, 1, 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8])
@pytest.mark.parametrize("largest", [0, 1])
def test_a_few_of_many(dtype, largest, simd_target):
    for shape, axis, k in [
        ([3, 333], 1, 1),
        ([3, 333], 1, 40),
        ([90, 3], 0, 5),
        ([2, 9, 70], 1, 8),
        ([300, 5], 1, 2),
    ]:
        x = with_ties(shape, dtype)
        keys = np.nan_to_num(x.astype(np.float64), nan=1e9, posinf=1e8, neginf=-1e8)
        order = np.argsort(-keys if largest else keys, axis, stable=True).take(range(k), axis)
        model = make_model(
            f"y, i = TopK<axis = {axis}, largest = {largest}>(x, k)", {"x": x}, {"k": [k]}, "y, i"
        )
        results = tercel.Session(model.SerializeToString(), 1).run(None, {"x": x})
        assert_same(results, [np.take_along_axis(x, order, axis), order], 0, 0)
