"""The kernels for what the channels-last steps and the float32 GEMM leave, against ONNX Runtime."""

import numpy as np
import pytest

import tercel
from support.compare import assert_same
from support.oracle import random, run_oracle
from support.rewriting import make_model


def check(nodes, feeds, constants=None, outputs="y", oracle="onnxruntime", tolerance=2e-5, **options):
    model = make_model(nodes, feeds, constants or {}, outputs, **options)
    expected = run_oracle(model, feeds, oracle)
    for threads in (1, 2):
        results = tercel.Session(model.SerializeToString(), threads).run(None, feeds)
        assert_same(results, expected, tolerance, tolerance, nodes)


def test_convolutions_as_onnx_lays_them_out(simd_target):
    for call, x, w in [
        ("Conv<pads = [1, 0, 2, 1, 1, 0]>", [2, 3, 5, 11, 13], [7, 3, 3, 2, 3]),
        (
            "Conv<strides = [2, 3, 2], dilations = [1, 2, 2], group = 2, pads = [1, 2, 0, 0, 1, 3]>",
            [1, 4, 7, 14, 9],
            [14, 2, 3, 3, 2],
        ),
        ("Conv<group = 7, strides = [5]>", [2, 7, 3000], [7, 1, 3]),
        ("Conv<group = 2>", [2, 2, 29, 31], [4, 1, 2, 3]),
        ("Conv", [1, 530, 4, 9], [7, 530, 3, 3]),
        (
            "ConvTranspose<strides = [2, 3], group = 7, pads = [1, 2, 0, 1], output_padding = [1, 2]>",
            [2, 7, 20, 33],
            [7, 1, 4, 2],
        ),
        (
            "ConvTranspose<strides = [2, 1, 2], dilations = [2, 2, 3], group = 2>",
            [1, 4, 3, 5, 6],
            [4, 7, 2, 3, 3],
        ),
    ]:
        filters = w[1] * int(call.partition("group = ")[2][0]) if "Transpose" in call else w[0]
        check(
            f"y = {call}(x, w, b)",
            {"x": random(x), "w": random(w) / np.float32(w[1] ** 0.5), "b": random([filters])},
        )


@pytest.mark.parametrize("filters", [1, 3, 6])
def test_products_with_a_few_columns(filters, simd_target):
    weights = {
        "w": random([filters, 37, 3, 3]) / 8,
        "b": random([filters]),
        "m": random([130, filters]) / 8,
        "t": random([37, filters, 4, 2]) / 8,
    }
    feeds = {"x": random([2, 37, 9, 11]), "r": random([2, filters, 9, 11]), "a": random([7, 130])}
    nodes = """c = Conv<pads = [1, 1, 1, 1]>(x, w, b)  s = Add(c, r)  y = Relu(s)
        p = MatMul(a, m)  z = Tanh(p)  u = ConvTranspose<strides = [2, 2]>(x, t, b)  v = Sigmoid(u)"""
    check(nodes, feeds, weights, "y, z, v")


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
def test_products_in_place(dtype, simd_target):
    shapes = [
        ([1, 70], [70, 1100]),
        ([9, 4500], [4500]),
        ([2, 11, 300], [2, 300, 37]),
        ([5], [5]),
        ([2, 9], [9, 3]),
    ]
    feeds = {
        f"{side}{i}": random(shape, dtype)
        for i, pair in enumerate(shapes)
        for side, shape in zip("ab", pair, strict=True)
    }
    nodes = " ".join(f"y{i} = MatMul(a{i}, b{i})" for i in range(len(shapes)))
    check(
        nodes,
        feeds,
        outputs=", ".join(f"y{i}" for i in range(len(shapes))),
        tolerance=1e-4 if dtype == np.float32 else 1e-11,
    )


def test_products_of_doubles_and_distances(simd_target):
    feeds = {
        "a": random([2, 41], np.float64),
        "b": random([70, 41], np.float64),
        "c": random([70], np.float64),
    }
    nodes = """y = Gemm<transB = 1, alpha = 0.5, beta = 2.0>(a, b, c)  z = Gemm<transA = 1>(b, b)
        u = com.microsoft.CDist<metric = "sqeuclidean">(a, b)  v = Einsum<equation = "ij,kj->ki">(b, a)"""
    for rows in (2, 19):
        check(nodes, feeds | {"a": random([rows, 41], np.float64)}, outputs="y, z, u, v", tolerance=1e-11)


def test_pools_axis_by_axis(simd_target):
    window = "kernel_shape = [2, 3, 3], strides = [2, 1, 2], pads = [0, 1, 1, 1, 1, 0]"
    flat = "kernel_shape = [3, 3], pads = [1, 1, 1, 1]"
    nodes = f"""a = MaxPool<{window}>(x)  b = AveragePool<{window}>(x)
        c = AveragePool<{window}, count_include_pad = 1>(x)
        d = LpPool<{window}>(x)  e = LpPool<{window}, p = 1>(x)
        f = MaxPool<{flat}>(grey)  g = AveragePool<{flat}>(grey)"""
    check(
        nodes, {"x": random([2, 3, 5, 7, 19]), "grey": random([1, 1, 5, 41])}, outputs="a, b, c, d, e, f, g"
    )


@pytest.mark.parametrize(
    "options", ["", "pads = [4, 8],", "pads = [4, 3],", "output_shape = [40],", 'auto_pad = "SAME_UPPER",']
)
def test_phases_of_a_few_filters_join_where_they_line_up(options):
    weights = {"w": random([5, 3, 12]), "b": random([3])}
    check(f"y = ConvTranspose<{options} strides = [4]>(x, w, b)", {"x": random([2, 5, 9])}, weights)


def test_many_tiny_groups(simd_target):
    check(
        "c = Conv<group = 6, pads = [1, 1, 1, 1]>(x, w)  y = Relu(c)",
        {"x": random([2, 6, 9, 11])},
        {"w": random([12, 1, 3, 3])},
    )


def test_a_long_depthwise_filter(simd_target):
    check(
        "y = Conv<group = 20, pads = [15, 15]>(x, w)", {"x": random([1, 20, 700])}, {"w": random([20, 1, 31])}
    )


def test_lstm_options_together(simd_target):
    feeds = {"x": random([5, 2, 7]), "w": random([2, 4 * 37, 7])}
    constants = {"r": random([2, 4 * 37, 37]) / 4, "p": random([2, 3 * 37])}
    layer = 'LSTM<hidden_size = 37, direction = "bidirectional"'
    nodes = f"y = {layer}>(x, w, r, , , , , p)  z = {layer}, input_forget = 1>(x, w, r)"
    check(nodes, feeds, constants, "y, z")
    check(nodes, feeds | {"x": feeds["x"][:, :1].copy()}, constants, "y, z")


def test_narrow_transposes(simd_target):
    feeds = {"a": random([3, 70, 3], np.uint8, 0, 256), "b": random([19, 1, 30], np.int16, -999, 999)}
    check("y = Transpose<perm = [2, 0, 1]>(a)  z = Transpose(b)", feeds, outputs="y, z", tolerance=0)
