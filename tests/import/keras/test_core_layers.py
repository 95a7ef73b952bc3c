"""Dense, shape, activation, normalisation and merge layers against real Keras, and nested models."""

import numpy as np
import pytest

import tercel
from support import keras_oracle
from support.keras_oracle import check_branches, check_keras_model, import_keras


@pytest.fixture(params=[3, 2], ids=["keras3", "keras2"])
def keras(request):
    return import_keras(request.param)


def is_keras3(keras):
    return keras.__name__ == "keras"


def test_activations(keras, tmp_path):
    layers = keras.layers
    names = {name for name in dir(keras.activations) if not name.startswith("_")}
    names -= {"get", "serialize", "deserialize", "threshold"}  # `threshold` has no default arguments.
    assert {"relu", "hard_sigmoid", "swish"} <= names
    branches = [layers.Activation(name) for name in sorted(names)]
    branches += [
        layers.ReLU(),
        layers.ReLU(max_value=1.5),
        layers.ReLU(negative_slope=0.1),
        layers.ReLU(threshold=0.5),
        layers.ReLU(max_value=2, negative_slope=0.3, threshold=0.5),
        layers.LeakyReLU(),
        layers.LeakyReLU(0.05),
        layers.PReLU(),
        layers.PReLU(shared_axes=[1]),
        layers.ELU(0.7),
        layers.Softmax(axis=1),
        layers.Softmax(axis=[1, 2]),
    ]
    if not is_keras3(keras):
        branches.append(layers.ThresholdedReLU(0.8))
    check_branches(keras, (5, 6), branches, tmp_path)


def test_activations_saved_as_functions(keras, tmp_path):
    import tensorflow as tf

    functions = [tf.nn.relu, tf.nn.relu6, tf.nn.softmax, tf.nn.leaky_relu, tf.nn.tanh]
    check_branches(keras, (4,), [keras.layers.Dense(3, activation=f) for f in functions], tmp_path)


def test_layers_given_as_activations(keras, tmp_path):
    layers = keras.layers
    given = [layers.LeakyReLU(0.1), layers.ReLU(0.5, 0.2), layers.ELU(0.7)]
    branches = [layers.Dense(3, activation=layer) for layer in given]
    check_branches(keras, (5, 4), [*branches, layers.Conv1D(2, 3, activation=layers.LeakyReLU())], tmp_path)


def test_dense_and_shapes(keras, tmp_path):
    layers = keras.layers
    branches = [
        layers.Dense(3, activation="tanh"),
        layers.Dense(2, use_bias=False),
        layers.Flatten(),
        layers.Reshape((-1, 2, 3)),
        layers.Permute((3, 1, 2)),
        lambda x: layers.Dense(2)(layers.Permute((2, 3, 1))(x)),
        lambda x: layers.RepeatVector(3)(layers.Dense(5)(layers.Flatten()(x))),
        layers.Identity(),
        layers.Dropout(0.5),
        layers.SpatialDropout2D(0.5),
        layers.GaussianNoise(1),
        layers.GaussianDropout(0.5),
        layers.AlphaDropout(0.5),
        layers.ActivityRegularization(0.1),
        layers.RandomFlip(),
        layers.RandomRotation(0.3),
        layers.RandomZoom(0.3),
        layers.RandomContrast(0.3),
    ]
    check_branches(keras, (4, 2, 3), branches, tmp_path)


def test_every_augmentation_is_idle(tmp_path):
    keras = import_keras()
    names = [
        "AugMix",
        "CutMix",
        "MixUp",
        "RandAugment",
        "RandomElasticTransform",
        "RandomErasing",
        "RandomGaussianBlur",
        "RandomColorJitter",
        "RandomGrayscale",
        "RandomInvert",
        "RandomPerspective",
    ]
    branches = [getattr(keras.layers, name)() for name in names]
    names = "RandomBrightness RandomColorDegeneration RandomHue RandomSaturation RandomSharpness RandomShear"
    branches += [getattr(keras.layers, name)(0.5) for name in names.split()]
    branches += [keras.layers.RandomPosterization(4), keras.layers.RandomTranslation(0.2, 0.2)]
    check_branches(keras, (4, 4, 3), branches, tmp_path, suffixes=[".keras"])


@pytest.mark.parametrize("after_convolution", [False, True])
def test_normalization(keras, after_convolution, tmp_path):
    layers = keras.layers
    adapted = layers.Normalization()
    adapted.adapt(np.random.default_rng(0).normal(2, 3, (8, 3, 5, 4)))
    branches = [
        layers.BatchNormalization(),
        layers.BatchNormalization(axis=1, center=False, epsilon=0.1),
        layers.BatchNormalization(scale=False, renorm=True),
        layers.LayerNormalization(),
        layers.LayerNormalization(axis=[1, 3], center=False, epsilon=0.1),
        layers.LayerNormalization(axis=2, scale=False),
        layers.GroupNormalization(2),
        layers.GroupNormalization(-1, center=False, scale=False),
        layers.UnitNormalization(axis=[1, 2]),
        adapted,
        layers.Normalization(axis=None, mean=2.0, variance=9.0),
        layers.Normalization(axis=1, mean=[1, 2, 3], variance=[4, 1, 9], invert=True),
        layers.Normalization(mean=np.arange(4.0), variance=np.arange(1.0, 5)),
        layers.Rescaling(1 / 255, -1),
        layers.Rescaling([1.0, 2.0, 3.0, 4.0]),
    ]
    if is_keras3(keras):
        branches.append(layers.LayerNormalization(rms_scaling=True))
    else:
        branches.append(layers.BatchNormalization(axis=[1, 3]))
    x = keras.Input((3, 5, 4))
    source = layers.Conv2D(4, 1)(x) if after_convolution else x
    check_keras_model(keras.Model(x, [layer(source) for layer in branches]), tmp_path)


def test_merging(keras, tmp_path):
    layers = keras.layers
    a, b, row = keras.Input((3, 4), name="a"), keras.Input((3, 4), name="b"), keras.Input((4,), name="row")
    c = layers.Conv1D(4, 1)(a)
    merges = [layers.Add, layers.Multiply, layers.Average, layers.Maximum, layers.Minimum]
    cube = layers.Reshape((3, 2, 2))(b)
    outputs = [merge()([b, c, row]) for merge in merges]
    outputs += [
        layers.Subtract()([b, c]),
        layers.Concatenate()([b, c]),
        layers.Concatenate(axis=1)([c, b, a]),
        layers.Dot(1)([c, b]),
        layers.Dot(-1, normalize=True)([b, c]),
        layers.Dot((1, 2))([row, c]),
        layers.Dot((2, 1))([c, row]),
        layers.Dot(1)([row, row]),
        layers.Dot(1)([cube, c]),
        layers.Dot((2, 3))([cube, cube]),
    ]
    check_keras_model(keras.Model([a, b, row], outputs), tmp_path)


def test_arithmetic_outside_layers(keras, tmp_path):
    x = keras.Input((3, 4))
    c = keras.layers.Conv1D(4, 1)(x)
    outputs = [x + c, x * 2, 1 - c, c / 127.5 - 1, 2 / (x * x + 1), -c, abs(c) ** 1.5]
    if is_keras3(keras):
        ops = keras.ops
        outputs += [
            ops.mean(c, axis=1),
            ops.max(c, axis=(1, 2), keepdims=True),
            ops.concatenate([x, c], axis=-1),
            ops.softmax(c, axis=1),
            ops.expand_dims(c, 1),
            ops.sqrt(ops.exp(ops.tanh(c))),
            keras.activations.relu(c, max_value=1.0),
        ]
    check_keras_model(keras.Model(x, outputs), tmp_path)


def test_nested_models_and_shared_layers(keras, tmp_path):
    layers = keras.layers
    tower = keras.Sequential(
        [layers.Conv1D(3, 2), layers.BatchNormalization(), layers.Flatten()], name="tower"
    )
    p, q = keras.Input((12,)), keras.Input((12,))
    shared = layers.Dense(2, name="shared")
    head = keras.Model([p, q], [layers.Subtract()([shared(p), shared(q)]), shared(q)], name="head")
    left, right = keras.Input((5, 2), name="left"), keras.Input((5, 2), name="right")
    converted = check_keras_model(keras.Model([left, right], head([tower(left), tower(right)])), tmp_path)
    assert [output.name for output in converted.graph.output] == ["head", "head_output_1"]
    assert sum("shared/kernel" in weight.name for weight in converted.graph.initializer) == 1


def test_integer_inputs(keras, tmp_path):
    pixels, tokens = keras.Input((4,), dtype="uint8"), keras.Input((3,), dtype="int32")
    outputs = [keras.layers.Rescaling(1 / 255)(pixels), keras.layers.Embedding(9, 2)(tokens)]
    inputs = [np.array([[0, 9, 128, 255]], np.uint8), np.array([[8, 0, 3]], np.int32)]
    check_keras_model(keras.Model([pixels, tokens], outputs), tmp_path, inputs)


def test_mixed_precision_is_computed_in_float32(keras, tmp_path):
    def build(policy):
        layers = [keras.Input((6,)), keras.layers.Dense(4, activation="tanh", dtype=policy)]
        return keras_oracle.randomize_weights(keras.Sequential(layers))

    twin = build("float32")
    inputs = keras_oracle.random_inputs(twin)
    for suffix in keras_oracle.SUFFIXES:
        session = tercel.Session(keras_oracle.save_keras(build("mixed_float16"), tmp_path / f"model{suffix}"))
        keras_oracle.assert_matches_keras(session, inputs, keras_oracle.call_keras(twin, inputs), suffix)
