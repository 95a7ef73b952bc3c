"""Models that tensorflow-model-optimization has wrapped for pruning or for quantisation-aware training."""

import numpy as np
import onnxruntime
import pytest

import tercel
from support.keras_oracle import (
    SUFFIXES,
    call_keras,
    check_keras_model,
    import_keras,
    random_inputs,
    randomize_weights,
    save_keras,
    to_onnx,
)
from tercel import _core


@pytest.fixture(name="tfmot")
def import_tfmot():
    import_keras(2)
    import tensorflow_model_optimization

    return tensorflow_model_optimization


def with_random_masks(model):
    """The weights stay dense until the next call, as they are after a step of training."""
    generator = np.random.default_rng(2)
    for weight in randomize_weights(model).weights:
        if "mask" in weight.name:
            weight.assign(generator.integers(0, 2, weight.shape).astype(np.float32))
    return model


def test_pruning(tfmot, tmp_path):
    keras = import_keras(2)
    layers = keras.layers
    block = keras.Sequential([layers.SeparableConv1D(3, 2), layers.BatchNormalization(), layers.Dense(2)])
    net = keras.Sequential(
        [keras.Input((6, 2)), layers.Conv1D(3, 2), block, layers.Flatten(), layers.Dense(2)]
    )
    model = with_random_masks(tfmot.sparsity.keras.prune_low_magnitude(net))
    paths = [save_keras(model, tmp_path / f"dense{suffix}") for suffix in SUFFIXES]
    inputs = random_inputs(model)
    (expected,) = call_keras(model, inputs)
    for path in paths:
        session = tercel.Session(path, threads=1)
        np.testing.assert_allclose(
            session.run(None, {session.get_inputs()[0].name: inputs[0]})[0], expected, atol=1e-5
        )


def test_pruned_sequence_layers(tfmot, tmp_path):
    """Keras cannot write a layer with two masks to an .h5 file."""
    keras = import_keras(2)
    layers, prune = keras.layers, tfmot.sparsity.keras.prune_low_magnitude
    tokens = keras.Input((4,))
    masked = layers.Embedding(4, 3, mask_zero=True)(tokens)
    unmasked = prune(layers.Embedding(4, 3, mask_zero=True))(tokens)
    outputs = [
        layers.GRU(2)(prune(layers.LSTM(2, return_sequences=True))(masked)),
        layers.GRU(2)(unmasked),
    ]
    inputs = [np.array([[1, 0, 2, 0], [3, 1, 0, 0]], np.float32)]
    model = with_random_masks(keras.Model(tokens, outputs))
    check_keras_model(model, tmp_path, inputs, suffixes=[".keras"], randomize=False)


def calibrated(model, inputs):
    """A call in training sets the ranges of the weights. Those of the activations would need thousands."""
    model(inputs, training=True)
    generator = np.random.default_rng(3)
    for weight in model.weights:
        if weight.name.endswith(("activation_min:0", "output_min:0")):
            weight.assign(generator.uniform(-2, 0))
        elif weight.name.endswith(("activation_max:0", "output_max:0")):
            weight.assign(generator.uniform(1, 3))
    return model


def quantization_aware_net(keras, tfmot):
    layers = keras.layers
    image = keras.Input((6, 6, 3), name="image")
    x = layers.Conv2D(4, 3, padding="same", activation="relu")(image)
    y = layers.ReLU(6.0)(layers.BatchNormalization()(layers.Conv2D(4, 1, use_bias=False)(x)))
    x = layers.MaxPooling2D()(layers.Activation("relu")(layers.Add()([x, y])))
    x = layers.DepthwiseConv2D(2, depth_multiplier=2, activation="relu")(x)
    x = layers.Flatten()(layers.Conv2DTranspose(2, 2, activation="relu")(x))
    net = keras.Model(image, [layers.Dense(5)(x), layers.Dense(3, activation="sigmoid")(x)])
    return tfmot.quantization.keras.quantize_model(randomize_weights(net))


def test_quantization_aware_training(tfmot, tmp_path):
    model = quantization_aware_net(import_keras(2), tfmot)
    (images,) = random_inputs(model, batch=16)
    expected = call_keras(calibrated(model, images), [images])
    for suffix in SUFFIXES:
        path = save_keras(model, tmp_path / f"model{suffix}")
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        converted = to_onnx(path)
        peer = onnxruntime.InferenceSession(converted.SerializeToString(), options)
        for session in [peer, tercel.Session(path, optimize=False), tercel.Session(path, threads=1)]:
            for result, wanted in zip(session.run(None, {"image": images}), expected, strict=True):
                # A sum that lies next to a half may round the other way, and that spreads.
                assert np.mean(np.abs(result - wanted) > 1e-5) < 0.1
                np.testing.assert_allclose(result, wanted, atol=0.05)
    steps = _core.steps(converted.SerializeToString())
    products = [step for step in steps if "Conv" in step or "MatMul" in step]
    assert products == [*["IntegerConv"] * 3, "IntegerConvTranspose", *["IntegerMatMul"] * 2], steps


def test_the_first_wrapper_and_frozen_layers(tfmot, tmp_path):
    """Each lists the kernel in another place."""
    keras = import_keras(2)
    quantization = tfmot.quantization.keras
    registry = quantization.default_8bit.Default8BitQuantizeRegistry()
    x = keras.Input((3,))
    outputs = []
    for wrap in (quantization.QuantizeWrapper, quantization.QuantizeWrapperV2):
        for trainable in (True, False):
            dense = keras.layers.Dense(3, trainable=trainable, bias_initializer="random_normal")
            outputs.append(wrap(dense, registry.get_quantize_config(dense), trainable=trainable)(x))
    model = keras.Sequential([keras.Model(x, keras.layers.Concatenate()(outputs))])
    check_keras_model(calibrated(model, random_inputs(model)[0]), tmp_path, randomize=False)


@pytest.mark.parametrize(("bits", "is_narrow"), [(8, False), (8, True), (4, False)])
def test_ranges_are_nudged(bits, is_narrow, tfmot, tmp_path):
    keras = import_keras(2)
    from tensorflow_model_optimization.python.core.quantization.keras.quantize_layer import QuantizeLayer

    x = keras.Input((200,))
    ranges = [(-1.0, 2.3), (0.4, 3.0), (-3.0, -0.2), (-6.0, 6.0), (0.0, 0.0)]
    quantizer = tfmot.quantization.keras.quantizers.MovingAverageQuantizer(bits, False, False, is_narrow)
    model = keras.Model(x, [QuantizeLayer(quantizer)(x) for _ in ranges])
    for layer, bounds in zip(model.layers[1:], ranges, strict=True):
        layer.set_weights([*map(np.float32, bounds), np.int32(0)])
    check_keras_model(model, tmp_path, suffixes=[".h5"], randomize=False)


def test_another_scheme_is_refused(tfmot, tmp_path):
    keras = import_keras(2)
    quantization = tfmot.quantization.keras
    net = quantization.quantize_annotate_model(keras.Sequential([keras.Input((2,)), keras.layers.Dense(2)]))
    model = quantization.quantize_apply(
        net, quantization.experimental.default_n_bit.DefaultNBitQuantizeScheme()
    )
    with pytest.raises(tercel.Error, match="what its QuantizeConfig does is not in the file"):
        tercel.Session(save_keras(model, tmp_path / "model.h5"))
