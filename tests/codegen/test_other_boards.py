"""Compiled models on an Uno, whose flash is apart from its RAM, and their builds for other processors."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from support.command import save_model, tercel
from support.compare import assert_same
from support.compiled_cases import model_of
from support.firmware import C, execute
from support.int8_networks import LAYERS, Network
from support.integer_c import in_micro
from support.keras_lite import conv, dense, layer, lite_model, load_json, pool, predict, reshape, save_json
from support.oracle import random, run_oracle
from support.other_boards import (
    TOOLCHAINS,
    UNO_RAM,
    build_for,
    constants_in_ram,
    needs_cross_compilers,
    needs_uno,
    run_samples_on_uno,
    section_sizes,
)
from support.paths import ROOT, SAMPLES_DIR

OUT = Path("out")


def compile_model(path):
    """Returns the RAM that it reports."""
    return json.loads(tercel("compile", path, "-o", OUT, "--name", "net", "--json").stdout)["ram_bytes"]


def check_classes_on_uno(path, model, x):
    reported = compile_model(path)
    expected = np.float32(predict(model, x))
    runs, ram = run_samples_on_uno(OUT, [[np.float32(row)] for row in x], [expected[0]])
    scores = np.array([y for (y,) in runs])
    assert scores.argmax(axis=1).tolist() == expected.argmax(axis=1).tolist()
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    assert ram <= reported <= UNO_RAM
    assert constants_in_ram("avr", OUT / "uno.elf") == 0


@needs_uno
def test_a_gesture_network_whose_weights_exceed_the_ram():
    layers = [
        reshape(20, 3),
        conv(3, 6),
        pool(),
        conv(6, 8, 3, 1, "same"),
        layer("Flatten"),
        dense(72, 13, "relu"),
    ]
    model = lite_model([60], *layers, dense(13, 5, "softmax"))
    check_classes_on_uno(save_json(model), model, random([6, 60], low=-3, high=3))


@needs_uno
@pytest.mark.skipif(not SAMPLES_DIR.is_dir(), reason=f"{SAMPLES_DIR} is missing")
def test_the_gesture_sample():
    path = SAMPLES_DIR / "keras-lite" / "fm623a-gesture" / "model.json"
    check_classes_on_uno(path, load_json(path), random([20, 60]))


def ml(call):
    return f"ai.onnx.ml.{call}"


STUMP = (
    "nodes_treeids=[0,0,0], nodes_nodeids=[0,1,2], nodes_featureids=[3,0,0], nodes_values=[0.1,0.0,0.0],"
    'nodes_modes=["BRANCH_LT","LEAF","LEAF"], nodes_truenodeids=[1,0,0], nodes_falsenodeids=[2,0,0],'
    "target_treeids=[0,0], target_nodeids=[1,2], target_ids=[0,0], target_weights=[0.25,0.5], n_targets=1"
)
SVC = (
    'classlabels_ints=[4,7,9], kernel_type="RBF", kernel_params=[0.5,0.0,3.0], vectors_per_class=[1,1,1],'
    "support_vectors=[0.1,0.2,0.3,0.4,-0.5,0.6,0.7,0.1,0.9,-0.3,0.2,0.2], rho=[0.1,-0.2,0.3],"
    "coefficients=[1.0,-1.0,-0.5,0.7,0.3,-0.9], prob_a=[-1.0,-2.0,-1.5], prob_b=[0.1,0.0,-0.1]"
)

# Each group fits an Uno. Together they reach each kind of constant that a kernel reads.
GROUPS = {
    "products": [
        "$c = Conv<pads=[1,1]>(x, w, bias); Add($c, image)",
        "Conv<group=4, pads=[1,1]>(x, depthwise)",
        "ConvTranspose<group=2, strides=[2]>(x, w_groups)",
        "$m = MatMul(row, matrix); $r = Add($m, wide); Add($r, wide)",
        "MatMul(square, x)",
        "AveragePool<kernel_shape=[2]>(x)",
    ],
    "narrow": [
        "$w = DequantizeLinear<axis=0>(w_bytes, scales, zero_points); Conv(x, $w)",
        "$w = Cast<to=1>(halves); $f = Flatten(x); MatMul($f, $w)",
    ],
    "recurrent": [
        "$y, $h = LSTM<hidden_size=2>(x, lstm_w, lstm_r, , , state, state); Identity($h)",
        "$y, $h = GRU<hidden_size=2>(x, gru_w, gru_r, , , state); Identity($h)",
    ],
    "moves": [
        "Gather(matrix, i)",
        "Gather<axis=2>(x, uneven)",
        "Concat<axis=0>(row, square)",
        "Concat<axis=0>(i, uneven)",
        "$s = Sub(row, bias); Div($s, scales)",
        "$m = Less(bias, row); $n = And($m, mask); Where($n, row, square)",
        'Resize<mode="linear">(row, , stretch)',
        "InstanceNormalization(x, scales, bias)",
        "Identity(bias)",
    ],
    "indices": [
        "$i = Add(i, one); $t = Unsqueeze($i, one); GatherND(square, $t)",
        "ScatterND(square, corner, row)",
        "$v, $i = TopK(row, two); Identity($i)",
        "CumSum(i, zero)",
        "Cast<to=1>(i)",
    ],
    "classical": [
        ml(f"TreeEnsembleRegressor<{STUMP}>(row)"),
        f"$l, $p = {ml(f'SVMClassifier<{SVC}>(row)')}; $f = Cast<to=1>($l); Add($p, $f)",
        ml("Scaler<offset=[1.0,2.0,3.0,4.0], scale=[2.0,3.0,4.0,5.0]>(row)"),
    ],
    "audio": [
        "$f = Flatten(x); $u = Unsqueeze($f, two); $z = STFT($u, hop, window); "
        "$p = ReduceL2<keepdims=0>($z, last); MatMul($p, mel)"
    ],
}


def model_and_feeds(cases):
    feeds = {"x": random([1, 4, 5]), "row": random([1, 4]), "i": np.int64([2, -1])}
    shapes = {
        "w": [4, 4, 3],
        "image": [1, 4, 5],
        "depthwise": [4, 1, 3],
        "w_groups": [4, 1, 2],
        "matrix": [4, 13],
        "wide": [1, 13],
        "square": [4, 4],
        "state": [1, 4, 2],
        "lstm_w": [1, 8, 5],
        "lstm_r": [1, 8, 2],
        "gru_w": [1, 6, 5],
        "gru_r": [1, 6, 2],
        "window": [12],
        "mel": [7, 3],
        "bias": [4],
    }
    constants = {name: random(shape) for name, shape in shapes.items()} | {
        "scales": random([4], low=0.01, high=0.02),
        "w_bytes": random([4, 4, 3], np.uint8, 0, 256),
        "zero_points": random([4], np.uint8, 0, 256),
        "halves": random([20, 7], np.float16),
        "long_halves": random([4, 1, 11], np.float16),
        "mask": np.array([True, False, True, True]),
        "stretch": np.float32([1, 2]),
    }
    integers = {
        "uneven": [3, 0, 1],
        "corner": [[2]],
        "zero": 0,
        "one": [1],
        "two": [2],
        "hop": 4,
        "last": [-1],
    }
    return model_of(cases, feeds, **constants, **integers), feeds


@needs_uno
@pytest.mark.parametrize("group", GROUPS)
def test_kernels_read_their_constants_in_flash(group):
    model, feeds = model_and_feeds(GROUPS[group])
    expected = run_oracle(model, feeds)
    reported = compile_model(save_model(model))
    (results,), ram = run_samples_on_uno(OUT, [list(feeds.values())], expected)
    assert_same(results, expected, rtol=1e-4, atol=1e-5)
    assert ram <= reported
    assert constants_in_ram("avr", OUT / "uno.elf") == 0
    staged = {line.split(",")[0] for line in (OUT / "net.c").read_text().split("TERCEL_STAGED(")[3:]}
    assert all(type_name.startswith("tercel_") for type_name in staged), "an array is copied to the stack"


@needs_uno
@pytest.mark.parametrize("part", range(7))
def test_integer_layers_on_an_uno(part):
    network = Network(part, [1, 3, 2, 12])
    network.gives(*(LAYERS[name](network, network.input) for name in list(LAYERS)[part::7]))
    content, rows = network.finish()
    Path("model.tflite").write_bytes(content)
    reported, expected = compile_model("model.tflite"), in_micro(content, rows[:2])
    runs, ram = run_samples_on_uno(OUT, [[row] for row in rows[:2]], [expected[0]])
    np.testing.assert_array_equal([y for (y,) in runs], expected)
    assert ram <= reported


erfc = np.vectorize(math.erfc)
LIBM = {
    "Erf": np.vectorize(math.erf),
    "Gelu": lambda x: x / 2 * erfc(-x / math.sqrt(2)),
    "Softplus": lambda x: np.logaddexp(0, x),
    "Round": np.rint,
    **{
        name: getattr(np, name.lower())
        for name in ("Floor", "Ceil", "Sqrt", "Log", "Sin", "Cos", "Tan", "Sinh", "Cosh")
    },
    **{f"A{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}


@needs_uno
def test_the_functions_that_come_from_libm_or_stand_in_for_it():
    sizes = [1e-6, 0.003, 0.3, 0.5, 0.99, 1, 1.01, 1.42, 1.5, 2.5, 3.7, 9, 20]
    x = np.float32([*sizes, *np.negative(sizes), 0, np.nan]).reshape(-1, 7)
    model = model_of([*(f"{name}(x)" for name in LIBM), "Pow(x, power)"], {"x": x[0]}, power=np.float32(3))
    compile_model(save_model(model))
    runs, _ = run_samples_on_uno(OUT, [[row] for row in x], [x[0]] * (len(LIBM) + 1))
    functions = LIBM | {"Pow": lambda x: x**3}
    for (name, function), y in zip(functions.items(), np.swapaxes(runs, 0, 1), strict=True):
        with np.errstate(all="ignore"):
            expected = np.float32(function(np.float64(x)))
        # These of avr-libc's own are exact only in absolute terms.
        atol = 1e-6 if name in {"Sinh", "Sin", "Cos", "Tan", "Asin", "Acos"} else 1e-30
        np.testing.assert_allclose(y, expected, rtol=2e-5, atol=atol, err_msg=name)


def test_the_self_test_runs_the_steps_that_only_c_has():
    rounded = "$h = Cast<to=10>(x); Cast<to=1>($h)"
    depthwise = "$w = Cast<to=1>(long_halves); Conv<group=4, pads=[5,5]>(x, $w)"
    model, _ = model_and_feeds(
        [*GROUPS["products"], *GROUPS["narrow"], *GROUPS["audio"], *GROUPS["classical"], rounded, depthwise]
    )
    tercel("compile", save_model(model), "-o", OUT, "--name", "net", "--self-test")
    execute(*C, OUT / "net.c", OUT / "net_test.c", "-lm", "-o", "self_test")
    execute("./self_test")


@needs_cross_compilers
@pytest.mark.parametrize("target", TOOLCHAINS)
def test_many_operators_build_without_warnings(target):
    cases = [case for group in GROUPS.values() for case in group] + [f"{name}(x)" for name in LIBM]
    compile_model(save_model(model_and_feeds(cases)[0]))
    built = build_for(target, OUT / "net.c")
    if target != "riscv":
        assert section_sizes(target, built)[".progmem.data" if target == "avr" else ".irom.text"] > 2000
        assert constants_in_ram(target, built) == 0


@needs_cross_compilers
@pytest.mark.parametrize("target", TOOLCHAINS)
def test_integer_layers_build_without_warnings(target):
    network = Network(0, [1, 7, 6, 12])
    network.gives(*(make(network, network.input) for make in LAYERS.values()))
    Path("model.tflite").write_bytes(network.finish()[0])
    compile_model("model.tflite")
    built = build_for(target, OUT / "net.c")
    assert target == "riscv" or constants_in_ram(target, built) == 0


@needs_cross_compilers
def test_every_kernel_compiles_where_int_has_16_bits():
    kernels = sorted((ROOT / "src/codegen/kernels").glob("*.c"))
    Path("all.c").write_text("".join(f'#include "{path}"\n' for path in kernels))
    build_for("avr", "all.c", "-Wno-unused-function")
