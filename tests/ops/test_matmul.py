import numpy as np
import pytest

from support.oracle import check_node, random, refused
from support.rewriting import check_two_threads

SHAPES = [
    ([5], [5]),
    ([5], [5, 3]),
    ([4, 5], [5]),
    ([5], [2, 5, 3]),
    ([2, 3, 4, 5], [5]),
    ([2, 3, 4, 5], [5, 6]),
    ([4, 5], [2, 3, 5, 6]),
    ([2, 4, 5], [1, 1, 5, 6]),
    ([2, 1, 4, 5], [3, 5, 6]),
    ([7, 1, 5], [7, 5, 1]),
    ([0, 5], [5, 3]),
    ([4, 5], [5, 0]),
    ([4, 0], [0, 3]),
    ([0], [0]),
    ([0, 4, 5], [5, 3]),
    ([1, 4, 5], [0, 5, 3]),
]


@pytest.mark.parametrize(("a", "b"), SHAPES)
@pytest.mark.parametrize("constants", [[], [0], [1]])
def test_shapes(a, b, constants):
    check_node("MatMul", [random(a), random(b)], constants=constants, oracle="reference")


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("columns", [1, 3, 4, 7, 8, 9, 16, 17, 25, 33, 57, 64, 65, 113, 129, 263])
def test_sizes_around_the_tile(columns):
    for rows, depth in [
        (1, 1),
        (1, 37),
        (2, 3),
        (5, 2),
        (6, 8),
        (7, 9),
        (9, 5),
        (13, 33),
        (49, 3),
        (257, 70),
    ]:
        inputs = [random([rows, depth]), random([depth, columns])]
        check_node("MatMul", inputs, oracle="reference")
        check_node("Gemm", [*inputs, random([columns])], constants=[1, 2], oracle="reference")


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64, np.float16, np.float64])
def test_types(dtype):
    check_node("MatMul", [random([2, 3, 4], dtype), random([4, 5], dtype)], constants=[1], oracle="reference")


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
def test_integers_are_exact_and_wrap(dtype):
    limits = np.iinfo(dtype)
    a, b = (random(shape, dtype, limits.min, limits.max) for shape in ([3, 4], [4, 2]))
    check_node("MatMul", [a, b], oracle="reference")


@pytest.mark.parametrize("bias", [None, [], [1], [4], [1, 1], [1, 4], [4, 1], [4, 4]])
@pytest.mark.parametrize("constants", [[], [1], [2], [1, 2]])
def test_gemm_with_each_shape_of_bias(bias, constants):
    # The result is square, so that a bias along the wrong axis would fit too.
    inputs = [random([4, 3]), random([3, 4]), None if bias is None else random(bias)]
    check_node("Gemm", inputs, constants=constants)
    check_node("Gemm", inputs, constants=constants, alpha=0.5, beta=-2.0)


@pytest.mark.parametrize("trans_a", [0, 1])
@pytest.mark.parametrize("trans_b", [0, 1])
@pytest.mark.parametrize("constants", [[], [1, 2]])
def test_gemm_transposes(trans_a, trans_b, constants):
    inputs = [random([5, 3] if trans_a else [3, 5]), random([19, 5] if trans_b else [5, 19]), random([19])]
    check_node("Gemm", inputs, constants=constants, transA=trans_a, transB=trans_b)


def test_gemm_ignores_the_bias_when_beta_is_zero():
    check_node("Gemm", [random([2, 3]), random([3, 2]), np.full([2], np.nan, np.float32)], beta=0.0)


def test_gemm_of_no_depth_is_the_bias():
    check_node("Gemm", [random([2, 0]), random([0, 3]), random([3])], constants=[1, 2], oracle="reference")


def test_gemm_of_integers():
    inputs = [random(shape, np.int32) for shape in ([2, 3], [3, 4], [4])]
    check_node("Gemm", inputs, alpha=2.0, beta=-3.0, oracle="reference")


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([1, 700], [700, 1001]),
        ([7, 300], [300, 333]),
        ([1001, 65], [65, 21]),
        ([3, 70, 90], [3, 90, 110]),
        ([2, 5, 50, 40], [5, 40, 51]),
    ],
)
def test_two_threads(a, b):
    check_two_threads("y = MatMul(a, b)", {"a": random(a), "b": random(b)}, {})
    check_two_threads("y = MatMul(a, b)", {"a": random(a)}, {"b": random(b)})


@pytest.mark.parametrize(
    ("inputs", "node", "match"),
    [
        ("float[2, 3] a, float[4, 5] b", "MatMul(a, b)", "3 columns meet 4 rows"),
        ("float a, float[4, 5] b", "MatMul(a, b)", "scalar"),
        ("float[2, 2, 3] a, float[3, 3, 5] b", "MatMul(a, b)", "broadcast"),
        ("float[2, 3] a, double[3, 5] b", "MatMul(a, b)", "double"),
        ("float[1, 2, 3] a, float[3, 5] b", "Gemm(a, b)", "rank|axes"),
        ("float[1, 3] a, float[3, 5] b, float[2, 5] c", "Gemm(a, b, c)", "the bias"),
    ],
)
def test_refusals(inputs, node, match):
    refused(f"g ({inputs}) => (y) {{ y = {node} }}", match=match)


def test_refusals_in_the_run():
    model = (
        "g (float[M, K] a) => (y) <float[2, 1] b = {1, 2}, float[3, 1] c = {1, 2, 3}> { y = Gemm(a, b, c) }"
    )
    refused(model, {"a": random([3, 4])}, match="4 columns meet 2 rows")
    refused(model, {"a": random([1, 2])}, match=r"\[3, 1\]")


@pytest.mark.parametrize("trans_a", [0, 1])
@pytest.mark.parametrize("constants", [(), (1, 2)])
@pytest.mark.parametrize(("a", "bias"), [([4], [3]), ([4, 4], [4, 1]), ([2, 5, 4, 4], [5, 1, 3])])
def test_gemm_of_any_rank(a, bias, trans_a, constants):
    inputs = [random(a), random([3, 4]), random(bias)]
    check_node(
        "Gemm", inputs, constants=constants, transA=trans_a, transB=1, beta=0.5, opset=29, oracle="reference"
    )


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("constants", [(), (1,), (1, 3)])
def test_grouped_matmul(transposed, constants):
    weights = random([5, 37, 19] if transposed else [5, 19, 37])
    inputs = [random([23, 19]), weights, random([23, 2], np.int32, 0, 4), random([5, 37])]
    check_node("GroupedMatMul", inputs, constants=constants, transB=transposed, opset=29, oracle="reference")


@pytest.mark.parametrize("index", [-1, 2])
def test_grouped_matmul_checks_its_indices(index):
    model = (
        "g (float[1, 1] x, int64[1, 1] i) => (y) <float[2, 1, 1] w = {1, 2}> { y = GroupedMatMul(x, w, i) }"
    )
    refused(
        model, {"x": random([1, 1]), "i": np.int64([[index]])}, match="out of range for 2 groups", opset=29
    )
