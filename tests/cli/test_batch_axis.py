"""Which axis `compile`, `eval` and `run` take for the batch. ONNX Runtime runs each sample alone."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from support.command import error_of, parse_model, save_model, tercel, tercel_json
from support.data_sets import write_rows
from support.oracle import random, run_oracle

WEIGHTS = {"w": [1, 2, 3], "r": [1, 2, 2], "m": [3, 3], "k": [2, 3, 2], "table": [9, 3]}
INTEGERS = (
    "int64[1] zero = {0}, int64[1] one = {1}, int64[1] back = {-1}, int64[1] end = {9223372036854775807}"
)
RNN = "steps, y = RNN<hidden_size = 2>(x, w, r)"
SCAN = """y = Scan<num_scan_inputs = 1, scan_input_axes = [1], body = step (sum, row) => (next) {
    next = Add(sum, row) }>(start, x)"""
LOOP = """start = Constant<value = float[1, 3] {0, 0, 0}>()
    y = Loop(n, , start) <body = step (int64 i, bool go, float[?, 3] sum) => (bool on, float[?, 3] next) {
    on = Identity(go)  row = Gather(x, i)  next = Add(sum, row) }>"""


def model_of(shape, nodes, more_inputs=""):
    model = parse_model(f"g (float[{shape}] x{more_inputs}) => (y) <{INTEGERS}> {{ {nodes} }}")
    model.graph.initializer.extend(
        numpy_helper.from_array(random(size), name) for name, size in WEIGHTS.items()
    )
    return model


def input_shape():
    return json.loads(re.search(r"input\w* +float(\[.*?\])", Path("model.h").read_text())[1])


@pytest.mark.parametrize(
    ("shape", "nodes"),
    [
        ("T, 1, 3", RNN),
        ("T, 3", "a = Unsqueeze(x, one)  y = RNN<hidden_size = 2>(a, w, r)"),
        ("T, 3", "y = ReduceMean(x, zero)"),
        ("T, 3", "y = Softmax<axis = 0>(x)"),
        ("T, 3", "a = Transpose(x)  b = MatMul(x, a)  y = MatMul(b, x)"),
        ("T, 3", "a = Transpose(x)  b = Unsqueeze(a, zero)  y = Conv<pads = [1, 0]>(b, k)"),
        ("T, 3", "y = Slice(x, back, end, zero)"),
        ("T, 3", "y = Concat<axis = 0>(x, m)"),
        ("T, 3", "n = Shape<end = 1>(x)  a = Slice(table, zero, n)  y = Add(x, a)"),
    ],
)
@pytest.mark.parametrize("name", ["T", "N"])
def test_compile_takes_no_axis_of_steps_for_a_batch(shape, nodes, name):
    model = save_model(model_of(shape.replace("T", name), nodes))
    assert f"--dim {name}=N" in error_of("compile", model, "-o", ".")
    tercel("compile", model, "-o", ".", "--dim", f"{name}=4")
    assert input_shape()[0] == 4


@pytest.mark.parametrize(
    ("shape", "nodes", "pinned"),
    [
        ("5, T, 3", RNN, [5, 1, 3]),
        ("seq, 5, 3", RNN.replace("<", "<layout = 1, "), [1, 5, 3]),
        ("?, 5, 3", "a = Transpose<perm = [1, 0, 2]>(x)  y = RNN<hidden_size = 2>(a, w, r)", [1, 5, 3]),
        ("5, N, 3", '"", y = RNN<hidden_size = 2>(x, w, r)', [5, 1, 3]),
        ("N, 1, 3", "a = Squeeze(x)  y = Sigmoid(a)", [1, 1, 3]),
        ("3, T", "y = MatMul(m, x)", [3, 1]),
        ("time, 3", "a = Gemm(x, m)  y = Softmax(a)", [1, 3]),
        (
            "N, 3",
            "a = Concat<axis = 0>(zero, zero)  b = Concat<axis = 0>(end, one)  y = Slice(x, a, b)",
            [1, 3],
        ),
        (
            "N, 2, 3",
            """s = Constant<value_ints = [-1, 3]>()  a = Reshape(x, s)  b = Gemm(a, m)
            n = Shape<end = 1>(x)  t = Concat<axis = 0>(n, back)  y = Reshape(b, t)""",
            [1, 2, 3],
        ),
    ],
)
def test_compile_finds_the_batch_wherever_it_is(shape, nodes, pinned):
    tercel("compile", save_model(model_of(shape, nodes)), "-o", ".")
    assert input_shape() == pinned


def test_a_name_does_not_make_a_batch():
    assert "--dim batch=N" in error_of("compile", save_model(model_of("batch, 1, 3", RNN)), "-o", ".")


def test_a_state_has_the_batch_too():
    nodes = "y = RNN<hidden_size = 2>(x, w, r, , , h)"
    model = save_model(model_of("T, N, 3", nodes, ", float[1, N, 2] h"))
    assert error_of("compile", model, "-o", ".").endswith("pin them with --dim T=N\n")
    tercel("compile", model, "-o", ".", "--dim", "T=1")
    assert input_shape() == [1, 1, 3]


@pytest.mark.parametrize(
    ("shape", "nodes", "sample"),
    [
        ("T, 1, 3", RNN, [4, 1, 3]),
        ("T, N, 3", RNN, [4, 1, 3]),
        ("4, N, 3", RNN, [4, 1, 3]),
        ("4, 1, 3", RNN, [4, 1, 3]),
        ("N, T, 3", "a = Transpose<perm = [1, 0, 2]>(x)  b, y = RNN<hidden_size = 2>(a, w, r)", [1, 4, 3]),
        ("N, T, 3", "start = ReduceMax<keepdims = 0>(x, one)  " + SCAN, [1, 4, 3]),
        ("T, N, 3", "n = Constant<value_int = 4>()  " + LOOP, [4, 1, 3]),
        ("T, 3", "y = CumSum(x, zero)", [4, 3]),
        ("T", "y = Softmax(x)", [4]),
        ("3, N", "y = MatMul(m, x)", [3, 1]),
        ("N, 3", "y = Transpose(x)", [1, 3]),
        ("N, 3", "a, b, c = DynamicQuantizeLinear(x)  y = DequantizeLinear(a, b, c)", [1, 3]),
    ],
)
def test_each_row_is_a_sample_of_its_own(shape, nodes, sample):
    model = model_of(shape, nodes)
    x = random([3, *sample])
    y = np.array([run_oracle(model, {"x": each})[0].ravel() for each in x])
    np.savez("data.npz", x=x.reshape(3, -1), y=y)
    assert tercel_json("eval", save_model(model), "data.npz")["mae"] < 1e-6
    (output,) = tercel_json("run", "model.onnx", "-i", write_rows("rows.txt", x.reshape(3, -1)))["outputs"]
    # Where the rows share a run, its output is as the model gives it.
    rows = np.moveaxis(output["value"], 1, 0) if "Transpose" in nodes else np.array(output["value"])
    np.testing.assert_allclose(rows.reshape(3, -1), y, atol=1e-6)


def test_run_asks_whether_rows_are_steps_or_samples():
    model, x = model_of("T, 1, 3", RNN), random([4, 1, 3])
    arguments = ["run", save_model(model), "-i", write_rows("rows.txt", x[:, 0])]
    assert "--dim T=N, to 4" in error_of(*arguments)
    whole, apart = (tercel_json(*arguments, "--dim", f"T={steps}")["outputs"][0]["value"] for steps in (4, 1))
    np.testing.assert_allclose(whole, run_oracle(model, {"x": x})[0], atol=1e-6)
    np.testing.assert_allclose(apart, [run_oracle(model, {"x": step[None]})[0][0] for step in x], atol=1e-6)
