"""Random nests of If, Loop, sequences, views and shapes that depend on data, against ONNX Runtime."""

import itertools
from random import Random

import numpy as np
import onnx.parser
import pytest

import tercel
from support.oracle import random, run_oracle, with_header

CONSTANTS = """<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] flat = {-1},
    int64 few = {9}, int64 trips = {3}, int64 second = {1}, float half = {0.5}>"""

# Each makes `$y` from `{a}` and `{b}`, and all three have the inputs' shape. `$` makes a name unique.
PIECES = [
    "$y = Sin({a})",
    "$y = Identity({a})",
    "$y = Add({a}, {b})",
    "$y = Max({a}, {b})",
    "$y = Softmax<axis = 0>({a})",
    "$j = Concat<axis = 0>({a}, {b}) $p, $y = Split<num_outputs = 2>($j)",
    "$s = Shape({b}) $f = Reshape({a}, flat) $y = Reshape($f, $s)",
    "$s = Shape({a}) $y = Expand(half, $s)",
    "$r = Slice({a}, one, two) $y = Add($r, {b})",
    "$t = Transpose({a}) $c = Cos($t) $y = Transpose($c)",
    "$r = Relu(x) $n = NonZero($r) $c = Cast<to = 1>($n) $t = ReduceSum<keepdims = 0>($c) $s = Sign($t)"
    " $y = Add({a}, $s)",
    "$l = SequenceConstruct({a}) $m = SequenceInsert($l, {b}) $y = SequenceAt($m, second)",
]


class Generator:
    def __init__(self, seed):
        self.dice = Random(seed)
        self.numbers = itertools.count()

    def graph(self, values, outputs, length, depth):
        """Nodes that may read `values`, and define `outputs`."""
        values, nodes = list(values), []
        for _ in range(length):
            prefix = f"v{next(self.numbers)}_"
            nest = self.dice.choice([self.branches, self.loop, None, None, None]) if depth < 2 else None
            a, b = self.dice.choice(values[-3:]), self.dice.choice(values)
            piece = (
                nest(values, prefix, a, b, depth + 1) if nest else self.dice.choice(PIECES).format(a=a, b=b)
            )
            nodes.append(piece.replace("$", prefix))
            values += [prefix + name for name in ("zwy" if nest == self.loop else "zy" if nest else "y")]
        sources = [values[-1], *self.dice.choices(values, k=len(outputs) - 1)]
        return "\n".join(nodes + [f"{y} = Identity({x})" for y, x in zip(outputs, sources, strict=True)])

    def branches(self, values, prefix, a, b, depth):
        def branch(name):
            nodes = self.graph(
                values, [f"{prefix}{name}0", f"{prefix}{name}1"], self.dice.randrange(4), depth
            )
            return f"{name}_branch = {name} () => (float[] ${name}0, float[] ${name}1) {{ {nodes} }}"

        return f"$y, $z = If<{branch('then')}, {branch('else')}>({self.dice.choice(['c0', 'c1', 'small'])})"

    def loop(self, values, prefix, a, b, depth):
        carried, outputs = [prefix + "u", prefix + "v"], [prefix + name for name in "pqr"]
        nodes = self.graph(values + carried, outputs, self.dice.randrange(4), depth)
        return f"""$y, $z, $rows = Loop<body = b (int64 $i, bool $go, float[] $u, float[] $v)
            => (bool $on, float[] $p, float[] $q, float[] $r) {{ $on = Identity($go) {nodes} }}>
            (trips, "", {a}, {b}) $w = ReduceMean<keepdims = 0>($rows, zero)"""


@pytest.mark.parametrize("seed", range(40))
def test_each_run_agrees(seed):
    generator = Generator(seed)
    nodes = generator.graph(["x", "w"], ["y", "z"], 8, 0)
    text = with_header(f"""g (float[N, M] x, float[N, M] w, bool c0, bool c1) => (float[] y, float[] z)
        {CONSTANTS} {{ size = Size(x) small = Less(size, few) {nodes} }}""")
    shapes = generator.dice.choices([[2, 3], [3, 2], [4, 5], [130, 131]], k=6)
    feeds = [
        {"x": random(shape), "w": random(shape), "c0": np.array(i % 2 == 0), "c1": np.array(i % 3 == 0)}
        for i, shape in enumerate(shapes)
    ]
    session = tercel.Session(text.encode())
    # All run first, so that a later run has its chance to spoil an earlier result.
    for results, each in zip([session.run(None, each) for each in feeds], feeds, strict=True):
        for result, expected in zip(results, run_oracle(onnx.parser.parse_model(text), each), strict=True):
            np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-4, strict=True)
