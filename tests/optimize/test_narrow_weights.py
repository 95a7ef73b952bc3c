"""Products of floats whose many weights stay 8-bit or 16-bit in the session."""

import ml_dtypes
import numpy as np
import pytest

import tercel
from support.compare import assert_same
from support.oracle import random, run_oracle
from support.quantized_graphs import any_bytes
from support.rewriting import make_model

TYPES = [np.float16, ml_dtypes.bfloat16, np.int8, np.uint8]


def stored(shape, dtype, axis):
    """The node that defines w, its constants, and w itself."""
    if np.dtype(dtype).kind not in "iu":
        halves = (random(shape) ** 3).astype(dtype)
        return "w = Cast <to = 1> (h) ", {"h": halves}, halves.astype(np.float32)
    h, s, z = any_bytes(shape, dtype), random([shape[axis]]) / 100, any_bytes([shape[axis]], dtype)
    along = [-1 if i == axis else 1 for i in range(len(shape))]
    real = (h.astype(np.float32) - z.reshape(along)) * s.reshape(along)
    return f"w = DequantizeLinear <axis = {axis}> (h, s, z) ", {"h": h, "s": s, "z": z}, real


def check(nodes, feeds, shape, dtype, axis, constants=None):
    widening, narrow, real = stored(shape, dtype, axis)
    constants = constants or {}
    expected = run_oracle(make_model(nodes, feeds, constants | {"w": real}), feeds)
    binary = make_model(widening + nodes, feeds, constants | narrow).SerializeToString()
    results = tercel.Session(binary, 2).run(None, feeds)
    assert_same(results, expected, rtol=0, atol=2e-5 * np.abs(expected[0]).max())


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("rows", [1, 21])
def test_matrix(rows, dtype):
    feeds = {"x": random([rows, 1100]), "r": random([rows, 233])}
    nodes = "p = MatMul(x, w)  t = Add(p, b)  u = Add(t, r)  y = Relu(u)"
    check(nodes, feeds, [1100, 233], dtype, 1, {"b": random([233])})


@pytest.mark.parametrize("dtype", [np.float16, np.uint8])
@pytest.mark.parametrize(
    ("node", "x", "w", "axis"),
    [
        ("Gemm <transB = 1>", [3, 700], [100, 700], 0),
        ("Conv <strides = [2, 2], pads = [1, 1, 1, 1]>", [1, 76, 5, 5], [100, 76, 3, 3], 0),
        ("Conv <pads = [1, 1, 1, 1]>", [1, 108, 16, 16], [100, 108, 3, 3], 0),
        ("Conv <group = 2>", [1, 300, 9], [100, 150, 5], 0),
        ("ConvTranspose <strides = [3]>", [1, 330, 4], [330, 100, 2], 1),
    ],
)
def test_a_batch_normalization_scales_the_columns(node, x, w, axis, dtype):
    constants = {name: random([100], low=0.5, high=2) for name in ("gain", "shift", "mean", "variance")}
    nodes = f"p = {node} (x, w)  y = BatchNormalization(p, gain, shift, mean, variance)"
    check(nodes, {"x": random(x)}, w, dtype, axis, constants)
