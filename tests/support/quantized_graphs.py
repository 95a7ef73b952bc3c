"""Small graphs in QDQ form, and the check that every integer step must pass."""

import numpy as np

import tercel
from support.compare import assert_same
from support.oracle import random, run_oracle
from support.rewriting import make_model
from tercel import _core

TYPES = [np.uint8, np.int8]
PLUMBING = {"Identity", "Transpose"}


def any_bytes(shape, dtype=np.uint8):
    """A third are the type's lowest or highest value."""
    limits = np.iinfo(dtype)
    values = random(shape, dtype, limits.min, limits.max + 1)
    draw = random(shape, low=0, high=6)
    return np.where(draw < 1, limits.min, np.where(draw < 2, limits.max, values)).astype(dtype)


def activation(name, dtype=np.uint8, scale=0.023, offset=119):
    """The constants NAMEs and NAMEz: a scale, and a zero point that lies `offset` above the lowest value."""
    return {f"{name}s": np.float32(scale), f"{name}z": dtype(np.iinfo(dtype).min + offset)}


def dq(name, attributes=""):
    """Defines NAMEf."""
    return f" {name}f = DequantizeLinear {attributes} ({name}, {name}s, {name}z) "


def q(name):
    """Quantises NAMEr."""
    return f" {name} = QuantizeLinear({name}r, {name}s, {name}z) "


def check_integers(nodes, feeds, constants, *, steps_off=1, rtol=0, oracle="reference", threads=1, **options):
    """On each instruction set, the result has the plain path's bits, which are within a step of the oracle's.

    Returns the program's steps, without Transposes and the flips of signed inputs and outputs.
    """
    model = make_model(nodes, feeds, constants, **options)
    binary = model.SerializeToString()
    plain = tercel.Session(binary, 1, False).run(None, feeds)
    for result, expected in zip(plain, run_oracle(model, feeds, oracle), strict=True):
        assert result.dtype == expected.dtype
        slack = steps_off if expected.dtype.kind in "iu" else 1e-5 * np.abs(expected).max()
        np.testing.assert_allclose(result.astype(float), expected, rtol=0, atol=slack)
    try:
        for target in _core.integer_targets():
            _core.use_simd_target(target)
            results = tercel.Session(binary, threads).run(None, feeds)
            assert_same(results, plain, rtol=0, atol=rtol * np.abs(plain[0]).max(), where=f"{target}: output")
    finally:
        _core.use_simd_target(None)
    steps = [step for step in _core.steps(binary) if step not in PLUMBING]
    for _ in (array for array in feeds.values() if array.dtype == np.int8):
        if "Table" in steps[:-1]:
            steps.remove("Table")
    if plain[0].dtype == np.int8 and steps[1:][-1:] == ["Table"]:
        steps.pop()
    return " ".join(steps)
