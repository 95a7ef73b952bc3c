"""One score for two classes, in `eval`, `compile` and `run`."""

import numpy as np
import pytest
from scipy.special import expit

from support.command import error_of, save_array, save_model, tercel, tercel_json
from support.data_sets import identity_model, write_rows

CONSTANTS = "float[1, 1] w = {1}, float[1, 2] v = {0, 1}, int64[1] i = {1}, float one = {1}, float two = {2}"


def model_of(nodes):
    return save_model(f"g (float[N, 1] x) => (float[N, 1] y) <{CONSTANTS}> {{ {nodes} }}")


def scores(first, second):
    write_rows("data/no.txt", np.reshape(first, (-1, 1)))
    write_rows("data/yes.txt", np.reshape(second, (-1, 1)))
    return "data"


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Sigmoid(x)",
        "a = MatMul(x, v)  b = Softmax(a)  y = Gather<axis = 1>(b, i)",
        "a = Neg(x)  b = Sigmoid(a)  y = Sub(one, b)",
        "a = Sigmoid(x)  b = HardSigmoid(x)  c = Add(a, b)  y = Div(c, two)",
    ],
)
def test_the_graph_shows_a_probability(nodes):
    """The rows would not show it: a higher cut does better."""
    result = tercel_json("eval", model_of(nodes), scores([-1, 1, 1], [2, 3]))
    assert result["confusion"] == [[1, 2], [0, 2]]
    tercel("compile", "model.onnx", "-o", ".", "--labels", "no,yes")


@pytest.mark.parametrize(
    "nodes",
    [
        "y = MatMul(x, w)",
        "a = Gemm(x, w)  y = Mul(a, one)",
        "y = ai.onnx.ml.SVMRegressor<coefficients = [1.0], rho = [0.0], n_supports = 0>(x)",
    ],
)
def test_a_margin_is_no_probability_even_from_0_to_1(nodes):
    arguments = ["eval", model_of(nodes), scores([0.1, 0.3], [0.7, 0.9])]
    assert "--threshold" in error_of(*arguments)
    assert tercel_json(*arguments, "--threshold", 0)["confusion"] == [[0, 2], [0, 2]]
    run = ["run", "model.onnx", "-i", save_array("x.npy", [[0.3]]), "--labels", "no,yes"]
    assert "no" not in tercel(*run).stdout
    assert "sigmoid" in error_of(*run, "--top", 1)


def test_a_scaled_sigmoid_is_no_probability():
    model = model_of("a = Sigmoid(x)  y = Mul(a, two)")
    assert "--threshold" in error_of("compile", model, "-o", ".", "--labels", "no,yes")


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ([0.2, -0.1], [0.9], "it is -0.1 for data/no.txt:2"),
        ([0.01, 0.02], [0.2, 0.3], "on one side of 0.5"),
        ([0.1, 0.1], [0.3, 0.3, 0.6], "tells 3 of 5 rows apart, where another cut tells 5"),
        (np.linspace(0, 0.2, 2000), np.linspace(0.3, 0.9, 20), "another cut tells 2020"),
        ([1e-5] * 20, [3e-4] * 19 + [0.7], "another cut tells 40"),
    ],
)
def test_the_rows_show_no_probability(first, second, reason):
    message = error_of("eval", identity_model(1), scores(first, second))
    assert reason in message
    assert "--threshold" in message


def test_the_rows_show_a_probability():
    random = np.random.default_rng(0)
    p = expit(random.normal(0, 2, 2000)).astype(np.float32)
    y = random.random(2000) < p
    assert tercel_json("eval", identity_model(1), scores(p[~y], p[y]))["correct"] == ((p >= 0.5) == y).sum()
    assert "--labels yes,no" in error_of("eval", "model.onnx", scores(p[y], p[~y]))


def test_a_score_that_equals_the_threshold_reaches_it():
    arguments = ["eval", identity_model(1), scores([-3, 0.69], [0.7, -2]), "--threshold"]
    assert tercel_json(*arguments, 0.7)["confusion"] == [[2, 0], [1, 1]]
    assert tercel_json(*arguments, -2)["confusion"] == [[1, 1], [0, 2]]


def test_a_threshold_or_a_sigmoid_makes_it_a_classification():
    table = write_rows("t.csv", [[-4, -1], [0.2, 1], [-0.2, 1]])
    assert tercel_json("eval", identity_model(1), table, "--column", 1, "--threshold", 0)["correct"] == 2
    assert tercel_json("eval", identity_model(1, "Sigmoid"), table, "--column", 1)["correct"] == 2


def test_a_threshold_that_has_no_use():
    arguments = [write_rows("t.csv", [[0.2, 0], [0.8, 1]]), "--column", 1, "--threshold"]
    assert "regression" in error_of("eval", identity_model(1), *arguments, 0, "--mode", "regression")
    assert "is 2 scores" in error_of(
        "eval", save_model("g (float[N, 1] x) => (y) { y = Concat<axis = 1>(x, x) }"), *arguments, 0
    )
    assert "finite" in error_of("eval", "model.onnx", *arguments, "nan", status=2)
