"""Keras configs in the form that keras_config.cpp describes."""

import json
from collections.abc import Iterator
from typing import Any

Layer = dict[str, Any]


def layer(class_name: str, *weights: list[int], **settings: Any) -> Layer:
    shapes = {f"weight{number}": shape for number, shape in enumerate(weights)}
    return {"class_name": class_name, "config": {"name": class_name.lower(), **settings, **shapes}}


def image_layers() -> list[Layer]:
    """For the input [batch, 4, 4, 2]."""
    window = {"strides": [1, 1], "padding": "same", "data_format": "channels_last"}
    conv = window | {"kernel_size": [2, 2], "dilation_rate": [1, 1], "activation": "relu"}
    return [
        layer("Conv2D", [2, 2, 2, 3], [3], filters=3, groups=1, **conv),
        layer("Conv2DTranspose", [2, 2, 3, 2], [3], filters=3, output_padding=[0, 0], **conv),
        layer("DepthwiseConv2D", [2, 2, 2, 1], [2], depth_multiplier=1, **conv),
        layer("SeparableConv2D", [2, 2, 2, 1], [1, 1, 2, 3], [3], filters=3, depth_multiplier=1, **conv),
        layer("AveragePooling2D", pool_size=[2, 2], **window),
        layer("GlobalMaxPooling2D", keepdims=True),
        layer("Cropping2D", cropping=[[1, 0], [0, 1]]),
        layer("ZeroPadding2D", padding=[[1, 0], [0, 1]]),
        layer("UpSampling2D", size=[2, 2], interpolation="bilinear"),
        layer("Resizing", height=3, width=5, interpolation="nearest"),
        layer("GroupNormalization", [2], [2], groups=2, axis=-1, epsilon=0.1),
        layer("TimeDistributed", layer=layer("Flatten")),
    ]


def sequence_layers() -> list[Layer]:
    """For the input [batch, 4, 2]."""
    lstm = layer("LSTM", [2, 8], [2, 8], [8], units=2, return_sequences=True, go_backwards=False)
    window = {"kernel_size": [2], "strides": [1], "dilation_rate": [1], "padding": "causal"}
    return [
        lstm,
        layer("Bidirectional", layer=lstm, merge_mode="concat"),
        layer("GRU", [2, 6], [2, 6], [2, 6], units=2, reset_after=True, activation="tanh"),
        layer("RNN", [2, 2], [2, 2], [2], cell=layer("SimpleRNNCell", units=2)),
        layer("Conv1D", [2, 2, 3], [3], filters=3, **window),
        layer("MaxPooling1D", pool_size=[2], strides=[2], padding="valid"),
        layer("Dense", [2, 3], [3], units=3, activation="softmax"),
        layer("Embedding", [3, 2], input_dim=3, output_dim=2, mask_zero=True),
        layer("BatchNormalization", [2], [2], [2], [2], axis=-1, epsilon=0.1),
        layer("LayerNormalization", [2], [2], axis=[-1], epsilon=0.1),
        layer("Normalization", axis=[-1], mean=[1, 2], variance=[1, 2]),
        layer("Rescaling", scale=[1, 2], offset=0.5),
        layer("UnitNormalization", axis=[1]),
        layer("PReLU", [1, 2], shared_axes=[1]),
        layer("ReLU", max_value=2, negative_slope=0.1, threshold=0.5),
        layer("Softmax", axis=[1, 2]),
        layer("Permute", dims=[2, 1]),
        layer("Reshape", target_shape=[-1, 4]),
        layer("Sequential", layers=[layer("Flatten"), layer("RepeatVector", n=2)]),
    ]


def functional(merge: Layer, version: str) -> Layer:
    """`merge` gets the same masked input twice."""

    def called(entry: Layer, sources: list[str]) -> Layer:
        tensors = [
            {"class_name": "__keras_tensor__", "config": {"keras_history": [name, 0, 0]}} for name in sources
        ]
        call = {"args": tensors, "kwargs": {}} if version >= "3" else [[name, 0, 0, {}] for name in sources]
        return entry | {"name": entry["config"]["name"], "inbound_nodes": [call] if sources else []}

    layers = [
        called(layer("InputLayer", batch_shape=[None, 4, 2]), []),
        called(layer("Masking", mask_value=0), ["inputlayer"]),
        called(merge, ["masking", "masking"]),
    ]
    ends = {"input_layers": [["inputlayer", 0, 0]], "output_layers": [[merge["config"]["name"], 0, 0]]}
    return {"class_name": "Functional", "config": {"layers": layers, **ends}}


def keras_configs() -> Iterator[bytes]:
    heads = [[2, 1, 2], [1, 2]] * 3 + [[1, 2, 2], [2]]
    merges = [
        layer("Add"),
        layer("Concatenate", axis=1),
        layer("Dot", axes=[1, 1], normalize=True),
        layer("MultiHeadAttention", *heads, num_heads=1, key_dim=2, attention_axes=[1]),
    ]
    for version in ("2.15.0", "3.1.0"):
        models = [functional(merge, version) for merge in merges]
        for shape, layers in [([4, 4, 2], image_layers()), ([4, 2], sequence_layers())]:
            first = layer("InputLayer", batch_shape=[None, *shape], dtype="float32")
            models += [layer("Sequential", layers=[first, entry]) for entry in layers]
        yield from (f"{version} {json.dumps(model)}".encode() for model in models)
