"""Each rewrite for the CPU's kernels fires where it should, and its near misses keep their answers."""

import numpy as np
import pytest

from support.oracle import random
from support.rewriting import steps_of


def between_convolutions(nodes, constants=None, rank=4, **options):
    """`nodes` make `t` from `c`. All axes have one size, so that a wrong axis would fit too."""
    weights = {"w": random([4, 4] + [1] * (rank - 2))} | (constants or {})
    feeds = {"x": random([4] * rank), "z": random([4] * rank)}
    return steps_of(f"c = Conv(x, w) {nodes} y = Conv(t, w)", feeds, weights, **options).split()


@pytest.mark.parametrize("rank", [3, 4])
@pytest.mark.parametrize(
    "nodes",
    [
        "t = Softplus(c)",
        "t = Sub(row, c)",
        "t = PRelu(c, row)",
        "t = Max(c, row, c)",
        "g = GlobalAveragePool(c) t = Mul(g, c)",
        "t = GlobalMaxPool(c)",
        "t = Concat<axis = -1>(c, c)",
        "a, b = Split<axis = 1, num_outputs = 2>(c) t = Concat<axis = 1>(b, a)",
        "a, t = Split<num_outputs = 2>(c)",
        "t = ReduceMax(c, last)",
        "m = ReduceMean(c, channels) t = Sub(c, m)",
        't = Pad(c, margins, "", last)',
        "t = Slice(c, channels, last, last)",
        't = Resize<axes = [2], mode = "linear">(c, "", twice)',
    ],
)
def test_the_layout_holds_from_one_convolution_to_the_next(rank, nodes):
    constants = {"row": random([4]), "last": [-1], "channels": [1], "margins": [1, 2], "twice": [2.0]}
    assert between_convolutions(nodes, constants, rank).count("Transpose") == 2
    between_convolutions(nodes, constants, rank, outputs="c, t, y")
    between_convolutions(nodes, constants, rank, shapes={"x": None})


def test_pads_and_scales_that_list_no_axes_follow_the_layout():
    constants = {"pads": [0, 0, 1, 2, 0, 0, 0, 3], "scales": [1.0, 1.0, 2.0, 3.0]}
    for nodes in ['t = Pad<mode = "edge">(c, pads)', 't = Resize(c, "", scales)']:
        assert between_convolutions(nodes, constants).count("Transpose") == 2
    between_convolutions("t = Slice(c, starts, ends)", {"starts": [1, 0, 2], "ends": [3, 4, 4]})


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
def test_pooling_goes_channels_last(pool):
    steps = between_convolutions(f"t = {pool}<kernel_shape = [2, 3], pads = [1, 0, 0, 1]>(c)")
    assert steps[1:-1] == ["ChannelsLastConv", f"ChannelsLast{pool}", "ChannelsLastConv"]


def test_max_pool_with_indices_stays():
    assert "MaxPool" in between_convolutions("t, i = MaxPool<kernel_shape = [2, 2]>(c)", outputs="y, i")


@pytest.mark.parametrize("rank", [3, 4])
@pytest.mark.parametrize(
    "nodes",
    [
        "t = Sub(c, z)",
        "t = Concat<axis = 0>(z, c)",
        "u = Transpose(z) t = Mul(u, c)",
        "t = Softmax<axis = 1>(c)",
        "u = Mul(c, wide) t = ReduceSum<keepdims = 0>(u, first)",
    ],
)
def test_meeting_values_that_are_channels_first(rank, nodes):
    between_convolutions(nodes, {"wide": random([2] + [1] * rank), "first": [0]}, rank)


@pytest.mark.parametrize("node", ["Add(a, b)", "Concat<axis = 1>(a, b)"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([0, 2, 1], [0, 1, 2]),
        ([0, 2, 1], [0, 2, 1]),
        ([0, 3, 1, 2], [0, 2, 3, 1]),
        ([0, 3, 1, 2], [0, 1, 2, 3]),
    ],
)
def test_the_models_own_transposes_do_not_sink_back_and_forth(node, first, second):
    feeds = {name: random([3] * len(first)) for name in "xz"}
    steps_of(f"a = Transpose<perm = {first}>(x) b = Transpose<perm = {second}>(z) y = {node}", feeds)


@pytest.mark.parametrize("keepdims", [0, 1])
@pytest.mark.parametrize("axes", [[0], [1], [2], [-1], [2, 3], [3, 1], [0, 2], [0, 2, 3], [0, 1, 2, 3]])
def test_reductions_keep_the_order_of_what_is_left(keepdims, axes):
    nodes = f"c = Conv(x, w) y = ReduceSum<keepdims = {keepdims}>(c, axes)"
    steps_of(nodes, {"x": random([3] * 4)}, {"w": random([3, 3, 1, 1]), "axes": axes})


def test_what_has_no_channels_last_kernel_stays():
    x, w = random([1, 2, 3, 3]), random([2, 2, 1, 1])
    assert steps_of("y = Conv(x, w)", {"x": x, "w": w}) == "Conv"
    assert steps_of("y = Conv(x, w, b)", {"x": x, "b": random([2])}, {"w": w}) == "Conv"
    assert steps_of("y = ConvTranspose<group = 2>(x, w)", {"x": x}, {"w": w}) == "ConvTranspose"
    assert steps_of("y = GlobalAveragePool(x)", {"x": x}) == "GlobalAveragePool"


def test_only_a_constant_matrix_of_floats_is_packed():
    x, w = random([2, 3, 4]), random([4, 5])
    assert steps_of("y = MatMul(x, w)", {"x": x}, {"w": w}) == "PackedMatMul"
    assert steps_of("y = Gemm(x, w, b)", {"x": x[0]}, {"w": w, "b": random([5])}) == "PackedMatMul"
    assert steps_of("y = Gemm(x, w)", {"x": x[0], "w": w}) == "MatMul"
    assert steps_of("y = MatMul(x, w)", {"x": x}, {"w": random([2, 4, 5])}) == "MatMul"
    assert steps_of("y = MatMul(x, w)", {"x": x.astype(np.float64)}, {"w": w.astype(np.float64)}) == "MatMul"
    assert steps_of("y = MatMul(x, w)", {"x": x}, {"w": w}, outputs="y, w") == "PackedMatMul"


# Each keeps the shape [2, 18, 3, 18], where 18 leaves a partial vector.
LAYERS = {
    "MatMul(x, w)": [18, 18],
    "Conv<pads = [1, 1, 1, 1]>(x, w)": [18, 18, 3, 3],
    "Conv<group = 2>(x, w)": [18, 9, 1, 1],
    "Conv<group = 18, pads = [1, 1, 1, 1]>(x, w)": [18, 1, 3, 3],
    "ConvTranspose<strides = [2, 2], pads = [1, 9, 2, 9]>(x, w)": [18, 18, 2, 2],
}
ACTIVATIONS = ["Relu(a)", "Clip(a, low, high)", "LeakyRelu(a)", "Sigmoid(a)", "HardSwish(a)", "Gelu(a)"]


def after_layer(layer, nodes, z_shape=(2, 18, 3, 18), **options):
    """The steps that are left beside the layer and the changes of layout."""
    constants = {"w": random(LAYERS[layer]) / 4, "low": -0.5, "high": 0.25, "row": random([18])}
    feeds = {"x": random([2, 18, 3, 18]), "z": random(z_shape)}
    steps = steps_of(f"p = {layer} {nodes}", feeds, constants, **options).split()
    return [step for step in steps if not step.startswith(("Transpose", "ChannelsLast", "Packed"))]


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_residual_and_an_activation_are_fused(layer, activation):
    assert after_layer(layer, f"a = Identity(p) y = {activation}") == []
    assert after_layer(layer, f"a = Add(z, p) y = {activation}") == []


def test_a_bias_and_a_residual_are_fused_in_either_order():
    assert after_layer("MatMul(x, w)", "a = Add(row, p) y = Sum(a, z)") == []
    assert after_layer("MatMul(x, w)", "a = Add(p, z) y = Add(a, row)") == ["Add"]


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize(
    ("nodes", "options", "left"),
    [
        ("y = Relu(p)", {"outputs": "y, p"}, ["Relu"]),
        ("a = Relu(p) y = Add(a, p)", {}, ["ElementwiseChain"]),
        ("y = Add(p, p)", {}, ["Add"]),
        ("a = Relu(p) y = Add(a, z)", {}, ["Add"]),
        ("a = Tanh(p) y = Relu(a)", {}, ["Relu"]),
        ("a = Add(p, z) y = Add(a, x)", {}, ["Add"]),
        ("y = Sum(p, z, x)", {}, ["Sum"]),
        ("y = Add(p, z)", {"z_shape": [1, 18, 3, 18]}, ["Add"]),
        ("y = Add(p, z)", {"z_shape": [1, 2, 18, 3, 18]}, ["Add"]),
        (
            "y = Add(p, z)",
            {"z_shape": [1, 18, 3, 18], "shapes": dict.fromkeys("xz", ("N", 18, 3, 18))},
            ["Add"],
        ),
        ("y = Clip(p, z)", {"z_shape": []}, ["Clip"]),
    ],
)
def test_epilogue_near_misses(layer, nodes, options, left):
    assert after_layer(layer, nodes, **options) == left


def test_a_fused_activation_keeps_nan():
    x = random([7, 18])
    x[3, 2] = np.nan
    steps = steps_of("p = MatMul(x, w) y = Relu(p)", {"x": x}, {"w": random([18, 18])}, oracle="reference")
    assert steps == "PackedMatMul"


@pytest.mark.parametrize(
    ("op", "x", "w", "step"),
    [
        ("Conv", [1, 2, 4, 4], [3, 2, 3, 3], "ChannelsLastConv"),
        ("ConvTranspose", [1, 2, 4, 4], [2, 3, 2, 2], "ChannelsLastConvTranspose"),
        ("Gemm", [3, 4], [4, 5], "PackedMatMul"),
        ("MatMul", [2, 3, 300], [300, 300], "PackedMatMul"),
    ],
)
def test_float16_uses_the_float32_kernels(op, x, w, step):
    nodes = f"y = {op}(x, w)"
    assert step in steps_of(nodes, {"x": random(x, np.float16)}, {"w": random(w, np.float16)}).split()
    assert (
        steps_of(nodes, {"x": random(x, np.float64)}, {"w": random(w, np.float64)}, oracle="reference") == op
    )


def test_large_narrow_weights_are_packed():
    x, shape = random([1, 800]), [800, 800]
    constants = {"q": random(shape, np.int8), "s": 0.001}
    assert steps_of("w = DequantizeLinear(q, s) y = MatMul(x, w)", {"x": x}, constants) == "PackedMatMul"
    constants = {"h": random(shape, np.float16, -0.01, 0.01)}
    assert steps_of("w = Cast <to = 1> (h) y = MatMul(x, w)", {"x": x}, constants) == "PackedMatMul"


def test_an_integer_convolution_by_computed_weights_is_exact_float_convolutions():
    feeds = {"x": random([1, 40, 4, 4], np.uint8), "w": random([3, 40, 3, 3], np.uint8)}
    assert steps_of("y = ConvInteger(x, w)", feeds).split().count("Conv") == 2


def gated_steps(nodes, size=5, filters=7, kernel=1, gate=(2, 20, 1, 1), **options):
    feeds = {"x": random([2, 20, size, size]), "g": random(gate)}
    weights = {
        "w": random([20, 20, 1, 1]),
        "p": random([filters, 20, kernel, kernel]),
        "b": random([filters]),
    }
    return steps_of(f"c = Conv(x, w) {nodes}", feeds, weights, **options)


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize(("size", "filters"), [(2, 20), (9, 20), (9, 7)])
def test_a_gate_joins_the_pointwise_convolution_after_it(size, filters):
    excite = "a = GlobalAveragePool(c) s = Sigmoid(a) m = Mul(s, c) d = Conv(m, p, b)"
    ending = "r = Add(d, x) y = Relu(r)" if filters == 20 else "y = Tanh(d)"
    steps = gated_steps(f"{excite} {ending}", size, filters, shapes={"x": ["N", 20, size, size]})
    assert steps.endswith("GatedPointwiseConv Transpose")
    assert "Mul" not in steps


@pytest.mark.parametrize(
    ("conv", "options"),
    [
        ("Conv", {"kernel": 3}),
        ("Conv<strides = [2, 2]>", {}),
        ("Conv<pads = [1, 0, 0, 0]>", {}),
        ("Conv", {"gate": (1, 20, 1, 1)}),
        ("Conv", {"gate": (2, 1, 1, 1)}),
        ("Conv", {"gate": (2, 20, 5, 1)}),
        ("Conv", {"outputs": "y, m"}),
    ],
)
def test_products_that_are_not_gates(conv, options):
    assert "Gated" not in gated_steps(f"m = Mul(c, g) y = {conv}(m, p)", **options)


@pytest.mark.parametrize(("channels", "transposes"), [(1, 1), (3, 1), (7, 1), (8, 2)])
def test_a_first_convolution_of_few_channels_reads_its_input_as_it_is(channels, transposes):
    steps = steps_of("y = Conv(x, w)", {"x": random([2, channels, 6, 7])}, {"w": random([4, channels, 3, 3])})
    assert steps.count("Transpose") == transposes


@pytest.mark.parametrize(("x", "z"), [([2, 5], [2, 5]), ([1, 5], [2, 5]), ([2, 1], [2, 5]), ([2, 5], [1, 1])])
def test_a_residual_that_cannot_widen_a_product_joins_it_even_if_it_broadcasts(x, z):
    feeds = {"x": random([*x, 20]), "z": random([*z, 20])}
    options = {"constants": {"w": random([20, 20])}, "shapes": {name: [None, None, 20] for name in feeds}}
    rest = "p = MatMul(a, w) s = Add(p, x) y = Relu(s)"
    assert steps_of(f"a = Mul(x, z) {rest}", feeds, **options) == "Mul PackedMatMul"
    assert steps_of(f"a = Identity(z) {rest}", feeds, **options) != "PackedMatMul"
