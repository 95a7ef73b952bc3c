"""The structure of models, as real Keras 2 and 3 write it in both formats."""

import ml_dtypes
import numpy as np
import pytest

import tercel
from support.keras_oracle import (
    SUFFIXES,
    assert_matches_keras,
    call_keras,
    check_keras_model,
    import_keras,
    random_inputs,
    randomize_weights,
    save_keras,
)


@pytest.fixture(params=[2, 3], ids=["keras2", "keras3"])
def keras(request):
    return import_keras(request.param)


def dense(keras, **settings):
    """All have one shape, so only the results can tell that weights were swapped."""
    return keras.layers.Dense(4, activation="tanh", **settings)


def block(keras):
    x = keras.Input((4,))
    return keras.Model(x, dense(keras)(keras.layers.BatchNormalization()(dense(keras)(x))))


def test_sequential_without_an_input_layer(keras, tmp_path):
    model = keras.Sequential(
        [dense(keras, name="dense_1"), keras.layers.Dropout(0.5), dense(keras, name="dense")]
    )
    model.build((None, 4))
    check_keras_model(model, tmp_path)


def test_shared_layers_with_several_inputs_and_outputs(keras, tmp_path):
    a, b = keras.Input((4,), name="b"), keras.Input((4,), name="a")
    shared = dense(keras)
    shared(keras.Input((4,)))  # A call that is no part of the model.
    left, right = shared(a), shared(dense(keras)(b))
    check_keras_model(keras.Model([a, b], [keras.layers.Subtract()([shared(left), right]), left]), tmp_path)


@pytest.mark.parametrize("kind", ["functional", "sequential", "deferred"])
def test_a_nested_model_called_several_times(keras, kind, tmp_path):
    start = [keras.Input((4,))] if kind == "sequential" else []
    inner = block(keras) if kind == "functional" else keras.Sequential([*start, dense(keras), dense(keras)])
    x = keras.Input((4,))
    once = inner(x)
    twice = inner(dense(keras)(once))
    check_keras_model(keras.Model(x, [inner(keras.layers.Subtract()([once, twice])), twice]), tmp_path)


@pytest.mark.parametrize("frozen", ["nothing", "layer", "inner", "middle", "all but one", "all"])
def test_frozen_parts_of_nested_models(keras, frozen, tmp_path):
    inner = block(keras)
    middle = keras.Sequential([keras.Input((4,)), keras.layers.BatchNormalization(), inner, dense(keras)])
    model = keras.Sequential([keras.Input((4,)), middle, dense(keras)])
    parts = {"layer": inner.layers[1], "inner": inner, "middle": middle, "all but one": middle, "all": model}
    if frozen in parts:
        parts[frozen].trainable = False
    if frozen == "all but one":
        middle.layers[-1].trainable = True
    check_keras_model(model, tmp_path)


def test_a_layer_shared_between_nested_models(keras, tmp_path):
    shared = dense(keras)
    parts = [keras.Sequential([keras.Input((4,)), shared, dense(keras)]) for _ in range(2)]
    middle = keras.Sequential([keras.Input((4,)), *parts])
    check_keras_model(keras.Sequential([keras.Input((4,)), middle]), tmp_path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_dictionaries_of_inputs_and_outputs(keras, suffix, tmp_path):
    z, a = keras.Input((4,), name="z"), keras.Input((4,), name="a")
    difference = keras.layers.Subtract()([z, a])
    inner = keras.Model({"z": z, "a": a}, {"y": dense(keras)(difference), "d": difference})
    p, q = keras.Input((4,), name="p"), keras.Input((4,), name="q")
    results = inner({"z": p, "a": q})
    outputs = {"two": dense(keras)(results["y"]), "one": dense(keras)(results["d"])}
    model = randomize_weights(keras.Model({"q": q, "p": p}, outputs))
    inputs = random_inputs(model)
    expected = model(dict(zip("pq", inputs, strict=True)))
    session = tercel.Session(save_keras(model, tmp_path / f"model{suffix}"))
    assert [spec.name for spec in session.get_inputs()] == ["p", "q"]
    assert_matches_keras(session, inputs, [expected["one"].numpy(), expected["two"].numpy()], suffix)


def test_wrappers_and_cells_inside_a_nested_model(keras, tmp_path):
    layers = keras.layers
    backward = layers.GRU(2, return_sequences=True, go_backwards=True, use_bias=False)
    inner = keras.Sequential(
        [
            keras.Input((5, 4)),
            layers.TimeDistributed(block(keras)),
            layers.Bidirectional(layers.LSTM(2, return_sequences=True, dropout=0.1)),
            layers.Bidirectional(layers.GRU(2, return_sequences=True), backward_layer=backward),
            layers.RNN(layers.GRUCell(4), return_sequences=True),
            layers.LayerNormalization(center=False),
            layers.RNN(layers.LSTMCell(4, activation="relu")),
        ]
    )
    inner.layers[1].trainable = False
    check_keras_model(keras.Sequential([keras.Input((5, 4)), inner]), tmp_path)


def test_attention_with_keyword_arguments_inside_a_nested_model(keras, tmp_path):
    x = keras.Input((5, 4))
    attention = keras.layers.MultiHeadAttention(2, 2, dropout=0.1)
    inner = keras.Model(x, attention(x, value=dense(keras)(x), key=dense(keras)(x), use_causal_mask=True))
    check_keras_model(keras.Sequential([keras.Input((5, 4)), inner]), tmp_path)


def test_arithmetic_between_layers(keras, tmp_path):
    x = keras.Input((4,))
    y = keras.layers.Add()([x, dense(keras)(x)])
    check_keras_model(keras.Model(x, dense(keras)(1.5 - (y + x) * 2)), tmp_path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_unknown_layers_are_all_named(keras, suffix, tmp_path):
    class Scaled(keras.layers.Layer):
        def build(self, shape):
            self.scale = self.add_weight(name="scale", shape=(4,))

        def call(self, x):
            return x * self.scale

    inner = keras.Sequential([keras.Input((4,)), dense(keras), Scaled(name="mine")])
    model = keras.Sequential([keras.Input((4,)), inner, keras.layers.Lambda(lambda x: x + 1, name="code")])
    with pytest.raises(tercel.Error, match=r"(?s)(?=.*mine)(?=.*code)"):
        tercel.Session(save_keras(model, tmp_path / f"model{suffix}"))


def test_a_class_with_a_built_in_name_is_refused(keras, tmp_path):
    class Dense(keras.layers.Dense):
        def call(self, x):
            return -super().call(x)

    with pytest.raises(tercel.Error, match=r"test_files\.Dense"):
        tercel.Session(save_keras(keras.Sequential([keras.Input((4,)), Dense(4)]), tmp_path / "model.keras"))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64"])
def test_weights_of_other_types(dtype, tmp_path):
    keras = import_keras(3)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(4, use_bias=False, dtype=dtype)])
    (x,) = random_inputs(model)
    (expected,) = call_keras(model, [x])
    for suffix in SUFFIXES:
        session = tercel.Session(save_keras(model, tmp_path / f"model{suffix}"))
        (result,) = session.run(None, {session.get_inputs()[0].name: x})
        assert result.dtype == expected.dtype
        last_bits = 2 * float(ml_dtypes.finfo(expected.dtype).eps * np.abs(expected).max())
        np.testing.assert_allclose(result.astype(float), expected.astype(float), rtol=0, atol=last_bits)


def test_a_quantised_model_is_refused(tmp_path):
    keras = import_keras(3)
    model = keras.Sequential([keras.Input((4,)), dense(keras)])
    model.quantize("int8")
    with pytest.raises(tercel.Error, match="quantised"):
        tercel.Session(save_keras(model, tmp_path / "model.keras"))


@pytest.mark.parametrize("name", ["model.weights.h5", "weights.h5"])
def test_saved_weights_are_no_model(name, tmp_path):
    block(import_keras(2)).save_weights(str(tmp_path / name))
    with pytest.raises(tercel.Error, match="weights but no model"):
        tercel.Session(tmp_path / name)
