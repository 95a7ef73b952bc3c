"""Functions applied to tensors outside any layer: `keras.ops` in Keras 3, and TensorFlow's own in Keras 2."""

import numpy as np
import pytest

import tercel
from support.keras_oracle import check_keras_model, import_keras, save_keras

ROW = np.array([0.5, -2, 3], np.float32)
MATRIX = np.arange(6, dtype=np.float32).reshape(3, 2)


def operators(x):
    return [
        *(x[:, -1], x[0], x[:, 1:3, ::-1], x[:, None, -3:, 0], x[:, 3:0:-2], x[:, :, :2][:, 1]),
        *(x * ROW, 2 - x, 1 / x, x % 0.7, x % -0.7, x // 0.7, abs(x) ** 1.5, -x, x @ MATRIX),
        *(x > 0, x <= ROW, (x >= 0) & (x < 1), (x < -1) | ~(x < 1)),
    ]


def elementwise_ops(keras, x):
    ops = keras.ops
    small, positive, whole = ops.tanh(x) * 0.9, ops.abs(x) + 1, ops.cast(x * 4, "int32")
    anywhere = (
        "sin cos arctan sinh cosh arcsinh erf floor ceil round sign square exp expm1 isnan isinf isfinite"
    )
    activations = """celu elu gelu hard_shrink hard_sigmoid hard_silu hard_tanh leaky_relu log_sigmoid
        log_softmax relu relu6 selu sigmoid silu soft_shrink softmax softplus softsign sparse_plus
        sparse_sigmoid sparsemax squareplus tanh_shrink"""
    return [
        *(getattr(ops, name)(x) for name in f"{anywhere} {activations} stop_gradient copy".split()),
        *(getattr(ops, name)(small) for name in ["tan", "arcsin", "arccos", "arctanh"]),
        *(getattr(ops, name)(positive) for name in ["log", "log2", "log10", "sqrt", "rsqrt", "arccosh"]),
        *(ops.log1p(small * 1e-7), ops.reciprocal(x), ops.round(x, 1), ops.arctan2(x, ops.flip(x, 1))),
        *(ops.arctan2(ops.relu(x), ops.round(x)), ops.divide_no_nan(x, ops.floor(x))),
        *(ops.elu(x, 0.3), ops.celu(x, 2.0), ops.leaky_relu(x, 0.1), ops.gelu(x, False), ops.glu(x, 1)),
        *(ops.soft_shrink(x, 1.0), ops.squareplus(x, 2), ops.threshold(x, 0.2, 7.0), ops.sparsemax(x, 1)),
        *(ops.softmax(x, 1), ops.log_softmax(x, 1), ops.log_softmax(x, (1, 2))),
        *(keras.activations.gelu(x), keras.activations.relu(x, 0.1, 2.0, 0.5)),
        *(ops.clip(x, -1, 0.5), ops.clip(x, 0, np.inf), ops.maximum(x, ROW), ops.where(x > 0, x, 0.5)),
        *(
            ops.where(x > 0, 1, 0),
            ops.equal(whole, 1),
            ops.not_equal(whole, 0),
            ops.logical_xor(x > 0, x > 1),
        ),
        *(whole + 1, whole * 0.5, whole / 3, whole // 3, whole % -3, ops.abs(whole), ops.clip(whole, -2, 2)),
        *(ops.cast(positive * 20, "uint8") * 7, ops.cast(x, "float16") + 1, x * ROW.astype(np.float64)),
        *(ops.cast(ops.cast(x, "float16"), "float32"), ops.ones_like(x), ops.zeros_like(x, "int32")),
    ]


def reducing_ops(keras, x):
    ops = keras.ops
    names = ["sum", "mean", "max", "amin", "prod", "std", "var", "logsumexp", "argmax", "argmin"]
    return [
        *(getattr(ops, name)(x, axis=1) for name in [*names, "cumsum", "average"]),
        *(getattr(ops, name)(x, keepdims=True) for name in names),
        *(ops.any(x > 1, axis=-1), ops.all(x > -1, axis=(1, 2)), ops.cumsum(x), *ops.top_k(x, 2)),
        *(ops.norm(x, axis=-1), ops.norm(x, 1, axis=1), ops.normalize(x), ops.normalize(x, 1, order=1)),
        *(ops.matmul(x, ops.swapaxes(x, 1, 2)), ops.dot(x, MATRIX), ops.einsum("bij,bik->bjk", x, x)),
    ]


def moving_ops(keras, x):
    ops = keras.ops
    classes = ops.argmax(x, -1)
    return [
        *(x[..., None, ::2], ops.slice(x, (0, 1, 0), (-1, 2, 2)), ops.take(x, [-1, 0], axis=1)),
        *(ops.take(ROW, classes, axis=0), ops.one_hot(classes, 3), ops.one_hot(classes - 1, 2, 1, "int32")),
        *(ops.reshape(x, (-1, 2, 6)), ops.ravel(x), ops.transpose(x), ops.transpose(x, (0, 2, 1))),
        *(ops.moveaxis(x, 0, -1), ops.squeeze(x[:, :1], 1), ops.expand_dims(x, 1), ops.stack([x, -x], 2)),
        *(ops.concatenate([x, x[:, :1]], 1), *ops.split(x, 2, 1), *ops.split(x, [1, 3], 1)),
        *(*ops.unstack(x, axis=2), ops.tile(x, (1, 2, 3)), ops.tile(x, 2), ops.repeat(x, 2, 1)),
        *(ops.flip(x), ops.roll(x, (1, -4), (1, 2)), ops.broadcast_to(x[0, :1], (2, 3))),
        *(ops.pad(x, ((0, 0), (1, 2), (2, 0)), mode) for mode in ["constant", "reflect", "symmetric"]),
        ops.pad(x, 1, constant_values=3),
    ]


def image_ops(keras, image):
    """After a convolution, so that the graph stores the axes in another order."""
    ops = keras.ops
    x = keras.layers.Conv2D(4, 1)(image)
    return [
        *(
            keras.applications.resnet50.preprocess_input(image),
            x[:, 1:, -1],
            x[..., :3] * ROW,
            x % x[..., :1],
        ),
        *(ops.image.resize(x, (3, 9)), ops.image.resize(x, (10, 4), "nearest"), ops.depth_to_space(x, 2)),
        *(ops.space_to_depth(x, 2), ops.pad(x, ((0, 0), (1, 0), (0, 2), (3, 1))), ops.cumsum(x, 2)),
        *(
            ops.argmax(x, 1),
            ops.log_softmax(x, 2),
            ops.flip(x, 2),
            ops.std(x, (1, 3)),
            ops.split(x, 2, -1)[1],
        ),
        *(ops.reshape(x, (-1, 24, 4)), ops.repeat(x, 2, 2), ops.roll(x, 1, 3), ops.ones_like(x)),
    ]


def test_keras_ops(tmp_path):
    keras = import_keras()
    x, image = keras.Input((4, 3)), keras.Input((4, 6, 3))
    outputs = operators(x) + image_ops(keras, image)
    for family in (elementwise_ops, reducing_ops, moving_ops):
        outputs += family(keras, x)
    check_keras_model(keras.Model([x, image], outputs), tmp_path)


def tensorflow_functions(keras, tf, x):
    names = "sin cos atan erf floor ceil round sign square exp softplus sigmoid log_sigmoid tanh is_nan"
    activations = "elu gelu leaky_relu log_softmax relu relu6 selu silu softmax softsign"
    reductions = "sum mean max min prod std variance logsumexp"
    whole, classes = tf.cast(x * 4, tf.int32), tf.argmax(x, -1)
    return [
        *(getattr(tf.math, name)(x) for name in names.split()),
        *(getattr(tf.nn, name)(x) for name in activations.split()),
        *(getattr(tf.math, f"reduce_{name}")(x, 1) for name in reductions.split()),
        *(getattr(keras.activations, name)(x) for name in ["hard_sigmoid", "mish", "swish", "softmax"]),
        *(keras.activations.relu(x, 0.1, 2.0, 0.5), tf.nn.gelu(x, True), tf.nn.softmax(x, 1), ROW - x),
        *(tf.constant(ROW) * x, tf.add_n([x, x]), tf.math.squared_difference(x, 1.0), tf.equal(whole, 1)),
        *(whole / 3, whole // 3, tf.where(x > 0, x, 0.5), tf.clip_by_value(x, -1, 1), tf.identity(x)),
        *(tf.reduce_sum(x, keepdims=True), tf.argmin(x, output_type=tf.int32), tf.norm(x, axis=1)),
        *(tf.cumsum(x, 1, exclusive=True, reverse=True), tf.nn.l2_normalize(x, -1), *tf.nn.top_k(x, 2)),
        *(tf.matmul(x, x, transpose_b=True), tf.one_hot(classes, 3), tf.one_hot(classes, 2, 5, -1, axis=1)),
        *(tf.transpose(x, [0, 2, 1]), tf.squeeze(x[:, :1], 1), tf.expand_dims(x, -1), tf.stack([x, x], 1)),
        *(
            tf.concat([x, x], -1),
            *tf.split(x, [1, -1], 1),
            *tf.unstack(x, axis=2),
            tf.gather(x, [2, 0], axis=1),
        ),
        *(tf.pad(x, [[0, 0], [1, 1], [0, 2]], "REFLECT"), tf.tile(x, [1, 2, 1]), tf.repeat(x, 2, 1)),
        *(tf.reverse(x, [1]), tf.roll(x, 1, 2), tf.slice(x, [0, 1, 0], [-1, 2, -1]), tf.zeros_like(x)),
    ]


def test_tensorflow_functions(tmp_path):
    keras = import_keras(2)
    import tensorflow as tf

    x, image = keras.Input((4, 3)), keras.Input((None, None, 3))
    shape = tf.shape(image)
    features = keras.layers.Conv2D(4, 2, strides=2)(image)
    outputs = [
        *operators(x),
        *tensorflow_functions(keras, tf, x),
        keras.layers.Dense(2)(tf.reshape(image, [shape[0], shape[1] * shape[2], 3])),
        *(tf.reshape(image, tf.stack([shape[0], -1])), image[:, : shape[1] // 2], shape),
        *(tf.image.resize(features, shape[1:3]), tf.nn.depth_to_space(features, 2)),
        tf.broadcast_to(image[:, :1], shape),
    ]
    check_keras_model(keras.Model([x, image], outputs), tmp_path)


def test_an_ellipsis_in_keras_2(tmp_path):
    """It cannot be saved in a .keras file."""
    keras = import_keras(2)
    x = keras.Input((2, 2, 3))
    model = keras.Model(x, [keras.applications.resnet50.preprocess_input(x), x[..., None, 1]])
    check_keras_model(model, tmp_path, suffixes=[".h5"])


def refusals_of(keras, x, outputs, folder):
    with pytest.raises(tercel.Error) as error:
        tercel.Session(save_keras(keras.Model(x, outputs), folder / "model.h5"))
    return str(error.value)


def test_refused_keras_ops(tmp_path):
    keras = import_keras()
    ops = keras.ops
    x = keras.Input((1, 4, 3))
    outputs = [
        ops.sort(x),
        ops.squeeze(x),
        ops.max(x, initial=0.0),
        ops.image.resize(x, (2, 2), antialias=True),
    ]
    message = refusals_of(keras, x, [*outputs, ops.mean(ops.cast(x, "int32"))], tmp_path)
    assert "(Sort): this function of keras.ops is not supported" in message
    assert "(Squeeze): without an axis" in message
    assert "(Max): the argument 'initial' is not supported" in message
    assert "(Resize): the argument 'antialias' is not supported" in message
    assert "(Mean): it is not supported on int32" in message


def test_refused_tensorflow_functions(tmp_path):
    keras = import_keras(2)
    import tensorflow as tf

    x = keras.Input((4, 3))
    outputs = [x == 0, tf.sort(x), tf.gather(x, tf.argmax(x, 1), axis=1, batch_dims=1)]
    message = refusals_of(keras, x, outputs, tmp_path)
    assert "Keras 2 does not save all the operands of ==" in message
    assert "the function tf.sort is not supported" in message
    assert "batch_dims is not supported" in message
