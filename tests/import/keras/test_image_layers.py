"""Convolution, pooling, padding and resizing against real Keras, and the layout between them."""

from itertools import product

import numpy as np
import pytest

import tercel
from support import keras_oracle
from support.keras_oracle import check_branches, check_keras_model, import_keras
from tercel import _core

PADDINGS = ("valid", "same")


def windows(paddings=PADDINGS, strides=2, dilated=True):
    steps = [{}, {"strides": strides, "use_bias": False}] + [{"dilation_rate": 2}] * dilated
    return [{"padding": padding, **step} for padding, step in product(paddings, steps)]


@pytest.mark.parametrize(("version", "length"), [(3, 10), (2, None)])
def test_one_dimension(version, length, tmp_path):
    keras = import_keras(version)
    layers = keras.layers
    branches = [layers.Conv1D(3, 4, **window) for window in windows((*PADDINGS, "causal"), strides=3)]
    branches += [layers.DepthwiseConv1D(2, depth_multiplier=2, **window) for window in windows()]
    branches += [layers.SeparableConv1D(3, 3, **window) for window in windows()]
    branches += [layers.Conv1DTranspose(3, 3, **window) for window in windows(dilated=False)]
    for pool, padding in product((layers.MaxPooling1D, layers.AveragePooling1D), PADDINGS):
        branches += [pool(3, padding=padding), pool(4, strides=1, padding=padding)]
    branches += [
        layers.Conv1D(6, 3, groups=2, activation="softmax"),
        layers.GlobalMaxPooling1D(),
        layers.GlobalAveragePooling1D(keepdims=True),
        layers.GlobalAveragePooling1D(data_format="channels_first", keepdims=True),
        layers.ZeroPadding1D((1, 2)),
        layers.Cropping1D((2, 0)),
        layers.UpSampling1D(3),
    ]
    check_branches(keras, (length, 4), branches, tmp_path)


@pytest.mark.parametrize(("version", "size"), [(3, (8, 7)), (2, (None, None))])
def test_two_dimensions(version, size, tmp_path):
    keras = import_keras(version)
    layers = keras.layers
    branches = [layers.Conv2D(3, (2, 3), **window) for window in windows(strides=(3, 2))]
    branches += [layers.DepthwiseConv2D((3, 2), depth_multiplier=2, **window) for window in windows()]
    branches += [layers.SeparableConv2D(3, 3, depth_multiplier=2, **window) for window in windows()]
    # On a CPU, only Keras 2 can run a dilated transposed convolution.
    branches += [
        layers.Conv2DTranspose(3, (3, 2), **w) for w in windows(strides=(2, 3), dilated=version == 2)
    ]
    for padding in PADDINGS:
        branches += [
            layers.Conv2D(2, 1, strides=2, padding=padding),
            layers.Conv2DTranspose(2, (3, 4), strides=2, padding=padding, output_padding=(0, 1)),
            layers.Conv2DTranspose(2, (3, 2), strides=3, padding=padding, output_padding=(2, 1)),
            layers.MaxPooling2D((3, 2), padding=padding),
            layers.AveragePooling2D((2, 3), strides=(1, 2), padding=padding),
        ]
    branches += [
        layers.Conv2D(6, 3, groups=2, activation="relu"),
        layers.GlobalMaxPooling2D(keepdims=True),
        layers.GlobalAveragePooling2D(),
        layers.ZeroPadding2D(((1, 2), (0, 3))),
        layers.Cropping2D(((1, 0), (2, 1))),
        layers.UpSampling2D((3, 2)),
        layers.UpSampling2D((2, 3), interpolation="bilinear"),
        layers.Resizing(5, 11),
    ]
    check_branches(keras, (*size, 4), branches, tmp_path)


def test_three_dimensions(tmp_path):
    keras = import_keras()
    layers = keras.layers
    branches = [
        layers.Conv3D(3, (2, 3, 1), strides=2, padding="same"),
        layers.Conv3D(3, 2, use_bias=False),
        layers.Conv3DTranspose(2, (3, 2, 1), strides=2, padding="same"),
        layers.MaxPooling3D(2, padding="same"),
        layers.AveragePooling3D(2),
        layers.GlobalMaxPooling3D(),
        layers.GlobalAveragePooling3D(),
        layers.ZeroPadding3D((1, 0, 2)),
        layers.Cropping3D((1, 0, 1)),
        layers.UpSampling3D((1, 2, 3)),
    ]
    check_branches(keras, (4, 5, 3, 2), branches, tmp_path)


def test_channels_first(tmp_path):
    """TensorFlow lacks some of these on a CPU, so the oracle is a channels-last twin."""
    keras = import_keras()

    def build(shape, **layout):
        x = y = keras.Input(shape)
        for layer in [
            keras.layers.ZeroPadding2D((1, 2), **layout),
            keras.layers.Conv2D(4, 3, strides=2, padding="same", **layout),
            keras.layers.DepthwiseConv2D(2, **layout),
            keras.layers.UpSampling2D((2, 3), **layout),
            keras.layers.SeparableConv2D(3, 2, **layout),
            keras.layers.Conv2DTranspose(2, 2, strides=2, **layout),
            keras.layers.Cropping2D((1, 2), **layout),
            keras.layers.AveragePooling2D(2, **layout),
            keras.layers.MaxPooling2D(**layout),
        ]:
            y = layer(y)
        outputs = [keras.layers.Flatten(**layout)(y), keras.layers.GlobalAveragePooling2D(**layout)(y)]
        return keras_oracle.randomize_weights(keras.Model(x, outputs))

    twin = build((6, 5, 3))
    (x,) = keras_oracle.random_inputs(twin)
    model = build((3, 6, 5), data_format="channels_first")
    for suffix in keras_oracle.SUFFIXES:
        path = keras_oracle.save_keras(model, tmp_path / f"model{suffix}")
        inputs = [np.ascontiguousarray(x.transpose(0, 3, 1, 2))]
        expected = keras_oracle.call_keras(twin, [x])
        keras_oracle.assert_matches_keras(tercel.Session(path), inputs, expected, suffix)


def test_a_channels_last_network_pays_for_no_transposes(tmp_path):
    keras = import_keras()
    layers = keras.layers
    image = keras.Input((None, 12, 3), name="image")
    x = layers.Conv2D(8, 3, use_bias=False)(layers.ZeroPadding2D()(layers.Rescaling(0.5, -1)(image)))
    x = layers.ReLU(6)(layers.BatchNormalization()(x))
    x = layers.Add()([x, layers.DepthwiseConv2D(3, padding="same", activation="hard_swish")(x)])
    x = layers.MaxPooling2D(3, 1)(layers.ZeroPadding2D()(layers.Dropout(0.5)(x)))
    gate = layers.Conv2D(8, 1, activation="sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(x))
    x = layers.Concatenate()([x, layers.Multiply()([x, gate])])
    x = layers.Cropping2D(1)(layers.UpSampling2D()(layers.PReLU(shared_axes=[1, 2])(x)))
    y = layers.Conv2DTranspose(2, 2, strides=2, activation="silu", name="map")(x)
    converted = check_keras_model(keras.Model(image, y), tmp_path)

    operators = [node.op_type for node in converted.graph.node]
    assert operators.count("Transpose") == 2
    assert operators[-1] == "Transpose"
    steps = _core.steps(converted.SerializeToString())
    assert not {"Transpose", "BatchNormalization", "Clip"} & set(steps)
    assert steps.count("Pad") == 1

    def declared(value):
        return value.name, [size.dim_param or size.dim_value for size in value.type.tensor_type.shape.dim]

    assert declared(converted.graph.input[0]) == ("image", ["batch", "image_dim1", 12, 3])
    assert declared(converted.graph.output[0]) == ("map", ["batch", "map_dim1", 44, 2])


def test_resizing_needs_no_transpose_in_a_run(tmp_path):
    """The first Resize follows a Transpose, where ONNX Runtime cannot load one that has `axes`."""
    keras = import_keras()
    layers = keras.layers
    stack = [layers.Resizing(5, 7), layers.Conv2D(8, 3), layers.Resizing(9, 4), layers.Conv2D(2, 1)]
    converted = check_keras_model(keras.Sequential([keras.Input((6, 6, 3)), *stack]), tmp_path)
    assert "Transpose" not in _core.steps(converted.SerializeToString())
