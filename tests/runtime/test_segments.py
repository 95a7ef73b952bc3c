"""One session meets other shapes, sizes and branches from run to run, and its plans must suit each."""

import numpy as np
import onnx.parser
import pytest

import tercel
from support.oracle import random, refused, run_oracle, with_header

CONSTANTS = """<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] flat = {-1},
    int64 few = {8}, int64 trips = {3}, float nil = {0}, float half = {0.5}, float third = {0.3}>"""


def choice(outputs, condition, when_true, when_false):
    """A branch is its outputs and its nodes."""
    first, second = (f"({', '.join(f'float[] {name}' for name in names.split())}) {{ {nodes} }}"
                     for names, nodes in (when_true, when_false))  # fmt: skip
    return f"{outputs} = If<then_branch = t () => {first}, else_branch = e () => {second}>({condition})\n"


def loop(outputs, start, nodes, kind="float[]", row=""):
    """The body takes `v` and gives `w`."""
    body = f"b (int64 i, bool go, {kind} v) => (bool on, {kind} w{row}) {{ on = Identity(go) {nodes} }}"
    return f'{outputs} = Loop<body = {body}>(trips, "", {start})\n'


IS_SMALL = "size = Size(x) small = Less(size, few)\n"
FOUND = (
    "r = Relu(x) places = NonZero(r) found = Cast<to = 1>(places) total = ReduceSum<keepdims = 0>(found)\n"
)
LIST = "seq(float[])"
CASES = {
    "a branch by shape": IS_SMALL
    + choice(
        "y, z", "small", ("a b", "a = Sin(x) b = Reshape(a, flat)"), ("c d", "c = Cos(x) d = Identity(x)")
    ),
    "a branch by data": "s = Sin(x)"
    + choice("p, z", "c0", ("a b", "a = Neg(s) b = Identity(half)"), ("c d", "c = Abs(x) d = Transpose(s)"))
    + "y = Sub(p, s)",
    "nested branches": IS_SMALL
    + choice(
        "y",
        "c0",
        ("p", choice("p", "small", ("a", "a = Sin(x)"), ("b", FOUND + "b = Mul(x, total)"))),
        ("q", "n = Not(c0)" + choice("q", "n", ("c", "c = Cos(x)"), ("d", "d = Neg(x)"))),
    )
    + "z = Neg(y)",
    "parts that outlive their segment": "s = Sin(x) t = Cos(x) j = Concat<axis = 0>(s, t)"
    + "a = Slice(j, one, two) b = Slice(x, zero, one) z = Reshape(t, flat)"
    + FOUND
    + "e = Mul(s, total) y = Concat<axis = 0>(a, b, e, j)",
    "shapes that outlive their segment": "shape = Shape(x) t = Transpose(x)"
    + FOUND
    + "f = Reshape(t, flat) m = Mul(f, total) y = Reshape<allowzero = 1>(m, shape) z = Reshape(found, flat)",
    "steps that nearly repeat": """a = Softmax<axis = 0>(x) b = Softmax<axis = 1>(a) c = Softmax<axis = 0>(b)
        d = Pow(c, half) e = Transpose(d) f = Transpose<perm = [0, 1]>(c) g = Pow(f, third)
        h = Slice(g, zero, one) k = Slice(d, one, two) y = Concat<axis = 0>(h, k) z = Softmax<axis = 0>(e)""",
    "a value handed on": "s = Sin(x)" + loop("y", "s", "w = Identity(v)") + loop("z", "x", "w = Identity(s)"),
    "rows that are parts": loop("y, z", "x", "w = Sin(v) part = Slice(w, zero, one)", row=", float[] part"),
    "a sequence that is read again": "start = SequenceConstruct(x)"
    + loop(
        "all, z",
        "start",
        "w = SequenceInsert(v, x) first = SequenceLength(v) n = Cast<to = 1>(first)",
        LIST,
        ", float[] n",
    )
    + "more = SequenceInsert(all, x) fewer = SequenceErase(all) a = ConcatFromSequence<axis = 0>(start)"
    + "b = ConcatFromSequence<axis = 0>(more) c = ConcatFromSequence<axis = 0>(fewer)"
    + "y = Concat<axis = 0>(a, b, c)",
    "a sequence that grows in a branch": "start = SequenceConstruct(x)"
    + loop(
        "all",
        "start",
        f"""w = If<then_branch = t () => ({LIST} a) {{ s = Sin(x) a = SequenceInsert(v, s) }},
                   else_branch = e () => ({LIST} b) {{ b = SequenceInsert(v, x) }}>(c0)""",
        LIST,
    )
    + "y = ConcatFromSequence<axis = 0>(all) z = ConcatFromSequence<axis = 1>(start)",
}


@pytest.mark.parametrize("case", CASES)
def test_each_run_gets_its_own_results(case):
    text = with_header(
        f"g (float[N, M] x, bool c0) => (float[] y, float[] z) {CONSTANTS} {{ {CASES[case]} }}"
    )
    shapes = 2 * [[2, 3], [3, 2], [3, 2], [130, 131], [4, 5]]
    feeds = [{"x": random(shape), "c0": np.array(i % 3 == 0)} for i, shape in enumerate(shapes)]
    expected = [run_oracle(onnx.parser.parse_model(text), each) for each in feeds]
    for optimize in (False, True):
        session = tercel.Session(text.encode(), optimize=optimize)
        # All run first, so that a later run has its chance to spoil an earlier result.
        for results, wanted in zip([session.run(None, each) for each in feeds], expected, strict=True):
            for result, value in zip(results, wanted, strict=True):
                np.testing.assert_allclose(result, value, rtol=1e-4, atol=1e-5, strict=True)


def test_an_error_in_a_branch_names_the_if_too():
    nodes = choice("y", "c0", ("a", "a = Add(x, w)"), ("b", "b = Neg(x)"))
    text = f"g (float[N] x, float[M] w, bool c0) => (float[] y) {{ {nodes} }}"
    feeds = {"x": random([2]), "w": random([3]), "c0": np.array(True)}
    refused(text, feeds, match=r"node 'y' \(If\).*node 'a' \(Add\)")
