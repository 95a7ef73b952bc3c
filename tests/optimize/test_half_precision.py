"""Float16 and bfloat16 graphs compute in float32, and round only at their outputs and their own Casts."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from onnx import helper

import tercel
from support.compare import assert_same
from support.oracle import random, run_oracle
from support.paths import RUNNER
from support.rewriting import make_model, steps_of
from tercel import _core

both_halves = pytest.mark.parametrize("half", [np.float16, bfloat16])


def number_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def optimised(nodes, feeds, constants=None, **options):
    """The results and the steps of the optimised path."""
    model = make_model(nodes, feeds, constants or {}, **options).SerializeToString()
    steps = [step for step in _core.steps(model) if step != "Identity"]
    return tercel.Session(model, 1).run(None, feeds), steps


def assert_exact(actual, expected):
    assert_same(actual, expected, rtol=0, atol=0)


def cast_all(arrays, dtype):
    floats = {name: np.asarray(array) for name, array in arrays.items()}
    return {name: x if x.dtype.kind in "ib" else x.astype(dtype) for name, x in floats.items()}


SPELT_LAYER_NORM = """m = ReduceMean(x, last) d = Sub(x, m) p = Pow(d, two) v = ReduceMean(p, last)
                      e = Add(v, eps) s = Sqrt(e) n = Div(d, s)"""
NUMBERS = {"last": [-1], "half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "eps": 1e-5, "root": 2**0.5}
NUMBERS |= {"cubic": 0.044715, "slope": (2 / np.pi) ** 0.5}
ERF_GELU = "a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)"
PATTERNS = {
    "erf gelu": (ERF_GELU, {"x": [3, 9]}, {}),
    "tanh gelu": (
        """a = Pow(x, three) b = Mul(a, cubic) c = Add(x, b) d = Mul(c, slope) e = Tanh(d) f = Add(e, one)
           g = Mul(x, half) y = Mul(g, f)""",
        {"x": [3, 9]},
        {},
    ),
    "layer norm": (f"{SPELT_LAYER_NORM} g = Mul(n, w) y = Add(g, b)", {"x": [3, 9]}, {"w": [1, 9], "b": [9]}),
    "attention": (
        """a = Relu(k) t = Transpose <perm = [0, 2, 1]> (a) p = MatMul(q, t) s = Div(p, root) w = Softmax(s)
           y = MatMul(w, v)""",
        {"q": [2, 3, 4], "k": [2, 5, 4], "v": [2, 5, 4]},
        {},
    ),
    "convolutions": (
        """c = Conv(x, w, b) m = Mul(c, gain) s = Sigmoid(m) g = Mul(m, s) d = Conv(g, w) r = Add(d, g)
           y = MaxPool <kernel_shape = [2, 2]> (r)""",
        {"x": [1, 3, 4, 4]},
        {"w": [3, 3, 1, 1], "b": [3], "gain": [3, 1, 1]},
    ),
    "transposed weights": (
        "t = Transpose(w) p = MatMul(x, t) a = Add(p, b) y = Relu(a)",
        {"x": [2, 3, 80]},
        {"w": [70, 80], "b": [70]},
    ),
}


@both_halves
@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_steps_are_those_of_float32(pattern, half):
    nodes, inputs, weights = PATTERNS[pattern]
    feeds = {name: random(shape, half) for name, shape in inputs.items()}
    constants = {name: random(shape, half) for name, shape in weights.items()} | NUMBERS
    wide = cast_all(feeds, np.float32), cast_all(constants, np.float32)
    [expected] = run_oracle(make_model(nodes, *wide), wide[0])
    results, steps = optimised(nodes, feeds, cast_all(constants, half))
    assert_same(results, [expected.astype(half)])
    assert [step for step in steps if step != "Cast"] == optimised(nodes, *wide)[1]
    assert steps.count("Cast") == len(feeds) + 1


@pytest.mark.parametrize(("dtype", "root"), [(np.float32, 1.4140625), (np.float16, 1.415)])
def test_a_constant_that_is_merely_near_is_no_gelu(dtype, root):
    constants = cast_all(NUMBERS | {"root": root}, dtype)
    assert "Gelu" not in steps_of(ERF_GELU, {"x": random([9], dtype)}, constants)


@pytest.mark.parametrize("is_constant", [False, True])
def test_a_variance_beyond_float16(is_constant):
    x, constants = {"x": np.float16([[300, -300]])}, cast_all(NUMBERS, np.float16)
    feeds, constants = ({}, constants | x) if is_constant else (x, constants)
    assert_exact(optimised(SPELT_LAYER_NORM, feeds, constants, outputs="n")[0], [np.float16([[1, -1]])])


def test_the_layer_norm_that_pytorch_takes_in_float64():
    nodes = """m = ReduceMean(x, last) c = Sub(x, m) d = Cast <to = 11> (c) p = Pow(d, two)
               v = ReduceMean(p, last) e = Add(v, eps) s = Sqrt(e) n = Div(d, s) y = Cast <to = 10> (n)"""
    steps = steps_of(nodes, {"x": random([3, 9], np.float16)}, cast_all(NUMBERS, np.float64))
    assert steps == "Cast LayerNormalization Cast"


@both_halves
def test_only_a_cast_that_narrows_rounds(half):
    nodes = f"""h = Cast <to = {number_of(half)}> (x) p = Mul(h, h) same = Cast <to = {number_of(half)}> (p)
                y = Cast <to = 1> (same)"""
    x = random([50])
    square = x.astype(half).astype(np.float32) ** 2
    assert_exact(optimised(nodes, {"x": x}, outputs="y, p")[0], [square, square.astype(half)])


def test_an_output_is_not_rounded_for_the_nodes_that_read_it():
    results, _ = optimised("p = Mul(x, x) y = Sqrt(p)", {"x": np.float16([300])}, outputs="p, y")
    assert_exact(results, [np.float16([np.inf]), np.float16([300])])


def test_a_mask_becomes_floats_at_once():
    feeds = {"m": random([9], bool), "x": random([9], np.float16)}
    assert steps_of("f = Cast <to = 10> (m) y = Mul(f, x)", feeds) == "Cast Cast Mul Cast"


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Cast <to = 6> (p)",
        "y = BitCast <to = 5> (p)",
        "q = QuantizeLinear(p, s) y = DequantizeLinear(q, s)",
        "y = EyeLike <dtype = 10> (p)",
        "l = SequenceConstruct(p, x) y = ConcatFromSequence <axis = 0> (l)",
        "i = Div(p, zero) y = Clip(i, zero)",
    ],
)
def test_operators_that_depend_on_the_type(nodes):
    feeds = {"x": np.float16([[0.1, 0.7], [1.3, 0.3]])}
    constants = cast_all({"k": 30.0, "s": 0.37, "zero": 0.0}, np.float16)
    model = make_model(f"p = Mul(x, k) {nodes}", feeds, constants, opset=26)
    results = tercel.Session(model.SerializeToString()).run(None, feeds)
    expected = (
        [np.full([2, 2], 65504, np.float16)] if "Clip" in nodes else run_oracle(model, feeds, "reference")
    )
    assert_exact(results, expected)


def test_statistics_in_a_half_type():
    feeds = {"x": random([2, 8], bfloat16), "w": random([8], bfloat16)}
    results, _ = optimised("y, m = LayerNormalization <stash_type = 16> (x, w)", feeds, outputs="m")
    assert_same(results, [feeds["x"].astype(np.float32).mean(-1, keepdims=True).astype(bfloat16)])


def test_subgraphs_round_at_their_borders():
    nodes = """big = Mul(x, x) y = Loop(n, "", x) <body = g (i, c, v) => (d, w) {
                   d = Identity(c) p = Mul(v, x) q = Div(p, big) w = Add(q, v) }>"""
    results, _ = optimised(nodes, {"x": np.float16([300]), "n": np.array(3)})
    assert_exact(results, [np.float16([303])])


def test_stored_halves_are_moved_as_they_are():
    feeds = {"x": random([2, 3], np.float16), "z": random([3, 2], np.float16)}
    assert steps_of("t = Transpose(x) y = Concat <axis = 1> (t, z)", feeds) == "Transpose Concat"


def test_a_cache_stays_half():
    feeds = {"past": random([5, 4], np.float16), "x": random([1, 4], np.float16)}
    assert steps_of("k = Exp(x) y = Concat <axis = 0> (past, k)", feeds) == "Cast Exp Cast Concat"


@pytest.mark.parametrize(
    ("nodes", "dtype", "rows", "steps"),
    [
        ("g = Gather(t, i) y = Relu(g)", np.float16, 600, "Gather Cast Relu Cast"),
        ("w = Cast <to = 1> (t) y = Gather(w, i)", np.float16, 600, "Gather Cast"),
        ("w = DequantizeLinear(t, s, z) y = Gather(w, i)", np.int8, 600, "Gather DequantizeLinear"),
        ("w = DequantizeLinear(t, s, z) y = Gather(w, i)", np.int8, 20, "Gather"),
        ("w = DequantizeLinear(t, columns) y = Gather(w, i)", np.int8, 600, "Gather"),
    ],
)
def test_a_large_table_is_gathered_before_it_is_widened(nodes, dtype, rows, steps):
    constants = {"t": random([rows, 32], dtype), "s": 0.1, "z": np.int8(3), "columns": random([32])}
    assert steps_of(nodes, {"i": random([2, 5], np.int64)}, constants) == steps


@pytest.mark.parametrize(("attributes", "scales"), [("", []), ("<axis = 0, block_size = 4>", [2, 5])])
def test_dequantized_weights_are_not_rounded(attributes, scales):
    nodes = f"w = DequantizeLinear {attributes} (q, s) p = MatMul(x, w) y = Cast <to = 1> (p)"
    feeds = {"x": random([3, 8], np.float16)}
    constants = {"q": random([8, 5], np.int8, -128, 128), "s": random(scales, np.float16) / np.float16(64)}
    wide = cast_all(feeds, np.float32)
    expected = run_oracle(make_model(nodes, wide, cast_all(constants, np.float32)), wide)
    assert_same(optimised(nodes, feeds, constants)[0], expected)


@both_halves
def test_every_half_is_widened_and_every_tie_is_rounded(half, simd_target):
    halves = np.arange(1 << 16, dtype=np.uint16).view(half)
    with np.errstate(all="ignore"):
        exact = halves.astype(np.float32)
        ties = exact[:-1] + np.diff(exact) / 2
        edges = np.float32([65519.996, 65520, 1e9, np.finfo(np.float32).max, 1e-45])
        edges = np.append(edges, np.uint32([0x7F800001, 0xFFFFFFFF]).view(np.float32))
        floats = np.concatenate([exact, np.nextafter(ties, -np.inf), np.nextafter(ties, np.inf), ties, edges])
        cases = [(halves, exact), (halves[999:1022], exact[999:1022]), (floats, floats.astype(half))]
    for x, expected in cases:
        [y], _ = optimised(f"y = Cast <to = {number_of(expected.dtype)}> (x)", {"x": x})
        with np.errstate(invalid="ignore"):
            is_nan = np.isnan(expected)
            assert np.isnan(y[is_nan]).all()
        assert y[~is_nan].tobytes() == expected[~is_nan].tobytes()


def test_a_value_equals_its_rounded_maximum():
    nodes = "b = Mul(x, k)  c = Cast <to = 1> (b)  m = ReduceMax(c)  d = Cast <to = 10> (m)  y = Equal(b, d)"
    model = make_model(nodes, feeds := {"x": np.float16([0.3, 0.7, 1.3])}, {"k": np.float16(0.1)})
    assert tercel.Session(model.SerializeToString()).run(None, feeds)[0].tolist() == [False, False, True]


def test_a_size_that_halves_decide_is_declared_as_it_comes_out():
    constants = {"p": np.float16([1, 1, 1]), "q": np.float16([1, 1, 3])}
    model = make_model(
        "g = Div(p, q)  k = Cast <to = 1> (g)  y = Resize(x, , k)",
        feeds := {"x": random([1, 1, 9])},
        constants,
    )
    session = tercel.Session(model.SerializeToString())
    assert session.run(None, feeds)[0].shape == (1, 1, 3)
    # The emulated runner gives only names and types.
    assert RUNNER or session.get_outputs()[0].shape == [1, 1, 3]
