import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tercel
from support.oracle import check, check_node, random, refused, with_header
from support.rewriting import check_two_threads

WINDOWS = [
    ([11], {"kernel_shape": [3], "strides": [2], "pads": [1, 2]}),
    ([7, 8], {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}),
    ([7, 8], {"kernel_shape": [2, 3], "strides": [2, 2], "pads": [1, 0, 1, 0], "ceil_mode": 1}),
    ([9, 8], {"kernel_shape": [3, 2], "dilations": [2, 3], "pads": [2, 1, 0, 1]}),
    ([6, 7], {"kernel_shape": [3, 4], "strides": [2, 1], "auto_pad": "SAME_LOWER"}),
    ([6, 7], {"kernel_shape": [3, 4], "strides": [2, 1], "auto_pad": "SAME_UPPER"}),
    ([4, 5, 6], {"kernel_shape": [2, 3, 2], "strides": [1, 2, 3], "pads": [1, 0, 0, 0, 1, 1]}),
]
POOLS = [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]


def results_of(text, **feeds):
    """The first output on the plain path and on the optimised one."""
    model = with_header(text).encode()
    return [tercel.Session(model, optimize=optimize).run(None, feeds)[0] for optimize in (False, True)]


@pytest.mark.parametrize(("op", "extra"), [*POOLS, ("LpPool", {"p": 3})])
@pytest.mark.parametrize(("sizes", "window"), WINDOWS)
def test_windows(op, extra, sizes, window):
    check_node(op, [random([2, 19, *sizes])], **window, **extra)


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize(("sizes", "window"), WINDOWS)
def test_indices_name_the_first_maximum(sizes, window, order):
    check_node("MaxPool", [random([2, 3, *sizes], np.int8)], 2, storage_order=order, **window)


@pytest.mark.parametrize("channels", [1, 8, 37, 64, 83])
def test_channel_counts(simd_target, channels):
    x = random([2, channels, 5, 4], low=-2, high=-1)
    for op in ("MaxPool", "AveragePool"):
        check_node(op, [x], **WINDOWS[1][1])
        check_node(op, [x], kernel_shape=[2, 2], pads=[1, 1, 0, 1])
        check_node(op, [x], kernel_shape=[1, 2], strides=[1, 2])
        check_node(f"Global{op}", [x])


@pytest.mark.parametrize("sizes", [[1], [7, 7], [4, 4, 4], [130, 131]])
def test_global_pools(simd_target, sizes):
    x = random([2, 3, *sizes], low=-2, high=-1)
    check_node("GlobalMaxPool", [x])
    check_node("GlobalAveragePool", [x])


def test_global_lp_pool():
    check_node("GlobalLpPool", [random([2, 3, 4, 5])], p=3)


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.uint8])
def test_other_types(dtype):
    check_node("MaxPool", [random([1, 2, 5, 5], dtype)], kernel_shape=[2, 2])


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_opset_7_and_an_empty_batch(op):
    check_node(op, [random([1, 2, 5])], opset=7, kernel_shape=[2])
    check_node(op, [random([0, 2, 5])], kernel_shape=[2])


def test_nan_wins_wherever_it_is(simd_target):
    x = random([1, 75, 75])
    x[0, range(74), range(74)] = np.nan
    x[0, 74] = -np.inf
    for node, expected in [
        ("MaxPool<kernel_shape = [3]>", sliding_window_view(x, 3, axis=2).max(axis=3)),
        ("GlobalMaxPool", x.max(axis=2, keepdims=True)),
    ]:
        for y in results_of(f"g (float[1, 75, 75] x) => (float[N, C, W] y) {{ y = {node}(x) }}", x=x):
            np.testing.assert_array_equal(y, expected)


def test_four_spatial_axes():
    x = random([1, 2, 3, 3, 3, 3])
    expected = sliding_window_view(x, (2, 2, 2, 2), axis=(2, 3, 4, 5)).mean(axis=(6, 7, 8, 9))
    text = "g (float[] x) => (float[] y) { y = AveragePool<kernel_shape = [2, 2, 2, 2]>(x) }"
    for y in results_of(text, x=x):
        np.testing.assert_allclose(y, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("MaxPool<kernel_shape = [1], pads = [1, 0]>", [-np.inf, 1, 2, 3]),
        ("AveragePool<kernel_shape = [1], pads = [0, 1], count_include_pad = 1>", [1, 2, 3, 0]),
        ('MaxPool<kernel_shape = [2], strides = [2], auto_pad = "VALID", ceil_mode = 1>', [2]),
    ],
)
def test_edges(node, expected):
    x = np.float32([[[1, 2, 3]]])
    for y in results_of(f"g (float[1, 1, 3] x) => (float[1, 1, W] y) {{ y = {node}(x) }}", x=x):
        np.testing.assert_array_equal(y, [[expected]])


def test_unpool_inverts_pool():
    text = """g (float[2, 3, 6, 4] x) => (float[2, 3, 6, 4] y) {
        m, i = MaxPool<kernel_shape = [2, 2], strides = [2, 2], pads = [1, 0, 1, 0]>(x)
        y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2], pads = [1, 0, 1, 0]>(m, i)
    }"""
    check(text, {"x": random([2, 3, 6, 4])})


@pytest.mark.parametrize("index", [-1, 4])
def test_unpool_checks_its_indices(index):
    text = """g (float[1, 1, 2] x, int64[1, 1, 2] i) => (float[1, 1, 4] y) {
        y = MaxUnpool<kernel_shape = [2], strides = [2]>(x, i)
    }"""
    refused(text, {"x": random([1, 1, 2]), "i": np.int64([[[0, index]]])}, match=f"index {index} is out")


@pytest.mark.parametrize(
    ("node", "match"),
    [
        ("MaxPool", "'kernel_shape' is required"),
        ("MaxPool<kernel_shape = [2, 2]>", "needs an input of rank 4"),
        ("AveragePool<kernel_shape = [6]>", "spans 6"),
        ("AveragePool<kernel_shape = [2], strides = [0]>", "'strides'"),
        ("LpPool<kernel_shape = [2], p = 0>", "'p' must be positive"),
    ],
)
def test_refusals(node, match):
    refused(f"g (float[1, 2, 5] x) => (float[] y) {{ y = {node}(x) }}", match=match)


def test_a_long_pool_goes_in_parts_of_rows():
    x = np.cumsum(random([2, 1, 3, 6200]), axis=-1)
    check_two_threads("y = MaxPool<kernel_shape = [2, 2048], pads = [0, 40, 0, 9]>(x)", {"x": x}, {})


@pytest.mark.parametrize("oracle", ["reference", "onnxruntime"])
def test_unpool_counts_its_indices_in_the_output_shape(oracle):
    inputs = [np.float32([[[1], [2]]]), np.int64([[[1], [3]]]), np.int64([1, 2, 3])]
    (y,) = check_node("MaxUnpool", inputs, kernel_shape=[2], strides=[2], oracle=oracle)
    assert y.tolist() == [[[0, 1, 0], [2, 0, 0]]]
