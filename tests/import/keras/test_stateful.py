"""A stream over a model with stateful layers equals successive calls in Keras."""

import numpy as np
import onnxruntime
import pytest

import tercel
from support.keras_oracle import (
    SUFFIXES,
    call_keras,
    import_keras,
    randomize_weights,
    save_keras,
    to_onnx,
)


def stateful_model(keras):
    layers = keras.layers
    x = keras.Input((3, 2), batch_size=2, name="x")
    masked = layers.Masking()(x)
    twice = layers.GRU(2, stateful=True, return_sequences=True)
    nested = keras.Sequential([keras.Input((3, 2), batch_size=2), layers.SimpleRNN(2, stateful=True)])
    outputs = [
        *layers.LSTM(3, stateful=True, return_state=True, name="memory")(x),
        layers.GRU(2, stateful=True, go_backwards=True)(masked),
        layers.SimpleRNN(2, stateful=True, return_sequences=True)(masked),
        layers.Bidirectional(layers.LSTM(2, stateful=True, return_sequences=True))(x),
        layers.GRU(2, stateful=True)(x, initial_state=[layers.Dense(2)(layers.Flatten()(x))]),
        layers.ConvLSTM1D(3, 2, padding="same", stateful=True)(layers.Reshape((3, 2, 1))(x)),
        twice(twice(x)),
        nested(x),
    ]
    return randomize_weights(keras.Model(x, outputs))


@pytest.mark.parametrize("version", [3, 2])
def test_a_stream_equals_successive_calls(version, tmp_path):
    model = stateful_model(import_keras(version))
    chunks = np.random.default_rng(0).normal(size=(3, 2, 3, 2)).astype(np.float32)
    chunks[0, 0, 1] = chunks[1, 1] = chunks[2, 0, 0] = 0  # Masked steps, and a whole masked chunk.
    expected = [call_keras(model, [chunk]) for chunk in chunks]
    # Keras's states are no longer zeros now, and the files must not pass them on.
    for suffix in SUFFIXES:
        path = save_keras(model, tmp_path / f"model{suffix}")
        session = tercel.Session(path, threads=1)
        stream = session.stream()
        for _ in range(2):
            for chunk, wanted in zip(chunks, expected, strict=True):
                for result, each in zip(stream.run(None, {"x": chunk}), wanted, strict=False):
                    np.testing.assert_allclose(result, each, atol=1e-5)
            stream.reset()
        for result, each in zip(session.run(None, {"x": chunks[0]}), expected[0], strict=False):
            np.testing.assert_allclose(result, each, atol=1e-5)

    converted = to_onnx(path)
    peer = onnxruntime.InferenceSession(converted.SerializeToString())
    states = [each.name for each in converted.graph.input[1:]]
    assert {"memory_h", "memory_c"} < set(states)
    feeds = {}
    for chunk, wanted in zip(chunks, expected, strict=True):
        results = peer.run(None, feeds | {"x": chunk})
        feeds = dict(zip(states, results[len(wanted) :], strict=True))
        for result, each in zip(results, wanted, strict=False):
            np.testing.assert_allclose(result, each, atol=1e-5)


def test_states_whose_order_is_open_are_refused(tmp_path):
    keras = import_keras(2)
    layers = keras.layers
    x = keras.Input((3, 2), batch_size=1)
    both = layers.SimpleRNN(2, stateful=True, name="both")
    shared = layers.SimpleRNN(2, stateful=True, name="shared")
    outputs = [both(x), both(-x), keras.Sequential([shared])(x), keras.Sequential([shared])(x)]
    outputs.append(layers.TimeDistributed(layers.GRU(1, stateful=True), name="each")(x[:, None]))
    with pytest.raises(tercel.Error) as error:
        tercel.Session(save_keras(keras.Model(x, outputs), tmp_path / "model.h5"))
    assert "'each' (TimeDistributed): it wraps a stateful layer" in str(error.value)
    assert "'both' (SimpleRNN): it is stateful and called twice" in str(error.value)
    assert "'shared' (SimpleRNN): it is stateful, and may be shared between nested models" in str(error.value)
