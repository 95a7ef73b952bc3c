"""What cannot be converted is refused by the layer's name, and a damaged model never crashes."""

import json

import h5py
import pytest

import tercel
from support.keras_oracle import import_keras, save_keras


def refusal(path):
    with pytest.raises(tercel.Error) as error:
        tercel.Session(path)
    return str(error.value)


@pytest.mark.parametrize("version", [3, 2])
def test_all_refusals_come_at_once(version, tmp_path):
    keras = import_keras(version)
    layers = keras.layers

    class Doubler(layers.Layer):
        def call(self, x):
            return x * 2

    def bent(x):
        return x * x

    x = keras.Input((4, 4, 3), batch_size=1)
    steps = layers.Reshape((16, 3))(x)
    after_lambda = keras.Sequential([Doubler(name="inner"), layers.Dense(2, activation=bent, name="own")])
    outputs = [
        after_lambda(layers.Lambda(lambda x: x + 1, name="code")(x)),
        layers.Dropout(0.5, name="sampling")(x, training=True),
        layers.RandomCrop(2, 2, name="crop")(x),
        layers.UpSampling2D(interpolation="bicubic", name="cubic")(x),
        layers.GRU(2, activation="gelu", name="gate")(steps),
        layers.MultiHeadAttention(1, 2, attention_axes=1, name="rows")(x, x),
        layers.LSTM(2, name="masked")(
            layers.TimeDistributed(layers.ReLU(), name="each")(layers.Masking()(steps))
        ),
    ]
    message = refusal(save_keras(keras.Model(x, outputs), tmp_path / "model.h5"))
    for expected in [
        "'code' (Lambda): it holds Python code",
        "'inner' (Doubler): this class is not supported",
        "'own' (Dense): the activation 'bent'",
        "'sampling' (Dropout): it is called with training=True",
        "'crop' (RandomCrop)",
        "'cubic' (UpSampling2D): the interpolation 'bicubic'",
        "'gate' (GRU): ONNX's recurrent operators lack the activation 'gelu'",
        "'rows' (MultiHeadAttention): attention over only some axes",
        "'masked' (LSTM): it needs a mask that cannot be followed through layer 'each'",
    ]:
        assert expected in message


@pytest.mark.parametrize("step", [1, -1])
def test_a_mask_that_depends_on_the_order_of_layers(step, tmp_path):
    keras = import_keras()
    tokens = keras.Input((3,))
    x = keras.layers.Embedding(5, 2, mask_zero=True)(tokens)
    outputs = [keras.layers.MultiHeadAttention(1, 2, name="attend")(x, x), keras.layers.LSTM(2)(x)]
    message = refusal(save_keras(keras.Model(tokens, outputs[::step]), tmp_path / "model.keras"))
    assert "'attend' (MultiHeadAttention)" in message
    assert "mask" in message


@pytest.mark.parametrize(
    ("setting", "value", "expected"),
    [
        ("filters", 5, "its kernel should have the shape [3, 2, 5], but has [3, 2, 4]"),
        ("use_bias", False, "its settings call for 1 weight, but the file has 2"),
        ("strides", [0], "'strides' should be 1 positive number, but is [0]"),
        ("dilation_rate", [9], "its window spans 19, but the input has a length of only 6"),
        ("groups", 3, "2 channels do not divide into 3 groups"),
        ("padding", "full", "'full' is not a kind of padding"),
    ],
)
def test_settings_that_do_not_fit(setting, value, expected, tmp_path):
    keras = import_keras()
    model = keras.Sequential([keras.Input((6, 2)), keras.layers.Conv1D(4, 3, name="conv")])
    path = save_keras(model, tmp_path / "model.h5")
    with h5py.File(path, "r+") as file:
        config = json.loads(file.attrs["model_config"])
        config["config"]["layers"][-1]["config"][setting] = value
        file.attrs["model_config"] = json.dumps(config)
    assert f"layer 'conv' (Conv1D): {expected}" in refusal(path)
