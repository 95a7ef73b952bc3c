"""Keras configs in the form that keras_config.cpp describes."""

import json
from collections.abc import Iterator
from typing import Any

Layer = dict[str, Any]

ACTIVATIONS = """celu gelu glu hard_shrink hard_sigmoid hard_tanh leaky_relu log_sigmoid log_softmax relu6
silu soft_shrink sparse_plus sparse_sigmoid sparsemax squareplus tanh_shrink"""


def layer(class_name: str, *weights: list[int], **settings: Any) -> Layer:
    shapes = {f"weight{number}": shape for number, shape in enumerate(weights)}
    return operation(class_name, trainable=True, **settings, **shapes)


def operation(class_name: str, **settings: Any) -> Layer:
    """Only the lack of `trainable` tells an operation of Keras 3 from the layer of the same name."""
    return {"class_name": class_name, "config": {"name": class_name.lower(), **settings}}


def volume_layers() -> list[Layer]:
    """For the input [batch, 2, 3, 3, any]."""
    first = {"data_format": "channels_first"}
    window = {"kernel_size": [2, 1, 2], "strides": [1, 2, 2], "padding": "same", **first}
    return [
        layer("Conv3D", [2, 1, 2, 1, 2], filters=2, groups=2, use_bias=False, **window),
        layer("Conv3DTranspose", [2, 1, 2, 1, 2], [1], filters=1, **window),
        layer("MaxPooling3D", pool_size=2, **first),
        layer("GlobalAveragePooling3D", **first),
        layer("UpSampling3D", size=[1, 2, 2], **first),
        layer("BatchNormalization", [2], [2], axis=1, scale=False, center=False),
        layer("Flatten", **first),
    ]


def image_layers() -> list[Layer]:
    """For the input [batch, 4, 4, 2]."""
    window = {"strides": [1, 1], "padding": "same", "data_format": "channels_last"}
    conv = window | {"kernel_size": [2, 2], "dilation_rate": [1, 1], "activation": "relu"}
    return [
        layer("Conv2D", [2, 2, 2, 3], [3], filters=3, groups=1, **conv),
        layer("Conv2DTranspose", [2, 2, 3, 2], [3], filters=3, output_padding=[0, 0], **conv),
        layer("ConvLSTM1D", [2, 2, 4], [2, 1, 4], [4], filters=1, kernel_size=[2], stateful=True),
        layer("CenterCrop", height=2, width=5),
        layer("DepthwiseConv2D", [2, 2, 2, 1], [2], depth_multiplier=1, **conv),
        layer("SeparableConv2D", [2, 2, 2, 1], [1, 1, 2, 3], [3], filters=3, depth_multiplier=1, **conv),
        layer("AveragePooling2D", pool_size=[2, 2], **window),
        layer("GlobalMaxPooling2D", keepdims=True),
        layer("Cropping2D", cropping=[[1, 0], [0, 1]]),
        layer("ZeroPadding2D", padding=[[1, 0], [0, 1]]),
        layer("UpSampling2D", size=[2, 2], interpolation="bilinear"),
        layer("Resizing", height=3, width=5, interpolation="bilinear"),
        layer("GroupNormalization", [2], [2], groups=2, axis=-1, epsilon=0.1),
        layer("TimeDistributed", layer=layer("Flatten")),
        layer("RandomFlip", mode="horizontal"),
    ]


def sequence_layers() -> list[Layer]:
    """For the input [batch, 4, 2]."""
    lstm = layer("LSTM", [2, 8], [2, 8], [8], units=2, return_sequences=True, go_backwards=False)
    window = {"kernel_size": [2], "strides": [1], "dilation_rate": [1], "padding": "causal"}
    leaky = layer("LeakyReLU", negative_slope=0.1)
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
        layer("SimpleRNN", [2, 2], [2, 2], [2], units=2, go_backwards=True, activation="elu"),
        layer("TimeDistributed", layer=layer("Dense", [2, 1], [1], units=1, activation=leaky)),
        layer("GlobalAveragePooling1D", keepdims=False),
        layer("LayerNormalization", [2], axis=-1, rms_scaling=True),
        layer("Normalization", [2], [2], [], axis=-1, invert=True),
        layer("Rescaling", scale={"class_name": "__numpy__", "config": {"value": [[1, 2]]}}),
        layer("Dropout", rate=0.5, dtype={"class_name": "DTypePolicy", "config": {"name": "float32"}}),
        layer("ELU", alpha=0.5),
        layer("ThresholdedReLU", theta=0.5),
        layer("Activation", activation={"module": "keras.ops", "class_name": "function", "config": "mish"}),
        *(layer("Activation", activation=name) for name in ACTIVATIONS.split()),
    ]


def called(entry: Layer, version: str, *sources: str, **keywords: Any) -> Layer:
    """A keyword's text, like each source, names the layer whose first result it is."""

    def tensor(name: str) -> Any:
        address = [name, 0, 0]
        wrapped = {"class_name": "__keras_tensor__", "config": {"keras_history": address}}
        return wrapped if version >= "3" else address

    named = {key: tensor(value) if isinstance(value, str) else value for key, value in keywords.items()}
    tensors = [tensor(name) for name in sources]
    call = {"args": tensors, "kwargs": named} if version >= "3" else [[*each, named] for each in tensors]
    return entry | {"name": entry["config"]["name"], "inbound_nodes": [call] if sources else []}


def functional(version: str, *calls: Layer) -> Layer:
    """The calls may use "x", a masked sequence, "state", of the shape [batch, 2], and each other."""
    layers = [
        called(layer("InputLayer", name="steps", batch_shape=[None, 4, 2]), version),
        called(layer("InputLayer", name="state", batch_input_shape=[None, 2]), version),
        called(layer("Masking", name="x", mask_value=0), version, "steps"),
        *calls,
    ]
    ends = {"input_layers": [["steps", 0, 0], ["state", 0, 0]], "output_layers": [[calls[-1]["name"], 0, 0]]}
    return layer("Functional", layers=layers, **ends)


def layer_calls(version: str) -> Iterator[list[Layer]]:
    heads = [[2, 1, 2], [1, 2]] * 3 + [[1, 2, 2], [2]]
    attention = layer("MultiHeadAttention", *heads, num_heads=1, key_dim=2, attention_axes=[1])
    gru = layer("GRU", [2, 6], [2, 6], [6], units=2, return_state=True, zero_output_for_mask=True)
    rnn = layer("SimpleRNN", [2, 2], [2, 2], [2], units=2, return_sequences=True)
    dot = layer("Dot", axes=[1, 1], normalize=True)
    stateful = layer("LSTM", [2, 8], [2, 8], [8], units=2, stateful=True)
    ranges = {"class_name": "AllValuesQuantizer", "config": {"num_bits": 8, "narrow_range": False}}
    scheme = {"class_name": "Default8BitQuantizeConfig", "config": {"weight_attrs": ["kernel"]}}
    dense = layer("Dense", [2, 2], [2], units=2)
    yield [called(stateful, version, "x")]
    yield [called(layer("QuantizeLayer", [], [], [], quantizer=ranges), version, "x")]
    yield [called(layer("QuantizeWrapperV2", *[[]] * 4, layer=dense, quantize_config=scheme), version, "x")]
    yield [called(layer("PruneLowMagnitude", layer=dense), version, "x")]
    yield [called(layer("Attention", [], [], use_scale=True, score_mode="concat"), version, "x", "x")]
    yield [called(layer("RMSNormalization", [2], axis=-1), version, "x")]
    yield [called(layer("STFTSpectrogram", [2, 1, 2], [2, 1, 2], frame_length=2, mode="psd"), version, "x")]
    mel = {"fft_length": 2, "sequence_stride": 1, "window": "hann", "sampling_rate": 80, "num_mel_bins": 2}
    yield [called(layer("MelSpectrogram", **mel, min_freq=1, mag_exp=1, power_to_db=False), version, "state")]
    for merge in (layer("Add"), layer("Average"), layer("Concatenate", axis=-1), dot, attention):
        yield [called(merge, version, "x", "x")]
    yield [called(layer("Multiply"), version, "steps", "state")]
    yield [called(functional(version, called(layer("Subtract"), version, "x", "x")), version, "x", "state")]
    yield [called(gru, version, "x", initial_state="state")]
    yield [called(layer("Bidirectional", layer=rnn, merge_mode="ave"), version, "x")]
    yield [called(layer("GlobalAveragePooling1D"), version, "x")]
    yield [
        called(attention, version, "x", value="x", use_causal_mask=True, return_attention_scores=True),
        called(layer("Add"), version, "x", "multiheadattention"),
    ]


def function_of(name: str, *arguments: Any, **settings: Any) -> Layer:
    """An operation of Keras 3 on "x" and some constants."""
    entry = called(operation(name, **settings), "3", "x")
    entry["inbound_nodes"][0]["args"] += arguments
    return entry


def tensorflow_calls(version: str) -> Iterator[list[Layer]]:
    def call(function: str, source: str = "x", **keywords: Any) -> Layer:
        entry = called(operation("TFOpLambda", name=function, function=function), version, source, **keywords)
        return entry | {"inbound_nodes": entry["inbound_nodes"][0]}

    yield [call("math.truediv", y=2)]
    yield [call("math.floormod", y=[1.5, 2])]
    yield [call("split", num_or_size_splits=[1, -1], axis=1)]
    yield [call("one_hot", depth=3, on_value=2)]
    yield [
        call("shape"),
        call("__operators__.getitem", "shape", slice_spec=0),
        call("reshape", shape=[["__operators__.getitem", 0, 0], -1]),
    ]


def operation_calls(version: str) -> Iterator[list[Layer]]:
    if version < "3":
        yield from tensorflow_calls(version)
        return
    backwards = {"class_name": "__slice__", "config": {"start": None, "stop": 0, "step": -1}}
    array = {"class_name": "__numpy__", "config": {"value": [[1, 2], [3, 4]], "dtype": "float32"}}
    functions = [
        *(function_of(name) for name in ("Square", "Silu", "ReLU", "Log1p", "Transpose", "Ravel")),
        *(
            function_of(name, axis=1)
            for name in ("Softmax", "ExpandDims", "Unstack", "Cumsum", "Flip", "Glu")
        ),
        *(function_of(name, axis=1, keepdims=True) for name in ("Mean", "All", "Std", "Argmax", "Norm")),
        function_of("Take", 2, axis=1),
        function_of("GetItem", [{"class_name": "__ellipsis__"}, backwards, None, -1]),
        function_of("Slice", [0, 1, 0], shape=[-1, 2, 1]),
        function_of("Matmul", array),
        function_of("Einsum", array, subscripts="abc,cd->abd"),
        function_of("Where", 1, 0.5),
        function_of("Clip", x_min=0, x_max=1),
        function_of("Pad", pad_width=[[0, 0], [1, 2], [0, 1]], mode="symmetric"),
        function_of("Split", indices_or_sections=[1, 3], axis=1),
        function_of("Moveaxis", source=[0], destination=[2]),
        function_of("Roll", shift=1, axis=[1, 2]),
        function_of("Repeat", repeats=2, axis=1),
        function_of("Tile", repeats=[2, 1]),
    ]
    yield from ([entry] for entry in functions)
    yield [called(operation("Power"), version, "x", "steps")]
    yield [
        called(operation("NotEqual"), version, "steps", "x"),
        called(operation("OnesLike", dtype="bool"), version, "x"),
        called(operation("LogicalAnd"), version, "notequal", "oneslike"),
        called(operation("Any", axis=-1), version, "logicaland"),
        called(layer("GlobalAveragePooling1D"), version, "steps", mask="any"),
    ]


def keras_configs() -> Iterator[bytes]:
    families: list[tuple[list[int | None], list[Layer]]] = [
        ([2, 3, 3, None], volume_layers()),
        ([4, 4, 2], image_layers()),
        ([4, 2], sequence_layers()),
    ]
    for version in ("2.15.0", "3.16.0"):
        models = [functional(version, *calls) for calls in (*layer_calls(version), *operation_calls(version))]
        for shape, layers in families:
            first = layer("InputLayer", batch_shape=[None, *shape], dtype="float32")
            models += [layer("Sequential", layers=[first, entry]) for entry in layers]
        models.append(layer("Sequential", layers=[layer("Flatten", batch_input_shape=[None, 4, 2])]))
        yield from (f"{version} {json.dumps(model)}".encode() for model in models)
