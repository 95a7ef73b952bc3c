import numpy as np
import pytest

from support.oracle import check_node, random, refused


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
def test_kernels(op, simd_target):
    for length in (1, 3, 8, 17, 64, 77, 9001):
        check_node(op, [random([2, length], low=-20, high=20)], atol=1e-9 if op == "Softmax" else None)
    for inner in (2, 16, 70):
        check_node(op, [random([2, 5, inner], low=-20, high=20)], axis=1)


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("attributes", [{}, {"axis": 0}, {"axis": -2}])
def test_older_opsets_flatten(op, opset, attributes):
    check_node(op, [random([2, 3, 4])], opset=opset, **attributes)


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("axis", [0, 1])
def test_extreme_logits(op, axis, simd_target):
    x = random([6, 19], low=-4, high=4)
    x[0] -= 3e6
    x[1] += 3e6
    x[2, ::2] = -np.inf
    x[3] = -np.inf
    x[4, 11] = np.nan
    x[5, 18] = np.inf
    check_node(op, [x if axis else x.T.copy()], axis=axis)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_types(dtype):
    check_node("Softmax", [random([3, 5], dtype)])


def test_refusals():
    refused("g (float[2] x) => (y) { y = Softmax<axis = 1>(x) }", match="axis 1")
    refused("g (int32[2] x) => (y) { y = Softmax(x) }", match="floats")


@pytest.mark.parametrize("axis", [0, 1])
def test_the_log_probability_of_a_sure_class_keeps_its_digits(axis, simd_target):
    x = np.where(np.eye(37, dtype=bool), np.float32(5), random([37, 37], low=-30, high=-15))
    (y,) = check_node("LogSoftmax", [x], axis=axis)
    others = np.exp(np.float64(x) - 5).sum(axis, where=x != 5)
    np.testing.assert_allclose(np.diag(y), -np.log1p(others), rtol=1e-5)
