"""keras-lite JSON in plain NumPy, as an oracle that needs no TensorFlow."""

import json
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ACTIVATIONS = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
    "tanh": np.tanh,
    "softmax": lambda x: np.exp(x - np.logaddexp.reduce(x, axis=-1, keepdims=True)),
}


def windows(x, size, stride, padding="valid"):
    """[batch, time, tap, channel]"""
    needed = max(size - 1 - (x.shape[1] - 1) % stride, 0)
    ends = {"valid": (0, 0), "causal": (size - 1, 0), "same": (needed // 2, needed - needed // 2)}[padding]
    return sliding_window_view(np.pad(x, [(0, 0), ends, (0, 0)]), size, axis=1)[:, ::stride].swapaxes(2, 3)


def apply_layer(layer, x):
    kind = layer["class_name"]
    if kind == "Conv1D":
        x = windows(x, layer["kernel_size"], layer["strides"], layer["padding"])
        x = x.reshape(*x.shape[:2], -1)
    if kind in ("Dense", "Conv1D"):
        kernel, bias = layer["weights"]
        return ACTIVATIONS[layer["activation"]](x @ np.array(kernel) + bias)
    if kind.endswith("Pooling1D"):
        x = x if kind.startswith("Global") else windows(x, layer["pool_size"], layer["strides"])
        return x.max(axis=-2) if "Max" in kind else x.mean(axis=-2)
    if kind in ("Reshape", "Flatten"):
        return x.reshape(len(x), *layer.get("target_shape", [-1]))
    assert kind == "InputLayer"
    return x


def predict(model, x):
    """The layers alone, without a stored normalisation."""
    x = np.asarray(x, np.float64)
    for layer in model["layers"]:
        x = apply_layer(layer, x)
    return x


def _weights(rows, columns):
    generator = np.random.default_rng([rows, columns])
    return [
        generator.normal(0, 0.5, shape).astype(np.float32).tolist() for shape in [(rows, columns), columns]
    ]


def layer(class_name, **settings):
    return {"class_name": class_name} | settings


def dense(inputs, units, activation="linear"):
    return layer("Dense", units=units, activation=activation, weights=_weights(inputs, units))


def conv(channels, filters, size=3, strides=1, padding="valid", activation="relu"):
    settings = {"kernel_size": size, "strides": strides, "padding": padding, "activation": activation}
    return layer("Conv1D", weights=_weights(size * channels, filters), **settings)


def pool(kind="Max", size=2, strides=2):
    return layer(f"{kind}Pooling1D", pool_size=size, strides=strides)


def reshape(*shape):
    return layer("Reshape", target_shape=list(shape))


def lite_model(sample, *layers, **stored):
    return stored | {"layers": [layer("InputLayer", batch_input_shape=[None, *sample]), *layers]}


def save_json(model, path="model.json"):
    Path(path).write_text(json.dumps(model))
    return path


def load_json(path):
    return json.loads(Path(path).read_bytes())
