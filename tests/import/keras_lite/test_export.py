"""What is written, run in plain NumPy, gives what real Keras gives."""

import warnings

import numpy as np
import pytest

import tercel
from support import command
from support.keras_lite import load_json, predict
from support.keras_oracle import call_keras, import_keras, random_inputs, randomize_weights, save_keras
from tercel import keras_lite


@pytest.fixture(params=[2, 3], ids=["keras2", "keras3"])
def keras(request):
    return import_keras(request.param)


def sequential(keras, sample, layers):
    """`layers` is Python text, so that one list serves both versions."""
    made = eval(f"[{layers}]", dict(vars(keras.layers)))
    return randomize_weights(keras.Sequential([keras.Input(sample), *made]))


def make_scales_positive(model):
    for weight in model.weights:
        if "gamma" in weight.name:
            weight.assign(np.abs(weight.numpy()))
    return model


def assert_written_faithfully(model, path):
    """Returns the classes in the file."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        keras_lite.save(model, path)
    (x,) = random_inputs(model, batch=5)
    (expected,) = call_keras(model, [x])
    np.testing.assert_allclose(predict(load_json(path), x), expected, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(keras_lite.Model(path).predict(x), expected, rtol=1e-4, atol=1e-5)
    return " ".join(entry["class_name"] for entry in load_json(path)["layers"][1:])


@pytest.mark.parametrize(
    ("layers", "classes"),
    [
        ("GaussianNoise(1), Dense(4, 'relu', False), Dropout(0.5), Dense(3), Softmax()", "Dense Dense"),
        ("Dense(4, use_bias=False), BatchNormalization(epsilon=0.1), ReLU(), ReLU()", "Dense"),
        ("Rescaling(0.25, -1), Reshape((8, 3)), Conv1D(2, 3), Rescaling(2)", "Reshape Conv1D"),
        ("Normalization(axis=None, mean=3, variance=4, invert=True), Dense(2)", "Dense"),
        ("Reshape((12, 2)), Normalization(mean=[1, -2], variance=[4, 9]), Conv1D(2, 3)", "Reshape Conv1D"),
        ("BatchNormalization(center=False), BatchNormalization(scale=False), Dense(2)", "Dense"),
        (
            "Dense(4, 'relu'), BatchNormalization(), Dropout(0.1), Dense(2), Activation('sigmoid')",
            "Dense Dense",
        ),
        (
            "Reshape((-1, 2)), Conv1D(3, 3, 2, 'same'), AveragePooling1D(2, 1), BatchNormalization(),"
            "Flatten()",
            "Reshape Conv1D AveragePooling1D Flatten",
        ),
        (
            "Reshape((12, 2)), Conv1D(3, 2, padding='causal'), MaxPooling1D(3), Activation('relu'),"
            "BatchNormalization(), Conv1D(2, 2), GlobalAveragePooling1D()",
            "Reshape Conv1D MaxPooling1D Conv1D GlobalAveragePooling1D",
        ),
        (
            "Reshape((8, 3)), Conv1D(4, 3, activation='relu'), BatchNormalization(), MaxPooling1D(),"
            "Flatten(), Dense(2)",
            "Reshape Conv1D MaxPooling1D Flatten Dense",
        ),
        (
            "Reshape((8, 3)), Conv1D(4, 3), Flatten(), BatchNormalization(), Dense(6), Reshape((3, 2)),"
            "BatchNormalization(), GlobalMaxPooling1D()",
            "Reshape Conv1D Flatten Dense Reshape GlobalMaxPooling1D",
        ),
    ],
)
def test_layers_are_dropped_and_folded_exactly(keras, layers, classes, tmp_path):
    model = sequential(keras, (24,), layers)
    if "Max" in layers:
        make_scales_positive(model)
    assert assert_written_faithfully(model, tmp_path / "model.json") == classes


@pytest.mark.parametrize("suffix", [".h5", ".keras"])
def test_a_functional_line_with_nested_and_shared_layers(keras, suffix, tmp_path):
    layers = keras.layers
    shared = layers.Dense(3, "relu")
    inner = keras.Sequential([keras.Input((3,)), layers.Dense(3), layers.BatchNormalization()])
    x = keras.Input((3,))
    model = randomize_weights(keras.Model(x, shared(layers.ReLU()(inner(shared(x))))))
    command.tercel("convert", save_keras(model, tmp_path / f"model{suffix}"), tmp_path / "model.json")
    (rows,) = random_inputs(model)
    result = predict(load_json(tmp_path / "model.json"), rows)
    np.testing.assert_allclose(result, call_keras(model, [rows])[0], rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("layers", "reason"),
    [
        ("Conv1D(2, 2, dilation_rate=2, name='odd')", "dilation_rate is 2"),
        ("Conv1D(2, 2, groups=2, name='odd')", "groups is 2"),
        ("Conv1D(2, 2), Softmax(name='odd')", "cannot have the activation 'softmax'"),
        ("MaxPooling1D(padding='same', name='odd')", "padding is 'same'"),
        ("GlobalMaxPooling1D(keepdims=True, name='odd')", "keepdims"),
        ("Flatten('channels_first', name='odd')", "data_format"),
        ("SimpleRNN(2, name='odd')", "no such layer"),
        ("Dense(2), ReLU(6, name='odd')", "max_value"),
        ("Dense(2), Softmax(1, name='odd')", "axis"),
        ("Dense(2, 'relu'), Activation('sigmoid', name='odd')", "no activation of its own"),
        ("Dense(2), AveragePooling1D(2), ReLU(name='odd')", "must follow a Dense or Conv1D"),
        ("Dense(2), BatchNormalization(1, name='odd')", "axis"),
        ("Dense(2, 'relu'), BatchNormalization(name='odd')", "no Dense or Conv1D follows it"),
        ("Rescaling(2, 1, name='odd'), Conv1D(2, 3, padding='same')", "pads its input"),
        ("Rescaling(2, dtype='int32', name='odd'), Dense(2)", "dtype"),
        ("Normalization(axis=1, name='odd'), Dense(2)", "axis"),
        ("Normalization(axis=None, mean=9, variance=0, name='odd'), Dense(2)", "lose precision"),
        ("BatchNormalization(name='odd'), ReLU(), Dense(2)", "an activation follows it"),
        ("BatchNormalization(name='odd'), Conv1D(2, 3, padding='same')", "pads its input"),
        ("BatchNormalization(name='odd'), MaxPooling1D(), Dense(2)", "negative scale"),
    ],
)
def test_what_the_format_cannot_say_is_refused_by_name(keras, layers, reason, tmp_path):
    with pytest.raises(tercel.Error, match=rf"layer 'odd' \(\w+\): .*{reason}"):
        keras_lite.save(sequential(keras, (5, 4), layers), tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("axis", [-1, None])
def test_an_adapted_normalization_is_folded(keras, axis, tmp_path):
    model = sequential(keras, (3,), f"Normalization(axis={axis}), Dense(2)")
    model.layers[0].adapt(np.float32([[1, 5, -2], [2, 9, 4], [6, 8, 0]]))
    assert assert_written_faithfully(model, tmp_path / "model.json") == "Dense"


def test_tensorflows_own_functions_are_known_activations(keras, tmp_path):
    import tensorflow as tf

    layers = [keras.layers.Dense(3, function) for function in (tf.nn.relu, tf.nn.sigmoid, tf.nn.softmax)]
    assert_written_faithfully(keras.Sequential([keras.Input((2,)), *layers]), tmp_path / "model.json")


def test_a_fold_that_float32_cannot_hold_is_refused(keras, tmp_path):
    model = sequential(keras, (1,), "BatchNormalization(name='pressure'), Dense(1)")
    model.layers[0].set_weights(np.float32([[1], [0], [101325], [0.01]]))
    with pytest.raises(tercel.Error, match=r"'pressure'.*lose precision"):
        keras_lite.save(model, tmp_path / "model.json")


def test_branches_and_all_else_are_refused_together(keras, tmp_path):
    layers = keras.layers
    x = keras.Input((2,))
    noisy = layers.Dropout(0.5, name="always")(x, training=True)
    y = layers.Add(name="merge")([layers.Dense(2, "elu", name="left")(x), noisy])
    with pytest.raises(NotImplementedError) as raised:
        keras_lite.save(keras.Model(x, [y, noisy], name="fork"), tmp_path / "model.json")
    for part in (
        "model 'fork' has 2 outputs",
        "'merge' (Add): it joins 2",
        "'left' (Dense)",
        "training=True",
    ):
        assert part in str(raised.value)


def test_diverged_weights_are_refused(keras, tmp_path):
    model = sequential(keras, (1,), "Dense(1, name='lost')")
    model.set_weights([np.float32([[np.nan]]), np.float32([0])])
    with pytest.raises(tercel.Error, match=r"'lost' \(Dense\): a weight is NaN"):
        keras_lite.save(model, tmp_path / "model.json")


def test_firmware_faults_become_warnings_at_the_callers_line(keras, tmp_path):
    model = sequential(keras, (4,), "Reshape((4, 1)), GlobalAveragePooling1D(name='mean')")
    with pytest.warns(UserWarning, match="layer 'mean'.*NameError") as caught:
        keras_lite.save(model, tmp_path / "model.json")
    assert caught[-1].filename == __file__


def test_a_model_without_weights_is_refused(keras, tmp_path):
    with pytest.raises(ValueError, match="no weights yet"):
        keras_lite.save(keras.Sequential([keras.layers.Dense(1)]), tmp_path / "model.json")
