"""The operators that gather, scatter, select and sort."""

import numpy as np
import pytest

from support.moving import INT64_MAX, INT64_MIN, TYPES, constants, expect_node, ints, sample
from support.oracle import check_node, random, refused

REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type(dtype):
    x = sample([4, 3], dtype)
    indices = random([4, 2], np.int32, -3, 3)
    expect_node("Gather", [x, indices], x[indices])
    expect_node("Gather", [x, indices], x[:, indices], axis=1)
    expect_node("GatherElements", [x, indices], np.take_along_axis(x, indices, 1), axis=-1)
    expect_node("GatherND", [x, indices.astype(np.int64)], x[indices[:, 0], indices[:, 1]])
    expect_node("ScatterND", [x, ints(-1, 0)[:, None], x[1:3]], x[[2, 1, 2, 1]])
    expect_node("Compress", [x, np.array([False, True])], x[:, 1:2], axis=-1)
    expect_node("ReverseSequence", [x[:, :1], ints(3)], x[[2, 1, 0, 3], :1])
    expect_node("NonZero", [x], np.array(np.nonzero(x)))
    zero = np.array("", object) if dtype is object else np.zeros([], dtype)
    expect_node("Trilu", [x], np.where(np.tri(4, 3, -1, bool), zero, x))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [[], [0], [2, 2, 3]])
def test_gather(shape, axis):
    check_node("Gather", [random([3, 4, 5]), random(shape, np.int64, -3, 3)], axis=axis)


def test_a_large_gather_is_shared_among_threads():
    x, indices = random([3, 50, 96]), random([301], np.int64, -50, 50)
    expect_node("Gather", [x, indices], x[:, indices], axis=1, threads=2)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_element_indices_may_cover_part_of_the_data(axis):
    x, indices = random([3, 4, 5]), random([2, 3, 4], np.int64, -3, 3)
    check_node("GatherElements", [x, indices], axis=axis)
    check_node("ScatterElements", [x, indices, random([2, 3, 4])], axis=axis)
    check_node("Scatter", [x, indices % 3, random([2, 3, 4])], axis=axis, opset=9)


@pytest.mark.parametrize(("shape", "batch_dims"), [([2], 0), ([0, 1], 0), ([3, 2, 2], 1), ([3, 4, 1], 2)])
def test_gather_nd(shape, batch_dims):
    check_node("GatherND", [random([3, 4, 5]), random(shape, np.int64, -3, 3)], batch_dims=batch_dims)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.int64, np.uint64, bool, np.complex128])
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_scatter_reductions(reduction, dtype):
    bounds = np.iinfo(dtype) if np.issubdtype(dtype, np.integer) else None
    x, updates = (random([4, 2], dtype, bounds and bounds.min, bounds and bounds.max) for _ in range(2))
    if dtype is np.complex128:
        if reduction in ("max", "min"):
            model = f'y = ScatterND<reduction = "{reduction}">(x, i, x)'
            return refused(f"g (complex128[1] x, int64[1, 1] i) => (y) {{ {model} }}", match="no meaning")
        x, updates = np.round(x * 9), np.round(updates * 9)
    if dtype is np.float32:
        x[1, 0] = updates[1, 1] = np.nan
    rows = ints(1, -1, 1, 0)
    expected = x.copy()
    with np.errstate(all="ignore"):
        REDUCTIONS[reduction].at(expected, rows, updates)
    expect_node("ScatterND", [x, rows[:, None], updates], expected, reduction=reduction)
    return expect_node(
        "ScatterElements", [x, np.stack([rows, rows], 1), updates], expected, reduction=reduction
    )


@pytest.mark.parametrize(
    ("mode", "starts"), [("linear", None), ("linear", ints(2, 0)), ("circular", ints(4, 13))]
)
def test_tensor_scatter(mode, starts):
    inputs = [random([2, 3, 5, 2]), random([2, 3, 3, 2])] + ([] if starts is None else [starts])
    check_node("TensorScatter", inputs, mode=mode, opset=24, oracle="reference")


@pytest.mark.parametrize("k", [0, 1, -2, 4, -3, INT64_MAX, INT64_MIN])
def test_trilu(k):
    x, near = random([2, 3, 4]), max(min(k, 9), -9)
    expect_node("Trilu", [x, np.int64(k)], np.triu(x, near))
    expect_node("Trilu", [x, np.int64(k)], np.tril(x, near), upper=0)


@pytest.mark.parametrize("time_axis", [0, 1])
def test_reverse_sequence(time_axis):
    x = random([4, 3, 2]).swapaxes(0, time_axis).copy()
    check_node("ReverseSequence", [x, ints(4, 1, 2)], time_axis=time_axis, batch_axis=1 - time_axis)


@pytest.mark.parametrize("condition", [[], [False], [True, False, True], [False] * 5 + [True, False]])
def test_compress(condition):
    x = random([2, 3])
    expect_node("Compress", [x, np.array(condition, bool)], np.compress(condition, x))


def test_non_zero():
    expect_node("NonZero", [np.float32([0, -0.0, np.nan, 1e-40, 0.5])], ints(2, 3, 4)[None])
    expect_node("NonZero", [random([2, 0])], np.zeros([2, 0], np.int64))
    expect_node("NonZero", [np.float32(3)], np.zeros([0, 1], np.int64))


@pytest.mark.parametrize("ordered", [0, 1])
@pytest.mark.parametrize("axis", [{}, {"axis": 0}, {"axis": -2}])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_unique(dtype, axis, ordered):
    check_node("Unique", [random([2, 9, 1], np.int8, -1, 1).astype(dtype)], 4, sorted=ordered, **axis)


@pytest.mark.parametrize(
    "x",
    [
        np.float16([np.nan, 0, -np.inf, np.nan, -1, -0.0]),
        np.uint64([2**64 - 1, 1, 2**64 - 2, 1]),
        np.complex64([1 + 2j, 1 - 2j, 1 + 2j, -3]),
        np.array(["b", "é", "", "b", "ab"], object),
        np.float32([]),
    ],
)
def test_unique_orders_like_numpy(x):
    expect_node("Unique", [x], list(np.unique(x, True, True, True)))


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("k", [0, 2, 25, 40])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.uint8])
def test_top_k_gives_ties_to_the_lower_index(dtype, k, largest):
    x = random([20, 40, 5], np.int64).astype(dtype)
    indices = np.argsort(x.astype(float) * (-1 if largest else 1), 1, kind="stable")[:, :k]
    expect_node(
        "TopK", [x, ints(k)], [np.take_along_axis(x, indices, 1), indices], axis=1, largest=largest, threads=2
    )


def test_top_k_special_values():
    x = np.float32([1, np.nan, -0.0, np.inf, 0])
    expect_node("TopK", [x], [x[[1, 3, 0, 2]], ints(1, 3, 0, 2)], k=4, opset=9)
    expect_node("TopK", [ints(INT64_MAX - 1, INT64_MAX, INT64_MIN), ints(1)], [ints(INT64_MAX), ints(1)])


@pytest.mark.parametrize(
    ("body", "match"),
    [
        (constants(i=2) + "y = Gather(x, i)", "index 2 is out of range for an axis of size 2"),
        (constants(i=INT64_MIN) + "s = Shape(x) y = Gather(s, i)", "out of range"),
        ("y = Gather(x, x)", "must be int64 or int32"),
        ("i = Constant<value = int64[1, 1] {-3}>() y = GatherElements(x, i)", "index -3"),
        ("i = Constant<value = int64[1, 4] {0, 0, 0, 0}>() y = GatherElements(x, i)", "exceeds"),
        ("i = Constant<value = int64[1, 1] {0}>() y = ScatterElements(x, i, x)", "the updates"),
        (constants(i=[0, 3]) + "y = GatherND(x, i)", "index 3"),
        (constants(i=[0, 0, 0]) + "y = GatherND(x, i)", "3 coordinates"),
        ("i = Constant<value = int64[1, 1] {0}>() y = GatherND<batch_dims = 1>(x, i)", "must agree"),
        ("i = Constant<value = int64[2, 1] {0, 2}>() y = ScatterND(x, i, x)", "index 2"),
        (constants(i=[0, 1]) + "y = TensorScatter<axis = 1>(x, x, i)", "does not fit"),
        ("y = TensorScatter(x, x)", "batch axis"),
        (constants(n=[1, 3, 1]) + "y = ReverseSequence(x, n)", "length 3"),
        ("c = Constant<value = bool[3] {0, 0, 1}>() y = Compress<axis = 0>(x, c)", "selects position 2"),
        (constants(k=[4]) + "y, i = TopK(x, k)", "K is 4"),
    ],
)
def test_refusals(body, match):
    refused(f"g (float[2, 3] x) => (y) {{ {body} }}", {"x": random([2, 3])}, match=match, opset=24)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, np.int64, np.uint64])
def test_scatter_means(dtype):
    bounds = (np.iinfo(dtype).min, np.iinfo(dtype).max) if np.issubdtype(dtype, np.integer) else ()
    x, updates = random([4, 3], dtype, *bounds), random([7, 3], dtype, *bounds)
    mean = {"reduction": "mean", "opset": 29, "oracle": "reference"}
    check_node("ScatterND", [x, np.int32([[0], [3], [0], [-1], [0], [1], [0]]), updates], **mean)
    check_node("ScatterElements", [x, random([7, 3], np.int64, -2, 2), updates], **mean)
