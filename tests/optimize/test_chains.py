"""Element-wise chains, channel shuffles and repeated nodes, and the near misses of these rewrites."""

import re

import numpy as np
import pytest

import tercel
from support.oracle import random
from support.rewriting import check_two_threads, make_model, steps_of


@pytest.mark.parametrize("shape", [[2, 3, 1500], [3, 50, 37], [7, 200, 3], [2, 1, 1025]])
@pytest.mark.parametrize(
    "nodes",
    [
        "a = Mul(x, row) b = Add(a, row) y = Relu(b)",
        "a = Sub(x, column) y = Div(a, two)",
        "a = Tanh(x) b = Sigmoid(z) y = Mul(a, b)",
        "a = Softplus(x) b = Tanh(a) y = Mul(x, b)",
        "a = Add(plane, z) b = Elu<alpha = 0.5>(a) c = Sub(x, b) y = PRelu(c, row)",
        "a = Max(x, z) b = Clip(a, zero, two) c = Min(z, row) y = Sub(c, b)",
    ],
)
def test_elementwise_steps_become_one(shape, nodes):
    feeds = {"x": random(shape), "z": random(shape)[::-1].copy()}
    constants = {"row": random(shape[2:]), "column": random([shape[1], 1]), "plane": random([shape[0], 1, 1])}
    constants |= {"two": 2.0, "zero": 0.0}
    assert steps_of(nodes, feeds, constants) == "ElementwiseChain"
    check_two_threads(nodes, feeds, constants)


@pytest.mark.parametrize(
    ("nodes", "outputs", "steps"),
    [
        ("a = Tanh(x) y = Relu(a)", "a, y", "Tanh Relu"),
        ("a = Tanh(x) y = Mul(a, a)", "y", "Tanh Mul"),
        ("a = Tanh(row) y = Mul(x, a)", "y", "Tanh Mul"),
        ("a = Softmax(x) y = Relu(a)", "y", "Softmax Relu"),
        ("a = Tanh(row) y = Relu(a)", "y", "Tanh Relu"),
    ],
)
def test_what_does_not_join_a_chain(nodes, outputs, steps):
    assert steps_of(nodes, {"x": random([40, 40]), "row": random([40])}, outputs=outputs) == steps


def test_a_long_chain_is_cut():
    nodes = " ".join(f"v{i + 1} = Add(v{i}, c{i})" for i in range(20))
    constants = {f"c{i}": random([40]) + i for i in range(20)}
    assert (
        steps_of(nodes, {"v0": random([40, 40])}, constants, outputs="v20").split()
        == ["ElementwiseChain"] * 3
    )


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_a_chain_serves_any_size_and_keeps_nan(rows):
    feeds = {"x": np.tile(np.float32([np.nan, -1, 2]), (rows, 1))}
    assert steps_of("a = Neg(x) y = Relu(a)", feeds, shapes={"x": ["N", 3]}) == "ElementwiseChain"


@pytest.mark.parametrize(
    "nodes",
    [
        "a = Neg(x) y = PRelu(a, slope)",
        "a = PRelu(x, slope) b = Neg(x) y = Add(a, b)",
    ],
)
def test_a_slope_does_not_widen_a_chain(nodes):
    """ONNX broadcasts the slope in one direction only. Unrefused, the Neg would read beyond its input."""
    feeds = {"x": random([4, 8]), "slope": random([4, 8])}
    shapes = {"x": ["N", 8], "slope": ["N", 8]}
    assert steps_of(nodes, feeds, shapes=shapes) == "ElementwiseChain"
    model = make_model(nodes, feeds, {}, shapes=shapes).SerializeToString()
    for optimize in (False, True):
        with pytest.raises(tercel.Error, match=r"the slope has shape \[4, 8\], which cannot be broadcast"):
            tercel.Session(model, optimize=optimize).run(None, feeds | {"x": random([1, 8])})


def shuffled(after, groups=2, widths=(20, 20), perm="[0, 2, 1, 3, 4]", outputs="y"):
    channels = sum(widths)
    nodes = f"""a = Conv(x, wa) b = Conv(x, wb) c = Concat<axis = 1>(a, b)
        g = Reshape(c, grouped) t = Transpose<perm = {perm}>(g) s = Reshape(t, whole) {after}"""
    constants = {"wa": random([widths[0], 8, 1, 1]), "wb": random([widths[1], 8, 1, 1]) + 1}
    constants |= {"grouped": [2, groups, channels // groups, 3, 3], "whole": [2, channels, 3, 3]}
    constants |= {"one": [1], "two": [2], "back": [-18], "far": [99], "odd": [19, 21]}
    return steps_of(nodes, {"x": random([2, 8, 3, 3])}, constants, outputs=outputs).split()


@pytest.mark.parametrize(
    ("after", "left"),
    [
        ("y = Relu(s)", []),
        ("p, q = Split<axis = 1, num_outputs = 2>(s) y = Sub(p, q)", []),
        ("y = Slice(s, back, far, one)", []),
        ("y = Slice(s, one, far, one)", ["Slice"]),
        ("y = Slice(s, two, far, one, two)", ["Slice"]),
        ("y = Slice(s, two, far, two)", ["Slice"]),
        ("p, y = Split<axis = 1>(s, odd)", ["Split"]),
    ],
)
def test_a_shuffle_absorbs_its_neighbours(after, left):
    steps = shuffled(after)
    assert "Interleave" in steps
    assert [step for step in steps if step in ("Concat", "Reshape", "Slice", "Split")] == left


@pytest.mark.parametrize("options", [{"groups": 4}, {"widths": (10, 30)}])
def test_a_concat_of_other_parts_than_the_groups_stays(options):
    assert {"Concat", "Interleave"} <= set(shuffled("y = Relu(s)", **options))


@pytest.mark.parametrize(
    ("grouped", "whole", "fuses"),
    [
        ("two, half, h, w", "rest, h, w", True),
        ("rest, half, h, w", "c, h, w", True),
        ("two, rest, h, w", "rest, h, w", True),
        ("two, half, w, h", "rest, h, w", False),
        ("two, half, h, w", "rest, w, h", False),
    ],
)
def test_shuffles_of_images_of_any_size(grouped, whole, fuses):
    def shuffle(x, y):
        sizes = " ".join(f"{n} = Shape<start = {i}, end = {i + 1}>({x})" for i, n in enumerate("nchw"))
        nodes = f"""{sizes} half = Div(c, two) p = Concat<axis = 0>(n, {grouped}) g = Reshape({x}, p)
            t = Transpose<perm = [0, 2, 1, 3, 4]>(g) q = Concat<axis = 0>(n, {whole}) {y} = Reshape(t, q)"""
        return re.sub(r"\b([nchwpgtq]|half)\b", rf"\1_{y}", nodes)

    nodes = f"a = Conv(x, k) {shuffle('a', 'b')} {shuffle('b', 'y')}"
    constants = {"k": random([12, 8, 1, 1]), "two": [2], "rest": [-1]}
    steps = steps_of(nodes, {"x": random([2, 8, 3, 5])}, constants, shapes={"x": ["N", 8, "H", "W"]})
    assert steps.count("Interleave") == (2 if fuses else 0)


def test_another_permutation_is_no_shuffle():
    assert "Interleave" not in shuffled("y = Relu(s)", perm="[0, 2, 1, 4, 3]")


@pytest.mark.parametrize(
    ("nodes", "steps"),
    [
        ("a = Transpose(x) b = Transpose(x) c = Sin(a) d = Sin(b) y = Add(c, d)", "Transpose Sin Add"),
        ("a = Softmax<axis = 0>(x) b = Softmax<axis = 1>(x) y = Add(a, b)", "Softmax Softmax Add"),
        ("a = Sin(x) b = Sub(a, x) c = Sub(x, a) y = Mul(b, c)", "Sin Sub Sub Mul"),
    ],
)
def test_only_true_repeats_are_dropped(nodes, steps):
    assert steps_of(nodes, {"x": random([3, 3])}) == steps
    steps_of(nodes, {"x": random([3, 3])}, outputs="a, b, y")


def test_random_draws_are_not_repeats():
    feeds = {"x": random([64])}
    model = make_model("a = RandomNormalLike(x) b = RandomNormalLike(x) y = Sub(a, b)", feeds, {})
    assert np.any(tercel.Session(model.SerializeToString()).run(None, feeds)[0] != 0)
