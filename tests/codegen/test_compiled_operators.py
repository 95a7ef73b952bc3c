"""The operators between a model's dense and convolution layers, many to a model."""

import numpy as np
import onnx
import onnx.parser
import pytest

from support.command import error_of, save_model, tercel
from support.compiled_cases import check_cases, model_of
from support.firmware import check_compiled, run_compiled
from support.oracle import random

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


ACTIVATIONS = [
    *["Relu", "LeakyRelu<alpha=0.3>", "Elu<alpha=0.7>", "Selu", "Celu<alpha=2.0>", "Sigmoid", "Tanh", "Exp"],
    *["HardSigmoid<alpha=0.3, beta=0.4>", "HardSwish", "Gelu", 'Gelu<approximate="tanh">', "Softplus"],
    *["Softsign", "Mish", "Abs", "Neg", "Erf", "Reciprocal", "Floor", "Ceil", "Round"],
]


def test_functions_of_one_element():
    x = np.float32([*np.linspace(-12, 12, 97), -80, 80, -1e-4, 1e-4])
    others = [
        "ThresholdedRelu<alpha=0.5>",
        "Shrink<lambd=1.0, bias=0.25>",
        "Sign",
        "Sin",
        "Cos",
        "Atan",
        "Asinh",
    ]
    check_cases(
        [
            *(f"{name}(x)" for name in ACTIVATIONS + others),
            *(f"{name}(p)" for name in ["Log", "Sqrt", "Tan", "Asin", "Acos", "Atanh", "Sinh", "Cosh"]),
            "$a = Exp(p); Acosh($a)",
            "$a = Sigmoid(x); Mul(x, $a)",
            "Clip(x, low, high)",
            "Clip(x, , high)",
            "$a = Neg(x); $b = Tanh($a); Elu($b)",
        ],
        {"x": x, "p": random([9], low=0.1, high=0.9)},
        low=np.float32(-1),
        high=np.float32(6),
    )


def test_nan_propagates():
    x = random([2, 4])
    x[0, 1] = np.nan
    cases = [f"{name}(x)" for name in [*ACTIVATIONS, "Softmax", "LogSoftmax"]]
    cases += ["Max(x, c)", "Max(c, x)", "Min(x, c)", "Min(c, x)", "ReduceMax(x, last)", "ReduceMin(x, last)"]
    model = model_of(cases, {"x": x}, c=random([4]), last=[-1])
    for case, y in zip(cases, check_compiled(model, {"x": x}, peer=False), strict=True):
        assert np.isnan(y[0]).any(), case
        assert not np.isnan(y[1]).any(), case


def test_exponentials_keep_their_digits_over_the_whole_range():
    small = np.geomspace(1e-20, 1, 200)
    x = np.float32([*np.linspace(-86.9, 88.7, 4001), *small, *-small, -np.inf, -200, 88.8, 200, np.inf])
    results = check_compiled(
        model_of(["Exp(x)", "Sigmoid(x)", "Tanh(x)", "Elu(x)"], {"x": x}), {"x": x}, peer=False
    )
    wide = np.float64(x)
    exact = [np.exp(wide), 1 / (1 + np.exp(-wide)), np.tanh(wide), np.where(x < 0, np.expm1(wide), wide)]
    for y, expected in zip(results, exact, strict=True):
        with np.errstate(over="ignore"):
            np.testing.assert_allclose(y, np.float32(expected), rtol=6e-7, atol=2e-38)


def test_broadcasting():
    shapes = {
        "x": [2, 3, 4, 17],
        "same": [2, 3, 4, 17],
        "one": [1],
        "row": [17],
        "plane": [3, 1, 1],
        "gaps": [2, 1, 4, 1],
    }
    feeds = {name: random(shape, low=0.5, high=2) for name, shape in shapes.items()}
    cases = [
        f"{op}(x, {b})" for op in ["Add", "Sub", "Mul", "Div", "Min", "Max", "Pow"] for b in list(shapes)[1:]
    ]
    cases += [f"$a = Neg(x); Sub({b}, $a)" for b in shapes]
    cases += [
        "Div(plane, gaps)",
        "Sum(row, gaps, x)",
        "Mean(x, same, x)",
        "Sum(x)",
        "Pow(x, two)",
        "Pow(x, three)",
    ]
    cases += ["$a = Log(x); PRelu($a, plane)", "$a = Log(x); Mul($a, $a)", "$a = Log(x); Sum($a, same, $a)"]
    check_cases(cases, feeds, two=np.float32(2), three=np.int64(3))


def test_an_operand_that_is_a_part_of_the_other_is_not_overwritten():
    cases = [
        f"$a = Neg(x); $b = Gather($a, first); $c = Sub({pair}); Abs($c)" for pair in ["$a, $b", "$b, $a"]
    ]
    check_cases(cases, {"x": random([5, 20])}, first=np.int64(0))


def test_pairs_of_constants_for_each_channel():
    shapes = {
        "one": [],
        "row": [5],
        "plane": [3, 1, 1],
        "inside": [3, 4, 1],
        "gaps": [3, 1, 5],
        "wider": [2, 1, 1, 1, 1],
    }
    constants = {
        f"{name}{i}": random(shape, low=0.5, high=2) for name, shape in shapes.items() for i in (1, 2)
    }
    pairs = [(f"{name}1", f"{name}2") for name in shapes] + [("row1", "plane2"), ("one1", "row2")]
    cases = [f"$a = {f}(x, {a}); {g}($a, {b})" for f, g in [("Mul", "Add"), ("Sub", "Div")] for a, b in pairs]
    for i, case in enumerate(cases):  # Equal first steps would be merged, and then have two readers.
        cases[i] = case.replace("(x,", f"(x{i},")
    feeds = {f"x{i}": random([2, 3, 4, 5]) for i in range(len(cases))}
    cases.append("BatchNormalization(x0, c, c, c, c)")
    check_cases(cases, feeds, c=random([3], low=0.5, high=2), **constants)


def test_masks():
    feeds = {
        "x": np.float32(random([3, 4], np.int32, -1, 2)),
        "r": np.float32([0, 1, np.nan, -1]),
        "m": random([3, 1], bool),
    }
    cases = [f"{op}(x, r)" for op in ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]]
    cases += [f"$a = Less(x, r); {op}($a, m)" for op in ["And", "Or", "Xor"]]
    check_cases(
        [*cases, "Not(m)", "Where(m, x, half)", "$a = Less(x, r); Where($a, half, x)"],
        feeds,
        half=np.float32(0.5),
    )


def test_softmax_and_normalisations():
    cases = [
        f"{op}<axis={axis}>(x)" for op in ["Softmax", "LogSoftmax", "LpNormalization"] for axis in (0, 1, -1)
    ]
    cases += [
        "$a = Mul(x, large); Softmax($a)",
        "LpNormalization<p=1>(x)",
        "LayerNormalization(x, row, row)",
        "$a = Neg(x); LayerNormalization<axis=1, epsilon=0.1>($a, plane)",
        "RMSNormalization(x, row)",
        "InstanceNormalization<epsilon=0.01>(x, scale, bias)",
        "$a = Abs(x); GroupNormalization<num_groups=2>($a, scale, bias)",
    ]
    constants = {"row": random([5]), "plane": random([6, 5]), "scale": random([6]), "bias": random([6])}
    check_cases(cases, {"x": random([2, 6, 5])}, 23, large=np.float32(200), **constants)


def test_reductions():
    axes = {"first": [0], "last": [-1], "middle": [1, 2], "apart": [0, 3], "unit": [2], "three": [0, 2, 4]}
    names = ["Sum", "Mean", "Max", "Min", "SumSquare", "L2"]
    cases = [f"Reduce{name}<keepdims={i % 2}>(x, {each})" for name in names for i, each in enumerate(axes)]
    cases += [
        "ReduceMean(x)",
        "ReduceSum<noop_with_empty_axes=1>(x)",
        "GlobalAveragePool(x)",
        "GlobalMaxPool(x)",
    ]
    cases += [
        f"$a = Round(x); {op}<axis={axis}, select_last_index={last}, keepdims={last}>($a)"
        for op in ["ArgMax", "ArgMin"]
        for axis in (1, -1)
        for last in (0, 1)
    ]
    check_cases(cases, {"x": random([2, 3, 1, 4, 5])}, **axes)


def test_products_of_computed_matrices():
    shapes = {"a": [2, 1, 3, 5], "b": [4, 5, 6], "m": [5, 9], "v": [5]}
    cases = [f"MatMul({pair})" for pair in ["a, b", "a, m", "a, v", "v, b", "v, v", "left, b", "a, stack"]]
    check_cases(
        cases,
        {name: random(shape) for name, shape in shapes.items()},
        left=random([2, 5]),
        stack=random([2, 5, 4]),
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_shape_operators(dtype):
    cases = [
        *["Transpose(x)", "Transpose<perm=[1, 0, 2]>(x)", "Tile(x, repeats)", "Expand(column, wide)"],
        *[f"Concat<axis={axis}>(x, z, x)" for axis in (0, 1, -1)],
        *["Slice(x, one, far)", "Slice(x, one, far, two, two)", "Slice(x, far, before, one, back)"],
        *[f"$a, $b = Split<axis={axis}, num_outputs=2>(x); Concat<axis={axis}>($b, $a)" for axis in (0, 2)],
        *[
            f"Gather<axis={axis}>(x, {each})"
            for axis in (0, 2)
            for each in ["back", "even", "mixed", "i", "j"]
        ],
        *[f'Pad<mode="{mode}">(x, pads)' for mode in ["constant", "reflect", "edge", "wrap"]],
        *["Pad(x, crops, value)", 'Pad<mode="edge">(x, crops)', "Pad(x, even, value, back)"],
    ]
    feeds = {
        name: random(shape, dtype) for name, shape in [("x", [3, 4, 5]), ("z", [3, 4, 5]), ("column", [4, 1])]
    }
    feeds |= {"i": np.int64([[2, -1], [0, -3]]), "j": np.int32([1, 1, -2])}
    lists = {
        "one": [1],
        "two": [2],
        "back": [-1],
        "far": [99],
        "before": [-99],
        "even": [0, 2],
        "mixed": [2, 0, -2],
    }
    lists |= {
        "repeats": [2, 1, 3],
        "wide": [2, 4, 3],
        "pads": [0, 2, 1, 1, 0, 3],
        "crops": [-1, 2, 0, 1, -2, -1],
    }
    check_cases(cases, feeds, value=dtype(7), **lists)


def test_an_index_out_of_range_gives_nan(tmp_path):
    table = random([4, 3])
    feeds = {"i": np.int64([3, 4, -4, -5, 2**32, -(2**63)])}
    tercel(
        "compile", save_model(model_of(["Gather(table, i)"], feeds, table=table)), "-o", ".", "--name", "net"
    )
    (y,) = run_compiled(tmp_path, [feeds["i"]], [np.zeros([6, 3], np.float32)])
    np.testing.assert_array_equal(y[[0, 2]], table[[3, 0]])
    assert np.isnan(y[[1, 3, 4, 5]]).all()


def test_resize():
    cases = [
        f'Resize<mode="{mode}", coordinate_transformation_mode="{coordinates}">(x, , {target})'
        for mode in ["nearest", "linear", "cubic"]
        for coordinates in ["half_pixel", "align_corners", "asymmetric"]
        for target in ["scales", ", sizes"]
    ]
    cases += [
        'Resize<nearest_mode="ceil", axes=[3]>(x, , twice)',
        'Resize<mode="linear", antialias=1>(x, , , sizes)',
    ]
    constants = {"scales": np.float32([1, 1, 2, 3]), "sizes": [1, 2, 7, 4], "twice": np.float32([2])}
    check_cases(cases, {"x": random([1, 2, 4, 6])}, **constants)


def test_casts():
    types = {
        "f": np.float32,
        "b": bool,
        "c": np.int8,
        "u": np.uint8,
        "s": np.int16,
        "i": np.int32,
        "l": np.int64,
    }
    feeds = {name: random([9], dtype, 0, 100) for name, dtype in types.items()}
    feeds |= {"wide": np.float32([-2.7, 0.5, 3e9, -7e15]), "long": np.int64([-5, 2**40 + 300])}
    numbers = [onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in types.values()]
    cases = [f"Cast<to={to}>({name})" for name in types for to in numbers]
    check_cases(
        [*cases, "Cast<to=7>(wide)", "Cast<to=9>(wide)", "Cast<to=1>(long)", "Cast<to=3>(long)"], feeds
    )


def test_the_attributes_of_older_opsets():
    cases = [
        "Softmax(x)",
        "Clip<min=-0.5, max=0.25>(x)",
        "Pad<pads=[0, 1, 0, 0, 0, 2], value=1.5>(x)",
        "Slice<starts=[1], ends=[3], axes=[2]>(x)",
        "ReduceSum<axes=[1]>(x)",
        "$a, $b = Split<axis=2, split=[1, 3]>(x); Neg($b)",
        "Upsample(x, scales)",
    ]
    check_cases(cases, {"x": random([2, 3, 4])}, 9, scales=np.float32([1, 1, 2]))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("Div(i, i)", "only for float"),
        ("Clip(x, s)", "bounds must be constant"),
        ("$a, $mean = LayerNormalization(x, x); Add($a, $mean)", "'Mean'"),
        ('Resize<coordinate_transformation_mode="tf_crop_and_resize">(x, roi, , size)', "tf_crop_and_resize"),
    ],
)
def test_refusals(case, message):
    feeds = {"x": random([4]), "s": random([]), "i": random([4], np.int32)}
    model = model_of([case], feeds, roi=np.float32([0, 1]), size=[8])
    assert message in error_of("compile", save_model(model), "-o", "out")


def test_batch_normalization_with_a_large_mean():
    mean = np.float32([0, 1013, -1e5])
    x = random([2, 3, 4]) + mean[:, None]
    constants = {"scale": random([3]), "bias": random([3]), "mean": mean, "var": np.float32([1, 64, 0.25])}
    model = model_of(["BatchNormalization(x, scale, bias, mean, var)"], {"x": x}, **constants)
    (y,) = check_compiled(model, {"x": x}, peer=False)
    scale, bias, mean, variance = (np.float64(each)[:, None] for each in constants.values())
    np.testing.assert_allclose(y, (x - mean) / np.sqrt(variance + 1e-5) * scale + bias, atol=1e-6)


def test_transposed_convolutions_with_groups():
    cases = [
        "$c = ConvTranspose<group=2, strides=[2,3], pads=[1,0,0,1], output_padding=[1,0]>(x, w, b); Relu($c)",
        "ConvTranspose<group=6, strides=[1,2], dilations=[2,1]>(x, each)",
    ]
    check_cases(
        cases, {"x": random([2, 6, 3, 4])}, w=random([6, 5, 2, 3]), b=random([10]), each=random([6, 1, 3, 3])
    )


def test_products_and_logarithms_of_sums():
    cases = [
        f"{name}(x, {axes})" for name in ("ReduceProd", "ReduceLogSumExp") for axes in ("ends", "middle")
    ]
    check_cases(
        [*cases, "$a = Mul(x, large); ReduceLogSumExp($a, middle)"],
        {"x": random([2, 3, 4])},
        ends=[0, 2],
        middle=[1],
        large=np.float32(500),
    )
