"""Sums of very many float32 terms, against NumPy in float64. One running sum would be off by 1e-3 or more."""

import numpy as np
import pytest

import tercel
from support.oracle import check_node, random
from support.rewriting import make_model

TERMS = 300_000


def tenths(*shape):
    """Equal terms are the worst, since their rounding errors all go one way."""
    return np.full(shape, 0.1, np.float32)


def check_sum(nodes, x, expected, rtol=2e-5, **constants):
    model = make_model(nodes, {"x": x}, constants)
    (y,) = tercel.Session(model.SerializeToString(), threads=1).run(None, {"x": x})
    np.testing.assert_allclose(y, np.broadcast_to(expected, y.shape), rtol=rtol)


def test_gram_matrix():
    x = random([3, 1_000_000], low=0)
    check_sum("t = Transpose(x) y = MatMul(x, t)", x, np.float64(x) @ np.float64(x).T, rtol=2e-6)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("node", ["MatMul(x, w)", "Gemm(x, w)", 'Einsum<equation = "ik,kj->ij">(x, w)'])
def test_products(node, rows):
    check_sum(f"y = {node}", tenths(rows, TERMS), TERMS / 10, w=np.ones([TERMS, 2], np.float32))


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize(("rows", "columns"), [(1, 150), (11, 37)])
@pytest.mark.parametrize("activation", ["Relu", "Tanh"])
def test_the_epilogue_of_a_product_applies_once(rows, columns, activation):
    x, w, b, r = (
        random([rows, 5001]),
        random([5001, columns]) / 40,
        random([columns]),
        random([rows, columns]),
    )
    model = make_model(
        f"p = Gemm(x, w, b) s = Add(p, r) y = {activation}(s)", {"x": x, "r": r}, {"w": w, "b": b}
    )
    (y,) = tercel.Session(model.SerializeToString()).run(None, {"x": x, "r": r})
    sums = np.float64(x) @ w + b + r
    np.testing.assert_allclose(y, np.tanh(sums) if activation == "Tanh" else np.maximum(sums, 0), atol=1e-5)


@pytest.mark.parametrize(
    ("channels", "groups", "kernel"),
    [
        (5, 1, [1100]),
        (1500, 1, [2, 2]),
        (600, 1, [3, 3]),
        (2, 1, [70, 70]),
        (17, 17, [5000]),
        (17, 17, [1700, 3]),
    ],
)
def test_the_blocks_of_a_convolution_cover_each_tap_once(channels, groups, kernel):
    x = random([1, channels, *(size + 4 for size in kernel)])
    weights = random([17, channels // groups, *kernel]) / 50
    pads = [1] * (2 * len(kernel))
    check_node(
        "Conv",
        [x, weights, random([17])],
        constants=[1, 2],
        group=groups,
        pads=pads,
        strides=[2] * len(kernel),
    )


@pytest.mark.parametrize("groups", [1, 2])
def test_long_filters(groups):
    weights = np.ones([2, 2 // groups, TERMS], np.float32)
    check_sum(f"y = Conv<group = {groups}>(x, w)", tenths(1, 2, TERMS + 1), TERMS / 5 / groups, w=weights)


@pytest.mark.parametrize(
    ("nodes", "shape", "expected"),
    [
        ("y = ReduceMean(x)", [20_000_000], 0.1),
        ("y = ReduceMean(x, zero)", [4_000_000, 2], 0.1),
        ("y = AveragePool<kernel_shape = [500, 600], strides = [500, 600]>(x)", [1, 2, 500, 600], 0.1),
        ('y = Resize<mode = "linear", antialias = 1>(x, "", "", ones)', [1, TERMS], 0.1),
    ],
)
def test_means(nodes, shape, expected):
    check_sum(nodes, tenths(*shape), expected, zero=np.int64([0]), ones=np.int64([1, 1]))


@pytest.mark.parametrize("shape", [[TERMS, 2], [8_000_000]])
def test_softmax(shape):
    x = tenths(*shape)
    x[0] = 2
    powers = np.exp(np.float64(x))
    check_sum("y = Softmax<axis = 0>(x)", x, powers / powers.sum(0))


def test_scattered_sums():
    constants = {"start": np.float32([0]), "places": np.zeros(TERMS, np.int64)}
    check_sum(
        'y = ScatterElements<reduction = "add">(start, places, x)', tenths(TERMS), TERMS / 10, **constants
    )
