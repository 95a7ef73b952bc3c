"""Operators on indices and masks, as streaming exports and Keras's Masking have them."""

from pathlib import Path

import numpy as np

from support.command import save_model, tercel
from support.compare import assert_same
from support.compiled_cases import check_cases, model_of
from support.firmware import check_compiled, run_compiled
from support.keras_oracle import call_keras, import_keras, randomize_weights, save_keras
from support.oracle import random


def test_slices_by_tuples_of_indices():
    feeds = {
        "x": random([3, 4, 2]),
        "n": random([3, 4, 2], np.int64),
        "u": random([2, 2]),
        "pairs": np.int64([[2, -1], [0, 1]]),
        "rows": np.int64([[[3], [0]], [[-4], [1]], [[2], [2]]]),
    }
    cases = [
        *(
            "GatherND(x, pairs)",
            "GatherND(n, same)",
            "GatherND(table, pairs)",
            "GatherND<batch_dims=1>(x, rows)",
        ),
        *("ScatterND(x, pairs, u)", "ScatterND(table, pairs, u)", "ScatterND(n, pairs, same)"),
        "$a = Neg(x); $b = ScatterND($a, pairs, u); Neg($b)",
        "$a = Abs(x); $u = GatherND($a, pairs); $b = ScatterND($a, turned, $u); Add($a, $b)",
        "$a = Exp(u); $b = ScatterND($a, swap, $a); Neg($b)",
        *(f'ScatterND<reduction="{how}">(x, same, u)' for how in ("add", "mul", "max", "min")),
    ]
    check_cases(
        cases, feeds, table=random([3, 4, 2]), same=[[1, 2], [1, 2]], swap=[[1], [0]], turned=[[0, 1], [2, 3]]
    )


def test_a_tuple_out_of_range_reads_and_writes_nothing():
    x, indices = np.float32([1, 2, 3]), np.int64([[3], [1], [-4]])
    model = model_of(
        ["GatherND(x, i)", "ScatterND(x, i, u)"], {"x": x, "i": indices}, u=np.float32([7, 8, 9])
    )
    tercel("compile", save_model(model), "-o", "out", "--name", "net")
    expected = [np.float32([np.nan, 2, np.nan]), np.float32([1, 8, 3])]
    assert_same(run_compiled(Path("out"), [x, indices], expected), expected)


def test_sorting_sums_and_whole_numbers():
    feeds = {
        "x": np.round(random([2, 9, 3]) * 3),
        "n": random([2, 9, 3], np.int64, -3, 3),
        "m": random([9, 1], np.int64),
        "s": random([7], np.int32),
    }
    tops = ["TopK<axis=1>(x, four)", "TopK<axis=1, largest=0>(n, nine)", "TopK(x, one)", "TopK(s, four)"]
    cases = [
        *(f"$v, $i = {top}; Identity(${which})" for top in tops for which in "vi"),
        *(f"CumSum<exclusive={i % 2}, reverse={i // 2}>({name}, axis)" for i in range(4) for name in "xn"),
        *(f"{name}(n, m)" for name in ("Add", "Sub", "Mul", "Min", "Max", "Equal", "Less", "GreaterOrEqual")),
        *(f"{name}(n, one)" for name in ("ReduceSum", "ReduceMin", "ReduceMax", "Sub")),
        "$c = Less(n, one); Where($c, m, four)",
        "$r = Sqrt(x); IsNaN($r)",
    ]
    check_cases(cases, feeds, one=[1], four=[4], nine=[9], axis=1)


def test_top_k_takes_nan_for_the_largest():
    x = np.float32([1, np.nan, np.inf, -0.0, 0, np.nan])
    model = model_of(["$v, $i = TopK(x, k); Identity($i)"], {"x": x}, k=[6])
    assert check_compiled(model, {"x": x}, peer=False)[0].tolist() == [1, 5, 2, 0, 3, 4]


def test_keras_masking_before_recurrent_layers():
    keras = import_keras()
    steps = keras.Input((6, 2), name="x")
    sequence = keras.layers.Bidirectional(keras.layers.GRU(2, return_sequences=True))(
        keras.layers.Masking()(steps)
    )
    model = randomize_weights(keras.Model(steps, [sequence, keras.layers.LSTM(3)(sequence)]))
    x = random([3, 6, 2]) * np.float32([[0, 1, 1, 0, 1, 0], [1] * 6, [0] * 6])[..., None]
    expected = call_keras(model, [x])
    tercel(
        "compile", save_keras(model, Path("model.keras")), "-o", "out", "--name", "net", "--shape", "x=3,6,2"
    )
    assert_same(run_compiled(Path("out"), [x], expected), expected)
