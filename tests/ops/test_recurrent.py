import numpy as np
import pytest
from onnx import helper, numpy_helper

import tercel
from support.oracle import check_node, random, refused, with_header

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
CELLS = [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})]


def operands(op, hidden=5, directions=1, batch=3, lengths=None, dtype=np.float32):
    """X over 4 steps, W, R, B, the lengths and the initial states."""
    rows = GATES[op] * hidden
    return [
        random([4, batch, 6], dtype),
        random([directions, rows, 6], dtype),
        random([directions, rows, hidden], dtype, -(hidden**-0.5), hidden**-0.5),
        random([directions, 2 * rows], dtype),
        None if lengths is None else np.int32(lengths),
        *(random([directions, batch, hidden], dtype) for _ in range(2 if op == "LSTM" else 1)),
    ]


def check_cell(op, inputs, outputs=None, constants=(1, 2, 3), **attributes):
    outputs = outputs or (3 if op == "LSTM" else 2)
    hidden = inputs[2].shape[2]
    return check_node(op, inputs, outputs, constants=constants, hidden_size=hidden, **attributes)


@pytest.mark.parametrize(("op", "extra"), CELLS)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("lengths", [None, [4, 1, 2], [2, 0, 3]])
def test_directions_and_lengths(op, extra, direction, lengths):
    inputs = operands(op, directions=2 if direction == "bidirectional" else 1, lengths=lengths)
    check_cell(op, inputs, direction=direction, **extra)


@pytest.mark.parametrize(("op", "extra"), CELLS)
@pytest.mark.parametrize(("hidden", "batch"), [(1, 2), (16, 1), (37, 1), (70, 1), (19, 9)])
def test_sizes(simd_target, op, extra, hidden, batch):
    check_cell(op, operands(op, hidden, batch=batch), **extra)


@pytest.mark.parametrize(("op", "extra"), CELLS)
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("names", [["HardSigmoid", "Relu", "Relu"], ["Tanh", "Affine", "Sigmoid"]])
def test_activations_with_a_vector_form(op, extra, batch, names):
    functions = names[: {"RNN": 1, "GRU": 2, "LSTM": 3}[op]]
    inputs = operands(op, 21, directions=2, batch=batch, lengths=[3] * batch)
    parameters = {"activation_alpha": [0.2, 0.3], "activation_beta": [0.5, 0.4]}
    check_cell(op, inputs, direction="bidirectional", activations=functions * 2, **parameters, **extra)


@pytest.mark.parametrize(("op", "extra"), CELLS)
@pytest.mark.parametrize(("direction", "directions"), [("forward", 1), ("bidirectional", 2)])
def test_steps_long_enough_for_threads(op, extra, direction, directions):
    check_cell(op, operands(op, 330, directions, batch=1), direction=direction, **extra)


@pytest.mark.parametrize(("op", "extra"), CELLS)
def test_optional_inputs_and_outputs(op, extra):
    check_cell(op, operands(op)[:3], [False, True], opset=7, **extra)
    check_cell(op, operands(op), 1, constants=[1, 2], **extra)
    check_cell(op, operands(op), constants=[], **extra)


@pytest.mark.parametrize(("op", "extra"), CELLS)
@pytest.mark.parametrize("optimize", [False, True])
def test_batch_first_is_a_transposition(op, extra, optimize):
    inputs = operands(op, directions=2, lengths=[3, 4, 1])
    y, *states = check_cell(op, inputs, direction="bidirectional", **extra)
    expected = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]

    values = {f"x{i}": x.swapaxes(0, 1).copy() if i in (0, 5, 6) else x for i, x in enumerate(inputs)}
    names = [f"y{i}" for i in range(len(expected))]
    graph = helper.make_graph(
        [helper.make_node(op, values, names, layout=1, direction="bidirectional", **extra)],
        op,
        [helper.make_tensor_value_info("x0", helper.TensorProto.FLOAT, None)],
        [helper.make_empty_tensor_value_info(name) for name in names],
        [numpy_helper.from_array(x, name) for name, x in values.items() if name != "x0"],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString()
    results = tercel.Session(model, optimize=optimize).run(None, {"x0": values["x0"]})
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(result, wanted, atol=1e-5)


@pytest.mark.parametrize(
    "attributes",
    [
        {"activations": ["HardSigmoid", "Relu", "Softsign", "Sigmoid", "LeakyRelu", "Softplus"]},
        {
            "activations": ["sigmoid", "ScaledTanh", "Elu", "HardSigmoid", "ThresholdedRelu", "Affine"],
            "activation_alpha": [0.9, 0.8, 0.3, 0.1, 0.7],
            "activation_beta": [0.6, 0.4, 0.2],
        },
        {"input_forget": 1},
    ],
)
def test_lstm_attributes(attributes):
    check_cell("LSTM", operands("LSTM", directions=2), direction="bidirectional", **attributes)


@pytest.mark.parametrize(("name", "exact"), [("Tanh", np.tanh), ("Sigmoid", lambda x: 1 / (1 + np.exp(-x)))])
def test_gates_are_accurate_to_a_few_last_places(simd_target, name, exact):
    sizes = np.r_[np.geomspace(1e-20, 1, 500), np.linspace(0, 12, 5000), 100, 1e30, np.inf]
    x = np.r_[sizes, -sizes, np.nan].astype(np.float32).reshape(1, -1, 1)
    text = f"""g (float[1, N, 1] x) => (float[1, N, 1] h)
        <float[1, 1, 1] w = {{1}}, float[1, 1, 1] r = {{0}}> {{
        y, h = RNN<activations = ["{name}"]>(x, w, r)
    }}"""
    (h,) = tercel.Session(with_header(text).encode()).run(None, {"x": x})
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(h, exact(x.astype(np.float64)), rtol=1e-6, atol=1e-37)
    assert np.nanmax(np.abs(h)) == 1


def test_peepholes():
    check_cell("LSTM", [*operands("LSTM", directions=2), random([2, 15])], direction="bidirectional")


@pytest.mark.parametrize("op", ["RNN", "GRU"])
def test_clip(op):
    check_cell(op, operands(op), clip=0.4)


def test_clip_bounds_the_input_of_every_activation():
    text = """g (float[1, 1, 1] c) => (float[1, 1, 1] h, float[1, 1, 1] last)
        <float[1, 4, 1] w = {1, 1, 1, 1}> {
        y, h, last = LSTM<clip = 0.5>(c, w, w, , , , c)
    }"""
    h, last = tercel.Session(with_header(text).encode()).run(None, {"c": np.float32([[[3]]])})
    gate = 1 / (1 + np.exp(-0.5))
    assert last.item() == pytest.approx(gate * (3 + np.tanh(0.5)))
    assert h.item() == pytest.approx(gate * np.tanh(0.5))


@pytest.mark.parametrize("op", GATES)
def test_doubles(op):
    check_cell(op, operands(op, dtype=np.float64), 2, oracle="reference")


@pytest.mark.parametrize(
    ("node", "match"),
    [
        ("RNN(x, w, r, , n)", "holds 3, but a length must be from 0 to 2"),
        ("GRU(x, w, r)", r"W must have shape \[1, 3, 2\]"),
        ("RNN(x, r, r)", r"X must have shape \[2, 1, 1\]"),
        ("RNN(x, w, r, w)", r"B must have shape \[1, 2\]"),
        ("RNN(x, w, r, , , w)", "'initial_h' must have shape"),
        ("RNN<hidden_size = 0>(x, w, r)", "must be positive"),
        ("RNN<clip = -1.0>(x, w, r)", "must be positive"),
        ('RNN<direction = "up">(x, w, r)', "bidirectional"),
        ('RNN<activations = ["Gelu"]>(x, w, r)', "'Gelu' is not an activation"),
        ('RNN<activations = ["ScaledTanh"]>(x, w, r)', "needs a value in 'activation_alpha'"),
        ('GRU<activations = ["Tanh"]>(x, w, r)', "must name 2 functions"),
    ],
)
def test_refusals(node, match):
    text = f"""g (float[2, 1, 2] x, int32[1] n) => (float[] y)
        <float[1, 1, 2] w = {{1, 2}}, float[1, 1, 1] r = {{3}}> {{ y = {node} }}"""
    refused(text, {"x": random([2, 1, 2]), "n": np.int32([3])}, match=match)
