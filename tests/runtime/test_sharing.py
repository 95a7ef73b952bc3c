"""Tensors that share memory keep their values: views, parts of a Concat, steps in place and pooled blocks."""

import numpy as np
import pytest

import tercel
from support.oracle import random
from support.rewriting import make_model, steps_of

SPLIT = "Split<num_outputs = 2>"
JOIN = "Concat<axis = 0>"


@pytest.mark.parametrize("rows", [0, 4])
@pytest.mark.parametrize(
    ("nodes", "outputs"),
    [
        (f"a, b = {SPLIT}(x) y = Sub(b, a)", "a, b, y"),
        (f"s = Sin(x) a, b = {SPLIT}(s) y = Sub(b, a)", "b, s, y"),
        (f"s = Sin(x) a, b = {SPLIT}(s) c = Neg(a) d = Cos(x) y = {JOIN}(b, c, d, a)", "b, y"),
        ("s = Sin(x) a = Slice(s, one, two) b = Sub(s, a) y = Cos(b)", "y"),
        ("s = Sin(x) a = Slice(s, two, one) y = Neg(a)", "a, y"),
        (f"a = Sin(x) b = Cos(x) c = {JOIN}(a, b, a) d = {JOIN}(b, c, x) y = Neg(d)", "y"),
        (f"a = Sin(x) b = Cos(x) c = {JOIN}(a, b) d = {JOIN}(b, a) y = Sub(c, d)", "a, c, y"),
        (f"a = Sin(x) b = Cos(x) c = {JOIN}(a, b) d = Neg(c) e = Cos(d) y = {JOIN}(e, a)", "y"),
        (f"a = Sin(x) b = Neg(a) c = {JOIN}(b) y = Cos(c)", "y"),
        ("a = Sin(x) b = Neg(a) c = Mul(b, b) d = Sub(c, a) y = Cos(d)", "y"),
        ("a = Sin(x) b = Neg(a) y = Cos(b)", "a, a, y"),
        ("a = Sin(x) b = Cos(x) c = Sum(x, b, a) y = Cos(c)", "y"),
        ("a = Sin(x) b = Cos(x) c = Mul(a, b) d = Tanh(c) e = Sub(d, a) y = Cos(e)", "y"),
    ],
)
def test_shared_memory_keeps_each_value(rows, nodes, outputs):
    feeds = {"x": random([rows, 601])}
    original = feeds["x"].copy()
    steps_of(nodes, feeds, {"one": [1], "two": [2]}, outputs=outputs, oracle="reference")
    np.testing.assert_array_equal(feeds["x"], original)


def test_later_runs_leave_the_results_in_pooled_blocks_alone():
    feeds = {"x": random([1]), "size": np.int64([1])}
    model = make_model("a = Expand(x, size) b = Neg(a) c = Abs(b) y = Sub(b, c)", feeds, {}, outputs="a, y")
    session = tercel.Session(model.SerializeToString())
    cases = list(enumerate([50_000, 50_000, 40_000, 300_000, 0, 20_000], start=1))
    results = [session.run(None, {"x": np.float32([x]), "size": np.int64([size])}) for x, size in cases]
    for (x, size), (a, y) in zip(cases, results, strict=True):
        np.testing.assert_array_equal(a, np.full(size, x))
        np.testing.assert_array_equal(y, np.full(size, -2 * x))
