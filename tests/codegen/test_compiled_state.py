"""Models with state as C."""

import numpy as np
import onnxruntime
import pytest

import tercel
from support.command import error_of, save_model
from support.integer_c import compile_net, in_micro, on_host, run_self_test
from support.oracle import random
from support.signal_networks import CHANNELS, Network
from support.tflite_files import Builder, LiteRT, options


def steps_in_onnx_runtime(path, rows):
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level, settings.log_severity_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
        3,
    )
    session, pairs, state, results = (
        onnxruntime.InferenceSession(path, settings),
        tercel.inspect(path)["state"],
        {},
        [],
    )
    for x in rows:
        y, *values = session.run(
            [session.get_outputs()[0].name, *(pair["output"] for pair in pairs)], {"x": x} | state
        )
        state = {pair["input"]: value for pair, value in zip(pairs, values, strict=True)}
        results.append(y)
    return np.array(results)


def check_twice(rows, expected, atol):
    """The second time is after a reset."""
    results = on_host(np.concatenate([rows, rows]), np.concatenate([expected, expected]), len(rows))
    np.testing.assert_allclose(results.astype(float), np.concatenate([expected, expected]), atol=atol, rtol=0)
    run_self_test()


@pytest.mark.parametrize("seed", range(9))
def test_a_streamed_model(seed):
    is_quantized = seed % 3 == 0
    network = Network(seed, is_quantized).add_layers(*["recurrent"] * (not is_quantized))
    samples = 2 * network.stride
    tercel.convert(network.model(60 * samples), "streamed.onnx", stream={2: samples})
    rows = random([30, 1, CHANNELS, samples])
    compile_net("streamed.onnx", "--self-test")
    # These scales make ties common, and C rounds them away from zero.
    check_twice(rows, steps_in_onnx_runtime("streamed.onnx", rows), 4 / 32 if is_quantized else 1e-4)


def test_states_that_trade_places():
    model = """g (float[2] x, float[2] a, float[2] b) => (float[2] y, float[2] a2, float[2] b2)
        <float[2] a = {1, 2}, float[2] b = {30, 30}> { y = Add(x, a)  a2 = Identity(b)  b2 = Identity(a) }"""
    compile_net(save_model(model), "--self-test", "--state", "a=a2", "--state", "b=b2")
    check_twice(np.zeros([3, 2], np.float32), np.float32([[1, 2], [30, 30], [1, 2]]), 0)


def test_a_state_that_grows_is_refused():
    model = "g (float[2] x, float[2] a) => (y, b) { b = Concat <axis = 0> (a, x)  y = Neg(b) }"
    assert "state" in error_of("compile", save_model(model), "-o", ".", "--state", "a=b")


def lstm(is_quantized, seed=0):
    model, draw, hidden = Builder(), np.random.default_rng(seed), (1 / 120, 3)
    if is_quantized:
        scales = draw.uniform(0.003, 0.01, 4)
        inputs = [model.input(np.zeros([2, 6, 4], np.int8), (0.02, 5))]
        inputs += [
            model.constant(draw.integers(-127, 128, [5, depth], np.int8), (s, 0))
            for depth in (4, 5)
            for s in scales
        ]
        biases = [model.constant(draw.integers(-5000, 5000, 5, np.int32), (0.02 * s, 0)) for s in scales]
        state = [(np.int8, [2, 5], hidden), (np.int16, [2, 5], (2.0 ** -(11 + seed), 0))]
    else:
        inputs = [
            model.input(random([2, 6, 4])),
            *(random([5, depth], seed=i) for i, depth in enumerate([4] * 4 + [5] * 4)),
        ]
        biases, state = [random([5], seed=i) for i in range(4)], [(np.float32, [2, 5])] * 2
    inputs += [
        *[None] * 3,
        *biases,
        None,
        None,
        *(model.tensor(*each, isVariable=True) for each in state),
        *[None] * 4,
    ]
    settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=4, cellClip=0.9)
    model.gives(
        model.op(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            inputs,
            settings,
            model.tensor(state[0][0], [2, 6, 5], hidden if is_quantized else None),
        )
    )
    if is_quantized:
        between = [model.tensor(shape=[0]) for _ in range(4)] + [model.tensor(np.int8, [0], hidden)]
        model.graph.operators[0].intermediates = [each.index for each in between]
    return model.to_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_an_lstm_of_bytes(seed):
    rows = random([4, 2, 6, 4], np.int8, -128, 128)
    compile_net(lstm(True, seed), "--self-test")
    check_twice(rows, in_micro(lstm(True, seed), rows), 1)


def test_an_lstm_of_floats():
    rows, peer = random([4, 2, 6, 4]), LiteRT(lstm(False))
    compile_net(lstm(False), "--self-test")
    check_twice(rows, np.array([peer(row)[0] for row in rows]), 1e-5)
