"""Attention becomes one step in the spellings of exporters, and keeps its answers."""

import numpy as np
import pytest

import tercel
from support.compare import assert_same
from support.oracle import random
from support.rewriting import check_two_threads, make_model, steps_of

HEADS_FIRST = "Transpose<perm = [0, 2, 1, 3]>"
HEADS = f"qh = {HEADS_FIRST}(q) kt = Transpose<perm = [0, 2, 3, 1]>(k) vh = {HEADS_FIRST}(v)"
MIX = f"o = MatMul(p, vh) y = {HEADS_FIRST}(o)"
GUARD = "w = Softmax(s) n = IsNaN(w) p = Where(n, zero, w)"
CONSTANTS = {
    "root": 2.5,
    "factor": 0.4,
    "zero": 0.0,
    "never": -np.inf,
    "huge": -1e9,
    "one": [1],
    "first": [0],
}

ADDED = "r = MatMul(qh, kt) d = Div(r, root) s = Add(d, bias) p = Softmax(s)"
GUARDED = f"a = Mul(qh, factor) b = Mul(factor, kt) r = MatMul(a, b) s = Add(bias, r) {GUARD}"
FILLED = "r = MatMul(qh, kt) d = Mul(r, factor) s = Where(mask, never, d) p = Softmax(s)"
FILLED_AND_ADDED = "r = MatMul(qh, kt) d = Where(mask, r, huge) s = Add(d, bias) p = Softmax(s)"
SPELLINGS = [ADDED, GUARDED, FILLED, FILLED_AND_ADDED, "s = MatMul(qh, kt) p = Softmax<axis = 3>(s)"]


def inputs(queries=5, keys=19, depth=6, size=7, mask_shape=None):
    mask_shape = [2, 1, queries, keys] if mask_shape is None else mask_shape
    return {
        "q": random([2, queries, 3, depth]),
        "k": random([2, keys, 3, depth]) / 2,
        "v": random([2, keys, 3, size]) + 1,
        "bias": np.asarray(random(mask_shape)),
        "mask": np.asarray(random(mask_shape) > 0),
    }


def attention_steps(middle, feeds, **options):
    return steps_of(f"{HEADS} {middle} {MIX}", feeds, CONSTANTS, **options)


def check_against_plain_path(middle, feeds):
    """For NaN and for empty tensors, on which other engines do not follow the standard."""
    model = make_model(f"{HEADS} {middle} {MIX}", feeds, CONSTANTS).SerializeToString()
    plain, fused = (tercel.Session(model, 1, optimize).run(None, feeds) for optimize in (False, True))
    assert_same(fused, plain)
    return fused[0]


@pytest.mark.parametrize("middle", SPELLINGS)
@pytest.mark.parametrize(
    "sizes", [(1, 1, 1, 1), (1, 40, 32, 32), (5, 19, 3, 7), (50, 24, 8, 20), (7, 530, 6, 17)]
)
@pytest.mark.usefixtures("simd_target")
def test_each_spelling_is_one_step(middle, sizes):
    assert attention_steps(middle, inputs(*sizes)) == "FusedAttention"


@pytest.mark.parametrize("shape", [[], [19], [5, 1], [3, 5, 19], [2, 1, 1, 19], [2, 3, 5, 1]])
def test_masks_broadcast(shape):
    feeds = inputs(mask_shape=shape)
    feeds["mask"] |= len(shape) == 0
    assert attention_steps(FILLED_AND_ADDED, feeds) == "FusedAttention"


@pytest.mark.parametrize(
    ("name", "axis"), [("q", 0), ("q", 1), ("q", 2), ("k", 0), ("k", 1), ("k", 2), ("v", 2)]
)
def test_operands_broadcast_even_if_that_shows_only_in_the_run(name, axis):
    feeds = inputs()
    feeds[name] = feeds[name].take([0], axis)
    shapes = {each: [None] * 4 for each in feeds}
    assert attention_steps(ADDED, feeds, shapes=shapes) == "FusedAttention"


@pytest.mark.parametrize("queries", [1, 3, 20])
@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.usefixtures("simd_target")
def test_heads_share_keys_and_values_of_either_layout(queries, moved):
    nodes = """kt = Transpose<perm = {0}>(k) vt = Transpose<perm = {0}>(v)
        r = MatMul(q, kt) s = Add(r, bias) p = Softmax(s) y = MatMul(p, vt)"""
    k, v = random([2, 1, 19, 301]), random([2, 1, 301, 70])
    feeds = {"q": random([2, 5, queries, 19]) / 4, "bias": random([5, queries, 301])}
    permutation = [0, 1, 3, 2] if moved else [0, 1, 2, 3]
    feeds |= {"k": k.transpose(permutation).copy(), "v": v.transpose(permutation).copy()}
    assert steps_of(nodes.format(permutation), feeds) == "FusedAttention"


@pytest.mark.parametrize("middle", [ADDED, GUARDED, FILLED, FILLED_AND_ADDED])
@pytest.mark.parametrize("queries", [5, 20])
@pytest.mark.parametrize("keys", [19, 600])
@pytest.mark.parametrize("extreme", [-np.inf, np.finfo(np.float32).min, np.inf, np.nan])
@pytest.mark.usefixtures("simd_target")
def test_extreme_masks(middle, queries, keys, extreme):
    feeds = inputs(queries, keys)
    for query, masked in enumerate([slice(None), slice(-1), slice(1, None), slice(3, 4)]):
        feeds["bias"][0, 0, query, masked] = extreme
        feeds["mask"][0, 0, query, masked] = True
    y = check_against_plain_path(middle, feeds)
    if extreme == -np.inf:
        assert (y[0, 0] == 0).all() if middle == GUARDED else np.isnan(y[0, 0]).all()


@pytest.mark.parametrize("middle", [ADDED, GUARDED, FILLED])
@pytest.mark.parametrize("name", ["q", "k", "v"])
@pytest.mark.parametrize("extreme", [np.nan, np.inf])
def test_extreme_operands_reach_the_result_even_if_masked(middle, name, extreme):
    feeds = inputs(keys=300)
    feeds[name][0, 2, 1, 3] = extreme
    feeds["bias"][0, 0, 0, :] = feeds["bias"][0, 0, 1, 2] = -np.inf
    check_against_plain_path(middle, feeds)


@pytest.mark.parametrize("empty", ["queries", "keys", "depth", "size"])
def test_empty_axes(empty):
    check_against_plain_path(ADDED, inputs(**{empty: 0}))


def test_two_threads():
    check_two_threads(f"{HEADS} {ADDED} {MIX}", inputs(130, 300, 16, 16), CONSTANTS)


@pytest.mark.parametrize(
    "middle",
    [
        "s = MatMul(qh, kt) p = Softmax<axis = 2>(s)",
        "s = MatMul(qh, kt) p = LogSoftmax(s)",
        "r = MatMul(qh, kt) s = Mul(r, bias) p = Softmax(s)",
        "r = MatMul(qh, kt) s = Div(root, r) p = Softmax(s)",
        "r = MatMul(qh, kt) s = Where(mask, r, bias) p = Softmax(s)",
        "r = MatMul(qh, kt) d = Add(r, bias) s = Mul(d, factor) p = Softmax(s)",
        "s = MatMul(qh, kt) " + GUARD.replace("zero", "root"),
        "s = MatMul(qh, kt) " + GUARD.replace("zero, w", "w, zero"),
    ],
)
def test_near_misses(middle):
    assert "FusedAttention" not in attention_steps(middle, inputs())


def test_an_old_softmax_spans_several_axes():
    assert "FusedAttention" not in attention_steps(ADDED, inputs(), opset=11)


def test_weights_that_are_wanted_are_not_computed_twice():
    assert "FusedAttention" not in attention_steps(ADDED, inputs(), outputs="y, p")


@pytest.mark.parametrize("operand", ["q", "k", "v", "y"])
@pytest.mark.parametrize("permutation", [[1, 0, 2], [0, 2, 1], [2, 0, 1]])
def test_only_keys_and_values_may_have_their_last_axis_moved(operand, permutation):
    move = {name: f"Transpose<perm = {permutation}>" if name == operand else "Identity" for name in "qkvy"}
    nodes = " ".join(f"{name}t = {move[name]}({name})" for name in "qkv")
    nodes += f" s = MatMul(qt, kt) p = Softmax(s) o = MatMul(p, vt) y = {move['y']}(o)"
    steps = steps_of(nodes, {name: random([9, 9, 9]) for name in "qkv"}).split()
    assert "FusedAttention" in steps
    assert ("Transpose" in steps) == (operand in "qy" and permutation[-1] != 2)


@pytest.mark.parametrize(
    ("parts", "fuses"),
    [
        ("qh = Gather(t, i2) kh = Gather(t, i0) vh = Gather(t, i1)", True),
        (
            "a, b, c = Split<num_outputs = 3>(t) qh = Squeeze(a, l0) kh = Squeeze(b, l0) vh = Squeeze(c, l0)",
            True,
        ),
        ("a = Slice(t, l1, l2, l0) qh = Squeeze(a, l0) kh = Gather(t, i0) vh = Gather(t, i2)", True),
        ("qh = Gather<axis = 1>(t, i2) kh = Gather(t, i0) vh = Gather(t, back)", False),
        ("a = Slice(t, l1, l2, l1) qh = Squeeze(a, l1) kh = Gather(t, i0) vh = Gather(t, i2)", False),
    ],
)
def test_one_projection_for_queries_keys_and_values_is_read_in_place(parts, fuses):
    nodes = f"""t = Transpose<perm = [2, 0, 3, 1, 4]>(x) {parts} kt = Transpose<perm = [0, 1, 3, 2]>(kh)
        a2 = Mul(qh, factor) s = MatMul(a2, kt) p = Softmax(s) {MIX}"""
    constants = (
        {"factor": 0.4, "back": -1} | {f"i{i}": i for i in range(3)} | {f"l{i}": [i] for i in range(3)}
    )
    assert (steps_of(nodes, {"x": random([3, 5, 3, 2, 4])}, constants) == "FusedAttention") == fuses


@pytest.mark.parametrize("shape", [None, ["batch", 3, "length", 4]])
@pytest.mark.parametrize(("tail", "fuses"), [("length, size", True), ("size, length", False)])
def test_keys_transposed_between_reshapes(shape, tail, fuses):
    nodes = f"""lead = Shape<end = 2>(k) length = Shape<start = 2, end = 3>(k) size = Shape<start = 3>(k)
        flat = Concat<axis = 0>(rest, {tail}) full = Concat<axis = 0>(lead, size, length)
        a = Reshape(k, flat) b = Transpose<perm = [0, 2, 1]>(a) kt = Reshape(b, full)
        s = MatMul(q, kt) p = Softmax(s) y = MatMul(p, v)"""
    feeds = {name: random([2, 3, 5, 4]) for name in "qkv"}
    steps = steps_of(nodes, feeds, {"rest": [-1]}, shapes={"k": shape} if shape else None)
    assert (steps == "FusedAttention") == fuses
