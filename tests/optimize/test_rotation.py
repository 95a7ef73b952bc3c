import numpy as np
import pytest

from support.oracle import random
from support.rewriting import steps_of

SLICES = "first = Slice(x, zero, half, last)  second = Slice(x, half, end, last)"
TURNED = "negated = Neg(second)  turned = Concat<axis = -1>(negated, first)"
SUM = "a = Mul(x, c)  b = Mul(s, turned)  y = Add(a, b)"


def steps(nodes, half=11, angles=(2, 1, 5)):
    feeds = {"x": random([2, 3, 5, 22]), "c": random([*angles, 22]), "s": random([5, 22])}
    bounds = {"zero": 0, "half": half, "end": 2**62, "last": -1}
    return steps_of(nodes, feeds, {name: np.int64([value]) for name, value in bounds.items()})


@pytest.mark.parametrize("halves", [SLICES, "first, second = Split<axis = 3, num_outputs = 2>(x)"])
def test_rotate_half_is_one_step(simd_target, halves):
    assert steps(f"{halves} {TURNED} {SUM}") == "Rotation"
    assert steps(f"{halves} {TURNED} {SUM}", angles=(4, 1, 1, 1)) == "Rotation"


def test_near_misses():
    assert "Rotation" not in steps(f"{SLICES} {TURNED} {SUM}", half=10)
    assert "Rotation" not in steps(
        f"{SLICES} negated = Neg(first) turned = Concat<axis = -1>(negated, second) {SUM}"
    )
    assert "Rotation" not in steps(
        f"{SLICES} negated = Neg(second) turned = Concat<axis = -1>(first, negated) {SUM}"
    )
