"""Each portable rewrite fires where it should, and its near misses keep their answers."""

import numpy as np
import pytest

from support.oracle import check, check_node, random, refused
from support.rewriting import steps_of

CONV = "Transpose ChannelsLastConv Transpose"


def on_matrix(nodes, constants=None, shape=(4, 4), **options):
    return steps_of(nodes, {"x": random(shape, low=-3, high=3)}, constants, **options)


def on_image(nodes, constants=None, **options):
    """Every axis but the batch has one size, so that a constant along the wrong one would fit too."""
    weights = {"w": random([3, 3, 1, 1]), "b": random([3])}
    return steps_of(nodes, {"x": random([2, 3, 3, 3])}, weights | (constants or {}), **options)


@pytest.mark.parametrize(
    ("node", "constant", "kept"),
    [
        ("Cast<to = 1>(x)", 0, ""),
        ("Cast<to = 6>(x)", 0, "Cast"),
        ("Dropout(x)", 0, ""),
        ("Concat<axis = 0>(x)", 0, ""),
        ("Transpose<perm = [0, 1]>(x)", 0, ""),
        ("Transpose(x)", 0, "Transpose"),
        ("Flatten(x)", 0, ""),
        ("Reshape(x, c)", [0, -1], ""),
        ("Reshape(x, c)", [2, -1], "Reshape"),
        ("Expand(x, c)", [1, 4], ""),
        ("Expand(x, c)", [1, 1, 4], "Expand"),
        ("Tile(x, c)", [1, 1], ""),
        ("Tile(x, c)", [1, 2], "Tile"),
        ("Mul(c, x)", 1.0, ""),
        ("Mul(x, c)", 1.0000001, "Mul"),
        ("Mul(x, c)", [[[1.0]]], "Mul"),
        ("Div(x, c)", [[1.0]], ""),
        ("Div(c, x)", 1.0, "Div"),
    ],
)
def test_no_ops(node, constant, kept):
    assert on_matrix(f"y = {node}", {"c": constant}) == kept


def test_adding_zero_stays_because_it_clears_the_sign():
    [y] = check_node("Add", [np.float32([-0.0]), np.float32(0)], constants=[1])
    assert not np.signbit(y[0])


def test_dimensions_of_one_name_may_differ():
    feeds = {"x": random([1, 4]), "z": random([3, 4])}
    shapes = {"x": ["N", 4], "z": ["N", 4]}
    assert "Expand" in steps_of("s = Shape(z) y = Expand(x, s)", feeds, shapes=shapes)
    steps = steps_of("p = MatMul(x, w) y = Add(p, z)", feeds, {"w": random([4, 4])}, shapes=shapes)
    assert steps == "PackedMatMul Add"
    feeds = {"x": random([2, 6]), "z": random([3, 4])}
    assert "Shape" in steps_of("s = Shape(z) y = Reshape(x, s)", feeds, shapes=dict.fromkeys("xz", "NM"))


@pytest.mark.parametrize(
    ("index", "target", "allowzero", "fixed"),
    [(0, "n, rest", 0, True), (0, "n, rest", 1, True), (1, "n, rest", 0, False), (0, "rest, n", 0, False)],
)
def test_reshape_target(index, target, allowzero, fixed):
    nodes = f"""s = Shape(x) n = Gather(s, index) t = Concat<axis = 0>({target})
                y = Reshape<allowzero = {allowzero}>(x, t)"""
    steps = on_matrix(nodes, {"index": [index], "rest": [-1]}, (2, 3, 4), shapes={"x": ["N", "M", 4]})
    assert (steps == "Reshape") == fixed


def test_a_zero_in_a_target_stays_a_size_under_allowzero():
    nodes = "n = Shape<end = 1>(x) t = Concat<axis = 0>(n, rest) y = Reshape<allowzero = 1>(x, t)"
    on_matrix(nodes, {"rest": [0, 5]}, (2, 3, 0), shapes={"x": ["N", 3, 0]})


@pytest.mark.parametrize(
    ("declared", "shape", "target"),
    [
        (["N", 4], (0, 4), "rest, n"),
        ([4, "M"], (4, 0), "m, rest"),
        (["N", "M"], (0, 3), "m, n, rest"),
        (["N", "M", 4], (0, 3, 4), "rest, n, four"),
        (["N", "M", 4], (3, 0, 4), "m, rest, four"),
        (["N", "M", 4], (0, 0, 4), "four, n, m"),
        (["N", "M", 4], (0, 3, 4), "m, n, rest"),
    ],
)
def test_a_computed_size_of_zero_copies_the_inputs(declared, shape, target):
    """The sizes of the result, and their ratio, must not be settled at load as if 0 stood for itself."""
    nodes = f"""n = Shape<end = 1>(x) m = Shape<start = 1, end = 2>(x) t = Concat<axis = 0>({target})
                r = Reshape(x, t) s = Shape(r) first = Shape<end = 1>(r) last = Shape<start = -1>(r)"""
    constants = {"rest": [-1], "four": [4]}
    on_matrix(nodes, constants, shape, shapes={"x": declared}, outputs="r, s, first, last")


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ("<perm = [1, 2, 0]>", "<perm = [2, 0, 1]>", ""),
        ("", "", ""),
        ("<perm = [1, 2, 0]>", "<perm = [1, 0, 2]>", "Transpose"),
        ("<perm = [1, 0, 2]>", "", "Transpose"),
    ],
)
def test_transposes_merge(first, second, kept):
    nodes = f"t = Transpose{first}(x) y = Transpose{second}(t)"
    assert on_matrix(nodes, shape=(3, 3, 3)) == kept
    on_matrix(nodes, shape=(3, 3, 3), outputs="t, y")
    on_matrix(nodes, shape=(3, 3, 3), shapes={"x": None})


def statistics():
    return {"s": random([3]), "o": random([3]), "m": random([3]), "v": random([3], low=0.5, high=2)}


def test_batch_norm():
    norm = "y = BatchNormalization<epsilon = 0.1>({}, s, o, m, v)".format
    assert on_image(norm("x"), statistics()) == "Mul Add"
    assert on_image("c = Conv(x, w, b) " + norm("c"), statistics()) == CONV
    assert on_image("c = ConvTranspose(x, w) " + norm("c"), statistics()) == "ConvTranspose"
    assert "Mul" in on_image("c = Conv(x, w, b) " + norm("c"), statistics(), outputs="c, y")


def test_batch_norm_stays_when_the_mean_dwarfs_the_spread():
    constants = statistics() | {"m": [1e6] * 3}
    feeds = {"x": random([2, 3, 4]) + np.float32(1e6)}
    steps = steps_of("y = BatchNormalization(x, s, o, m, v)", feeds, constants, oracle="reference")
    assert steps == "BatchNormalization"


def test_batch_norm_stays_when_a_scale_is_infinite():
    constants = statistics() | {"s": [1, np.inf, -np.inf], "m": [0.25] * 3}
    assert (
        on_image("y = BatchNormalization(x, s, o, m, v)", constants, oracle="reference")
        == "BatchNormalization"
    )


def test_batch_norm_stays_in_training():
    nodes = "y, a, z = BatchNormalization<training_mode = 1>(x, s, o, m, v)"
    assert on_image(nodes, statistics(), oracle="reference") == "BatchNormalization"


@pytest.mark.parametrize("op_type", ["Mul", "Add"])
@pytest.mark.parametrize("layer", ["Conv(x, w, b)", "Conv(x, w)", "ConvTranspose(x, w, b)"])
@pytest.mark.parametrize(
    ("shape", "folds"),
    [([], True), ([3, 1, 1], True), ([1, 3, 1, 1], True), ([3], False), ([3, 1], False), ([1] * 5, False)],
)
def test_channel_affine_after_a_convolution(op_type, layer, shape, folds):
    assert (op_type not in on_image(f"c = {layer} y = {op_type}(k, c)", {"k": random(shape)})) == folds


@pytest.mark.parametrize(
    ("layer", "bias", "folds"),
    [
        ("MatMul(x, w)", [], True),
        ("Gemm<transB = 1, alpha = 2.0>(x, w, b)", [4], True),
        ("Gemm(x, w, b)", [1, 1], True),
        ("Gemm(x, w, b)", [4, 1], False),
        ("Gemm(x, w, b)", [4, 4], False),
        ("Gemm<beta = 2.0>(x, w, b)", [4], False),
    ],
)
def test_channel_affine_after_a_product(layer, bias, folds):
    nodes = f"p = {layer} q = Mul(p, k) y = Add(q, k)"
    constants = {"w": random([4, 4]), "b": random(bias), "k": random([4])}
    assert (on_matrix(nodes, constants) == on_matrix(f"y = {layer}", constants)) == folds
    assert "Mul" in on_matrix(nodes, constants | {"k": random([4, 1])}).split()


def test_channel_affine_near_misses():
    k = {"k": random([3, 1, 1])}
    assert "Mul" in on_image("c = Conv(x, w) m = Mul(c, k) y = Sub(m, c)", k)
    assert "Mul" in on_image(
        "c = ConvTranspose<group = 3>(x, g) y = Mul(c, k)", k | {"g": random([3, 1, 1, 1])}
    )
    assert "Mul" in on_image("c = Conv(x, w) y = Mul(c, k)", {"k": np.inf})
    assert "Mul" in on_image("c = Conv(x, one) y = Mul(c, k)", k | {"one": random([1, 3, 1, 1])})
    # The weights have a second user, which must see them unscaled.
    assert "Mul" not in on_image("c = Conv(x, w, b) m = Mul(c, k) y = Conv(m, w, b)", k)


SPATIAL = [0, 0, 1, 2, 0, 0, 3, 0]


@pytest.mark.parametrize(
    ("pad", "amounts", "conv", "folds"),
    [
        ("Pad(x, p)", SPATIAL, "<pads = [1, 0, 0, 2], strides = [2, 1]>", True),
        ("Pad(x, p, zero)", SPATIAL, '<auto_pad = "VALID">', True),
        ("Pad(x, p)", SPATIAL, '<auto_pad = "SAME_UPPER">', False),
        ("Pad(x, p, one)", SPATIAL, "", False),
        ('Pad<mode = "edge">(x, p)', SPATIAL, "", False),
        ("Pad(x, p, zero, axes)", [1, 2, 0, 0, 3, 0, 0, 0], "", True),
        ("Pad(x, p, zero, axes)", [0, 0, 1, 0, 0, 0, 0, 0], "", False),
        ("Pad(x, p)", [0, 0, -1, 0, 0, 0, 0, 0], "<pads = [1, 1, 1, 1]>", False),
        ("Pad(x, p)", [1, 0, 1, 1, 0, 0, 1, 1], "", False),
        ("Pad(x, p)", [0, 1, 0, 0, 0, -1, 0, 0], "", False),
    ],
)
def test_pad_before_conv(pad, amounts, conv, folds):
    constants = {"p": amounts, "zero": 0.0, "one": 1.0, "axes": [2, 3, 0, 1], "w": random([3, 3, 2, 2])}
    assert (on_image(f"t = {pad} y = Conv{conv}(t, w, b)", constants) == CONV) == folds


@pytest.mark.parametrize(
    "pool", ["AveragePool<count_include_pad = 0, pads = [1, 1, 1, 1], ", "AveragePool<", "MaxPool<"]
)
def test_pad_before_pooling_stays(pool):
    assert "Pad" in on_image(f"t = Pad(x, p) y = {pool}kernel_shape = [2, 2]>(t)", {"p": SPATIAL})


@pytest.mark.parametrize(
    ("nodes", "outputs", "steps"),
    [
        ("g = Sigmoid(x) y = Mul(g, x)", "y", "Swish"),
        ("g = Sigmoid(x) y = Mul(x, g)", "y, g", "Sigmoid Mul"),
        ("g = Sigmoid(x) y = Mul(g, g)", "y", "Sigmoid Mul"),
        ("n = Neg(x) g = Sigmoid(n) y = Mul(x, g)", "y", "Neg Sigmoid Mul"),
        ("g = HardSigmoid<alpha = 0.16666667>(x) y = Mul(x, g)", "y", "HardSwish"),
        ("g = HardSigmoid<alpha = 0.16666667, beta = 0.4>(x) y = Mul(x, g)", "y", "HardSigmoid Mul"),
        ("g = HardSigmoid(x) y = Mul(x, g)", "y", "HardSigmoid Mul"),
    ],
)
def test_gated_activations(nodes, outputs, steps):
    assert on_matrix(nodes, outputs=outputs) == steps


GELU = {"half": 0.5, "one": 1.0, "root": 2**0.5, "inverse": 2**-0.5}
GELU |= {"three": 3.0, "cubic": 0.044715, "scale": (2 / np.pi) ** 0.5}
TANH = "q = Mul(cubic, cube) r = Add(x, q) s = Mul(r, scale) g = Tanh(s)"
GATES = [
    "s = Div(x, root) g = Erf(s)",
    "s = Mul(inverse, x) g = Erf(s)",
    "cube = Pow(x, three) " + TANH,
    "square = Mul(x, x) cube = Mul(square, x) " + TANH,
]
PRODUCTS = [
    "p = Mul(x, a) y = Mul(p, half)",
    "p = Mul(half, x) y = Mul(p, a)",
    "p = Mul(a, half) y = Mul(x, p)",
]


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("product", PRODUCTS)
def test_gelu(gate, product):
    nodes = f"{gate} a = Add(g, one) {product}"
    assert on_matrix(nodes, GELU) == "Gelu"
    for outputs in ("y, g", "y, p"):
        assert "Gelu" not in on_matrix(nodes, GELU, outputs=outputs)
    for name in GELU.keys() & set(nodes.replace("(", " ").replace(")", " ").replace(",", " ").split()):
        assert "Gelu" not in on_matrix(nodes, GELU | {name: 2.0})
        assert "Gelu" not in on_matrix(nodes, GELU | {name: [[[GELU[name]]]]})


def test_gelu_with_operands_swapped_stays():
    assert "Gelu" not in on_matrix(f"s = Div(root, x) g = Erf(s) a = Add(g, one) {PRODUCTS[0]}", GELU)


LAYER_NORM = """m = ReduceMean(x, axes) d = Sub(x, m) q = Pow(d, two) v = ReduceMean(q, axes)
                e = Add(v, epsilon) r = Sqrt(e) n = Div(d, r) s = Mul(n, scale) y = Add(s, bias)"""


def layer_norm(nodes=LAYER_NORM, outputs="y", **changes):
    constants = {"axes": [-1], "first": [0], "two": 2.0, "epsilon": 0.01}
    return on_matrix(
        nodes, constants | {"scale": random([4]), "bias": random([4])} | changes, outputs=outputs
    )


def test_layer_norm():
    assert layer_norm() == "LayerNormalization"
    assert layer_norm(LAYER_NORM.replace("Pow(d, two)", "Mul(d, d)"), axes=[1]) == "LayerNormalization"
    assert layer_norm(outputs="y, d") == "ReduceMean Sub LayerNormalization"
    assert layer_norm(outputs="y, n") == "LayerNormalization Mul Add"
    assert layer_norm(scale=random([4, 1])) == "LayerNormalization Mul Add"
    assert layer_norm(bias=random([1, 1, 4])) == "LayerNormalization Add"
    assert layer_norm("n = LayerNormalization(x, scale, bias) y = Mul(n, scale)") == "LayerNormalization Mul"
    assert layer_norm("n = LayerNormalization(x, scale) y = Mul(n, bias)") == "LayerNormalization Mul"


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("ReduceMean(x", "ReduceMean<keepdims = 0>(x", {}),
        ("ReduceMean(q", "ReduceMean<keepdims = 0>(q", {}),
        ("ReduceMean(q, axes)", "ReduceMean(q, first)", {}),
        ("ReduceMean(x, axes)", "ReduceMean(x)", {}),
        ("Sub(x, m)", "Sub(m, x)", {}),
        ("Pow(d,", "Pow(x,", {}),
        ("Div(d,", "Div(x,", {}),
        ("", "", {"axes": [0]}),
        ("", "", {"axes": [0, 1]}),
        ("", "", {"two": 4.0}),
        ("", "", {"epsilon": [[[0.01]]]}),
        ("", "", {"epsilon": [0.1, 0.2, 0.3, 0.4]}),
    ],
)
def test_layer_norm_look_alikes(old, new, changes):
    assert "LayerNormalization" not in layer_norm(LAYER_NORM.replace(old, new), **changes)


RMS = "q = Pow(x, two) v = ReduceMean(q, axes) e = Add(v, epsilon) r = Sqrt(e)"
KERAS_LAYER_NORM = """m = GlobalAveragePool(x) d = Sub(x, m) q = Mul(d, d) dm = GlobalAveragePool(d)
    dq = Mul(dm, dm) qm = GlobalAveragePool(q) u = Sub(qm, dq) v = Max(u, zero) e = Add(v, epsilon)
    r = Sqrt(e) i = Reciprocal(r) f = Mul(i, scale) s = Mul(d, f) y = Add(s, bias)"""
TENSORFLOW_LAYER_NORM = """m = ReduceMean(x, axes) d = Sub(x, m) q = Mul(d, d) v = ReduceMean(q, axes)
    e = Add(v, epsilon) r = Sqrt(e) i = Reciprocal(r) f = Mul(i, scale) s = Mul(x, f) t = Mul(m, f)
    o = Sub(bias, t) y = Add(s, o)"""


def normalisation_steps(nodes, rank=3):
    constants = {"axes": [-1], "zero": 0.0, "one": 1.0, "two": 2.0, "epsilon": 0.01}
    return steps_of(nodes, {"x": random([4] * rank)}, constants | {"scale": random([4]), "bias": random([4])})


@pytest.mark.parametrize(
    ("rest", "fuses"),
    [
        ("n = Div(x, r) y = Mul(scale, n)", True),
        ("i = Div(one, r) n = Mul(x, i) y = Mul(n, scale)", True),
        ("i = Reciprocal(r) f = Mul(i, scale) y = Mul(x, f)", True),
        ("i = Div(two, r) y = Mul(x, i)", False),
        ("i = Reciprocal(r) y = Mul(q, i)", False),
        ("y = Mul(x, r)", False),
    ],
)
def test_rms_norm(rest, fuses):
    steps = normalisation_steps(f"{RMS} {rest}")
    assert steps == "RMSNormalization" if fuses else "RMSNormalization" not in steps


def test_layer_norm_of_keras_and_tensorflow():
    assert normalisation_steps(KERAS_LAYER_NORM) == "LayerNormalization"
    assert normalisation_steps(TENSORFLOW_LAYER_NORM) == "LayerNormalization"
    assert "Normalization" not in normalisation_steps(KERAS_LAYER_NORM, rank=4)


@pytest.mark.parametrize(
    ("nodes", "old", "new"),
    [
        (KERAS_LAYER_NORM, "Max(u, zero)", "Max(u, one)"),
        (KERAS_LAYER_NORM, "Mul(dm, dm)", "Mul(m, m)"),
        (KERAS_LAYER_NORM, "Mul(d, f)", "Mul(x, f)"),
        (TENSORFLOW_LAYER_NORM, "Mul(m, f)", "Mul(m, i)"),
        (TENSORFLOW_LAYER_NORM, "Mul(m, f)", "Mul(v, f)"),
        (TENSORFLOW_LAYER_NORM, "Sub(bias, t)", "Sub(t, bias)"),
    ],
)
def test_look_alikes_of_their_layer_norm(nodes, old, new):
    assert "Normalization" not in normalisation_steps(nodes.replace(old, new))


def test_softmax_of_very_negative_logits():
    check_node("Softmax", [np.float32([[-3e6, -3e6 + 1, -3e6 - 2]])])


def test_constants_fold_but_a_fault_among_them_is_still_reported():
    assert on_matrix("a = Mul(c, c) b = Sqrt(a) y = Add(x, b)", {"c": random([4])}) == "Add"
    model = "g () => (y) <int64 a = {6}, int64 b = {%d}> { y = Div(a, b) }"
    check(model % 2)
    refused(model % 0, {}, match="zero")


SHIFTED = "m = ReduceMax(x, a) d = Sub(x, m) e = Exp(d) s = ReduceSum(e, b)"


@pytest.mark.parametrize(
    ("ending", "step"), [("y = Div(e, s)", "Softmax"), ("l = Log(s) y = Sub(d, l)", "LogSoftmax")]
)
def test_spelt_out_softmax(ending, step):
    axes = {"a": np.int64([1]), "b": np.int64([-2])}
    assert steps_of(f"{SHIFTED} {ending}", {"x": random([3, 3, 3])}, axes) == step


@pytest.mark.parametrize(
    ("nodes", "a", "b"),
    [
        (f"{SHIFTED} y = Div(e, s)", [0], [1]),
        (f"{SHIFTED} y = Div(e, s)", [0, 1], [0, 1]),
        (f"{SHIFTED} y = Div(d, s)", [1], [1]),
        (f"{SHIFTED} l = Log(s) y = Sub(x, l)", [1], [1]),
        (f"{SHIFTED} y = Div(e, s)".replace("ReduceSum", "ReduceSum<keepdims = 0>"), [1], [1]),
        (f"n = Neg(x) {SHIFTED} l = Log(s) y = Sub(d, l)".replace("Sub(x", "Sub(n"), [1], [1]),
    ],
)
def test_near_misses_of_softmax(nodes, a, b):
    assert "Softmax" not in steps_of(nodes, {"x": random([3, 3, 3])}, {"a": np.int64(a), "b": np.int64(b)})
