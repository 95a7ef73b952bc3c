"""Float layers whose weights are stored in 8 or 16 bits, and graphs that are wholly of halves."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from support.command import save_model, tercel, tercel_json
from support.compare import assert_same
from support.compiled_cases import check_cases, model_of
from support.firmware import C, check_compiled, execute, run_compiled
from support.oracle import random, run_oracle

# The layer, the shape of its weights W, and their axis of filters.
LAYERS = [
    (
        "$c = Conv<pads=[1,1,1,1]>(x, W, bias); $r = Relu($c); "
        "MaxPool<kernel_shape=[2,2], strides=[2,2]>($r)",
        [7, 6, 3, 3],
        0,
    ),
    ("Conv<group=2, dilations=[1,2]>(x, W)", [10, 3, 3, 2], 0),
    ("$c = Conv<group=6, pads=[2,2,2,2]>(x, W); Add($c, x)", [6, 1, 5, 5], 0),
    ("ConvTranspose<strides=[2,2]>(x, W)", [6, 4, 3, 3], 1),
    ("$f = Flatten(x); $g = Gemm<transB=1>($f, W, bias); Tanh($g)", [7, 180], 0),
    ("$f = Flatten<axis=2>(x); MatMul($f, W)", [30, 8], 1),
]


def narrow_model(dtype, has_zero_points=False):
    """The model, and the same with weights that are floats."""
    feeds = {"x": random([1, 6, 5, 6])}
    narrow, wide, cases = {"bias": random([7])}, {}, []
    for i, (case, shape, axis) in enumerate(LAYERS):
        if np.issubdtype(dtype, np.integer):
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max + 1
            scales = narrow[f"s{i}"] = random([shape[axis]], low=0.001, high=0.003)
            zeros = narrow[f"z{i}"] = random([shape[axis]], dtype, low, high) * dtype(has_zero_points)
            narrow[f"w{i}"] = random(shape, dtype, low, high)
            wide[f"w{i}"] = np.moveaxis(
                (np.moveaxis(np.float32(narrow[f"w{i}"]), axis, -1) - zeros) * scales, -1, axis
            )
            source = f"DequantizeLinear<axis={axis}>(w{i}, s{i}, z{i})"
        else:
            narrow[f"w{i}"] = (random(shape) ** 5).astype(dtype)  # Some are subnormal.
            wide[f"w{i}"] = narrow[f"w{i}"].astype(np.float32)
            source = f"Cast<to=1>(w{i})"
        cases.append(f"$w = {source}; {case.replace('W', '$w')}")
    plain = [case.replace("W", f"w{i}") for i, (case, _, _) in enumerate(LAYERS)]
    return model_of(cases, feeds, **narrow), model_of(plain, feeds, **narrow | wide), feeds


def weight_bytes(model):
    report = tercel_json("compile", save_model(model), "-o", "out", "--name", "net", "--force")
    return sum(layer["flash_bytes"] for layer in report["layers"])


@pytest.mark.parametrize(
    ("dtype", "has_zero_points"),
    [(np.int8, False), (np.uint8, True), (np.float16, False), (ml_dtypes.bfloat16, False)],
)
def test_weights_stay_narrow(dtype, has_zero_points):
    narrow, wide, feeds = narrow_model(dtype, has_zero_points)
    assert weight_bytes(wide) * (np.dtype(dtype).itemsize / 4 + 0.2) > weight_bytes(narrow)
    expected = run_oracle(wide, feeds)
    assert_same(run_compiled(Path("out"), [feeds["x"]], expected), expected)


def test_weights_that_become_floats():
    infinite = random([40, 4], np.float16)
    infinite[3, 1] = np.inf
    cases = [
        "$w = Cast<to=1>(infinite); MatMul(row, $w)",
        "$w = DequantizeLinear(column, scale, zero); MatMul(row, $w)",
        "$w = Cast<to=1>(filters); ConvTranspose<group=2>(x, $w)",
    ]
    constants = {"column": random([40, 1], np.int8), "scale": np.float32(0.1), "zero": np.int8(3)}
    feeds = {"row": random([1, 40]), "x": random([1, 4, 5])}
    model = model_of(cases, feeds, infinite=infinite, filters=random([4, 3, 2], np.float16), **constants)
    check_compiled(model, feeds, atol=1e-4)


def test_a_cast_to_a_half_type_rounds():
    edges = [
        0,
        2**-25,
        3 * 2**-25,
        2**-14,
        1 + 2**-11,
        1 + 3 * 2**-11,
        1 + 2**-8,
        65519,
        65520,
        3.4e38,
        np.inf,
        np.nan,
    ]
    x = np.float32([*edges, *np.negative(edges), *random([50]) ** 9])
    y = check_cases([f"$h = Cast<to={to}>(x); Cast<to=1>($h)" for to in (10, 16)], {"x": x})
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(y, [np.float32(x.astype(t)) for t in (np.float16, ml_dtypes.bfloat16)])


def test_a_graph_of_halves_takes_and_gives_floats():
    case = (
        "$t = Transpose<perm=[0,2,1]>(x); $c = Conv($t, w, b); $r = Relu($c); "
        "$f = Flatten($r); $m = MatMul($f, m); Softmax($m)"
    )
    halves = {
        name: random(shape, np.float16) for name, shape in [("w", [8, 4, 3]), ("b", [8]), ("m", [56, 4])]
    }
    x = random([1, 9, 4])
    floats = model_of([case], {"x": x}, **{name: np.float32(values) for name, values in halves.items()})
    model = model_of([case], {"x": np.float16(x)}, **halves)
    assert weight_bytes(model) < 0.7 * weight_bytes(floats)
    tercel("compile", save_model(model), "-o", "out", "--name", "net", "--self-test")
    expected = run_oracle(floats, {"x": x})
    assert_same(run_compiled(Path("out"), [x], expected), expected)
    execute(*C, "out/net.c", "out/net_test.c", "-lm", "-o", "self_test")
    execute("./self_test")
