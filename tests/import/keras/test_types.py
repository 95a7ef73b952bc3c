"""Dtype policies and integer inputs give Keras's types and values."""

import numpy as np
import pytest

import tercel
from support.keras_files import h5_bytes, layer, sequential
from support.keras_oracle import call_keras, import_keras, randomize_weights, save_keras, to_onnx

IMAGE = (6, 4, 3)
# Of the largest result. Keras rounds 16-bit floats within a layer too.
TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}


@pytest.fixture(params=[2, 3], ids=["keras2", "keras3"])
def keras(request):
    return import_keras(request.param)


@pytest.fixture
def channels_first():
    keras = import_keras(3)
    keras.config.set_image_data_format("channels_first")
    yield keras
    keras.config.set_image_data_format("channels_last")


def samples(dtype, shape=IMAGE):
    return np.random.default_rng(0).uniform(0 if dtype == "uint8" else -100, 127, (2, *shape)).astype(dtype)


def check(keras, x, layers, folder, shape=None, suffix=".keras"):
    """Layers side by side on the input `x`. Integers must be equal."""
    start = keras.Input(shape or x.shape[1:], dtype=x.dtype.name, name="x")
    model = randomize_weights(keras.Model(start, [each(start) for each in layers]))
    path = save_keras(model, folder / f"model{suffix}")
    to_onnx(path)
    results = tercel.Session(path, threads=1).run(None, {"x": x})
    for name, result, wanted in zip(model.output_names, results, call_keras(model, [x]), strict=True):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape), name
        wide = wanted.astype(np.float64)
        tolerance = TOLERANCES.get(wanted.dtype.name, 0) * np.abs(wide).max()
        np.testing.assert_allclose(result.astype(np.float64), wide, rtol=0, atol=tolerance, err_msg=name)


def refusal(*layers, dtype="uint8", version="3.16.0", shape=IMAGE):
    start = layer("InputLayer", "x", batch_shape=[None, *shape], dtype=dtype)
    with pytest.raises(tercel.Error) as caught:
        tercel.Session(h5_bytes(sequential([start, *layers]), {}, version))
    return str(caught.value)


@pytest.mark.parametrize("is_open", [False, True], ids=["fixed", "open"])
@pytest.mark.parametrize("dtype", ["uint8", "int32"])
def test_interpolated_integers(keras, dtype, is_open, tmp_path):
    """Many results of these sizes are halves, but for their last bit."""
    layers = [keras.layers.Resizing(*size) for size in [(9, 6), (5, 10), (3, 2), (18, 7)]]
    layers += [keras.layers.UpSampling2D(size, interpolation="bilinear") for size in [2, (3, 6)]]
    layers.append(keras.layers.Resizing(9, 6, dtype=dtype))
    check(keras, samples(dtype), layers, tmp_path, (None, None, 3) if is_open else None)


def test_interpolated_integers_with_channels_first(channels_first, tmp_path):
    layers = channels_first.layers
    resizers = [layers.Resizing(6, 5), layers.UpSampling2D(interpolation="bilinear")]
    check(channels_first, samples("uint8"), resizers, tmp_path, suffix=".h5")


def test_the_largest_integers_do_not_wrap_around():
    start = layer("InputLayer", "x", batch_shape=[None, 2, 2, 1], dtype="int32")
    model = h5_bytes(sequential([start, layer("Resizing", "r", height=3, width=3)]), {}, "3.16.0")
    (y,) = tercel.Session(model).run(None, {"x": np.full((1, 2, 2, 1), 2**31 - 1, np.int32)})
    np.testing.assert_allclose(y, 2**31 - 1, rtol=1e-7)


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
def test_layers_that_keep_integers(keras, dtype, tmp_path):
    layers = keras.layers
    kinds = [layers.ZeroPadding2D(), layers.Cropping2D(1), layers.UpSampling2D(), layers.MaxPooling2D()]
    kinds += [layers.GlobalMaxPooling2D(), layers.ReLU(), layers.ReLU(6.5), layers.Activation("linear")]
    kinds += [
        layers.Activation("relu"),
        layers.Dropout(0.5),
        layers.RandomBrightness(0.1),
        layers.RandomFlip(),
    ]
    x = samples(dtype) * np.array(1 if dtype == "uint8" else 2**23 + 1, dtype)  # Too many digits for float32.
    check(keras, x, kinds, tmp_path)


def test_masks_and_concatenation_of_integers(tmp_path):
    keras = import_keras(3)

    def joined(x):
        return keras.layers.Concatenate()([x, keras.layers.Rescaling(-1, dtype="int8")(x)])

    check(keras, samples("uint8"), [joined], tmp_path)
    x = np.array([[[2**30], [2**30 + 1]]], np.int32)
    check(keras, x, [keras.layers.Masking(2**30)], tmp_path)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_the_dtype_of_rescaling(keras, dtype, tmp_path):
    policies = ["float16", "bfloat16", "float64", "int32", "int16"]
    layers = [keras.layers.Rescaling(2.6, -1.7, dtype=policy) for policy in policies]
    check(keras, np.abs(samples(dtype)), [*layers, keras.layers.Rescaling(3, 9, dtype="uint8")], tmp_path)


@pytest.mark.parametrize("shape", [(3, 4, 5), (3, None, None), (3, 4, 3)], ids=str)
def test_a_list_of_scales_with_channels_first(channels_first, shape, tmp_path):
    layers = channels_first.layers
    x = samples("float32", [size or 3 for size in shape])
    check(channels_first, x, [layers.Rescaling([1, 2, 3], 0.5), layers.MaxPooling2D()], tmp_path, shape)


@pytest.mark.parametrize("shape", [(3, 4, 3), (None, None, 3)], ids=str)
def test_a_list_of_scales_with_channels_last(keras, shape, tmp_path):
    x = samples("float32", [size or 3 for size in shape])
    check(keras, x, [keras.layers.Rescaling([1, 2, 3]), keras.layers.MaxPooling2D()], tmp_path, shape)


@pytest.mark.parametrize("policy", ["float64", "float16", "bfloat16"])
def test_floating_point_policies(keras, policy, tmp_path):
    layers = keras.layers
    kinds = [
        layers.Dense(2, activation="tanh", dtype=policy),
        layers.BatchNormalization(dtype=policy),
        layers.Normalization(mean=0.3, variance=2.0, dtype=policy),
        layers.Softmax(dtype=policy),
        layers.Flatten(dtype=policy),
        layers.GlobalAveragePooling1D(dtype=policy),
        lambda x: layers.Dense(2)(layers.Add(dtype=policy)([x, x])),
    ]
    if policy == "float64":
        kinds += [
            layers.Conv1D(2, 2, dtype=policy),
            layers.LSTM(2, dtype=policy),
            layers.GRU(2, dtype=policy),
        ]
    check(keras, samples("float64", (4, 3)) / 100, kinds, tmp_path, suffix=".h5")


def test_float64_keeps_small_differences_of_large_numbers(keras, tmp_path):
    times = 1_700_000_000 + samples("float64", (4,))
    layers = [keras.layers.Rescaling(1, -1_700_000_000, dtype="float64")]
    layers.append(keras.layers.Normalization(mean=1_700_000_000, variance=4, dtype="float64"))
    check(keras, times, layers, tmp_path)


def test_models_convert_their_inputs(keras, tmp_path):
    def nested(dtype):
        return keras.Sequential([keras.Input(IMAGE, dtype=dtype), keras.layers.Resizing(9, 6)])

    check(keras, samples("uint8"), [nested("float32")], tmp_path)
    check(keras, np.abs(samples("float32")), [nested("uint8")], tmp_path)


def test_bidirectional_gives_its_own_type(keras, tmp_path):
    wrapper = keras.layers.Bidirectional(keras.layers.GRU(2, dtype="float64"), merge_mode="ave")
    check(keras, samples("float32", (4, 3)) / 100, [wrapper], tmp_path)


def test_functions_of_int64_are_float64(tmp_path):
    keras = import_keras(3)
    layers = [keras.layers.GlobalAveragePooling2D(), lambda x: x / 3, keras.layers.Dense(2)]
    check(keras, samples("int64"), layers, tmp_path)


def test_what_is_refused():
    resizing = layer("Resizing", "r", height=2, width=2)
    assert "before Keras 3.6, how it rounded uint8" in refusal(resizing, version="3.5.0")
    assert "interpolates booleans" in refusal(resizing, dtype="bool")
    assert "integer arithmetic" in refusal(layer("GlobalAveragePooling2D", "g"), version="2.15.0")
    assert "it computes in int32" in refusal(layer("LayerNormalization", "n", dtype="int32"))
    assert "cuts its weights or results to uint8" in refusal(layer("LayerNormalization", "n"))
    wrapper = layer("TimeDistributed", "t", layer=layer("Flatten", "f", dtype="float16"))
    assert "give both the same" in refusal(wrapper, dtype="float32")
    assert "offset is beyond its dtype, uint8" in refusal(layer("Rescaling", "r", offset=-1, dtype="uint8"))
    assert "not supported on uint8" in refusal(layer("ReLU", "r", threshold=1.5))
    assert "the type complex64" in refusal(layer("Flatten", "f", dtype="complex64"), dtype="float32")
    pools = [
        layer("MaxPooling2D", side, pool_size=1, data_format=f"channels_{side}") for side in ["first", "last"]
    ]
    assert "both data formats" in refusal(layer("Rescaling", "r", scale=[1, 2, 3]), *pools, shape=(3, 4, 3))
