"""The kernels for weights in blocks, against NumPy."""

import ml_dtypes
import numpy as np
import pytest

from support.blocks import Blocks
from support.oracle import random
from support.rewriting import steps_of
from tercel import _core


@pytest.fixture(params=_core.integer_targets())
def integer_target(request):
    _core.use_simd_target(request.param)
    yield
    _core.use_simd_target(None)


def in_bytes(x, group):
    """Each group of inputs rounded to 127 steps either way, as accuracy level 4 allows."""
    groups = np.pad(x, [(0, 0), (0, -x.shape[1] % group)]).reshape(len(x), -1, group)
    largest = np.abs(groups).max(axis=2, keepdims=True).clip(1e-30)
    steps = np.rint(groups * (np.float32(127) / largest))
    return (steps * np.float64(largest) / 127).reshape(len(x), -1)[:, : x.shape[1]]


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_each_kernel(integer_target, bits):
    for rows, block, zeros, scale_type in [
        (1, 32, None, ml_dtypes.bfloat16),
        (1, 16, "real", np.float16),
        (19, 64, "packed", np.float32),
        (3, 16, None, np.float16),
    ]:
        weights, x = Blocks(150, 45, bits, block, zeros, scale_type), random([rows, 150])
        x[0, :32], x[0, 32:64], x[0, 64:96] = 1, -1, 0  # The largest sums, and a group without a scale.
        np.testing.assert_allclose(weights.times(x, 0), x @ weights.real, atol=5e-5)
        np.testing.assert_allclose(weights.times(x, 4), in_bytes(x, min(block, 32)) @ weights.real, atol=5e-5)


@pytest.mark.parametrize("level", [0, 4])
def test_many_rows_on_two_threads(level):
    weights, x = Blocks(256, 200), random([150, 256])
    expected = (in_bytes(x, 32) if level else x) @ weights.real
    np.testing.assert_allclose(weights.times(x, level, threads=2), expected, atol=5e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_input_that_is_not_finite_spoils_only_its_row(integer_target, bad):
    x = random([2, 64])
    x[1, 40] = bad
    assert np.isfinite(Blocks(64, 9).times(x, 4)).tolist() == [[True] * 9, [False] * 9]


@pytest.mark.parametrize("rows", [1, 140])
@pytest.mark.parametrize("level", [0, 4])
def test_the_epilogue(rows, level):
    weights, x = Blocks(32, 40), random([rows, 32], np.int64, -126, 127).astype(np.float32)
    x[:, 0] = 127  # Bytes then hold the inputs exactly.
    nodes = f"p = {weights.call('x', level)} b = Add(p, bias) t = Add(b, r) y = Tanh(t)"
    constants = weights.constants | {"bias": random([40])}
    assert steps_of(nodes, {"x": x / 64, "r": random([rows, 40])}, constants) == "BlockMatMul"
