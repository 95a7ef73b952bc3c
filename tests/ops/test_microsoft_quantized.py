"""The quantised operators of com.microsoft that stand for standard ones with 8-bit weights or scales."""

import numpy as np
import pytest

from support.oracle import check_node, random, refused
from support.rewriting import steps_of


def microsoft(op, inputs, outputs=1, **options):
    return check_node(op, inputs, outputs, domain="com.microsoft", **options)


def weights(shape, dtype):
    """Signed weights have 7 bits, so that ONNX Runtime's sums cannot saturate on AVX2."""
    return random(shape, dtype, *((-64, 64) if dtype == np.int8 else (0, 256)))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16])
@pytest.mark.parametrize(("shape", "attributes"), [([], ""), ([3], ""), ([4], "<axis = -1>")])
def test_quantization_becomes_the_standard_nodes(shape, attributes, dtype):
    nodes = f"""q = com.microsoft.QuantizeLinear {attributes} (x, s, z)
                y = com.microsoft.DequantizeLinear {attributes} (q, s, z)"""
    feeds = {"x": random([2, 3, 4], low=-400, high=400)}
    constants = {"s": random(shape, low=0.3, high=2), "z": random(shape, dtype)}
    standard = nodes.replace("com.microsoft.", "")
    assert steps_of(nodes, feeds, constants) == steps_of(standard, feeds, constants)
    steps_of(nodes, feeds, constants, outputs="y, q")


def test_quantization_without_a_zero_point():
    microsoft("QuantizeLinear", [random([5], high=300), np.float32(0.5)])
    microsoft("DequantizeLinear", [random([5], np.int32), np.float32(0.5)])


def attention_inputs(dtype=np.int8, channels=(), mask=None):
    zero = weights(channels, dtype)
    scales = [np.float32(0.01), random(channels, low=0.002, high=0.004)]
    return [
        weights([2, 3, 8], np.uint8),
        weights([8, 24], dtype),
        random([24]),
        *scales,
        mask,
        np.uint8(120),
        zero,
    ]


@pytest.mark.parametrize("channels", [[], [24]])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_attention_weights(dtype, channels):
    microsoft("QAttention", attention_inputs(dtype, channels), constants=[1, 2, 4, 7], num_heads=2)


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize("mask", [[2, 3], [3, 2, 0, 0], [[1, 1, 0], [1, 0, 1]], [np.tri(3), np.eye(3)]])
def test_attention_masks(mask, unidirectional):
    microsoft("QAttention", attention_inputs(mask=np.int32(mask)), num_heads=2, unidirectional=unidirectional)


def test_attention_options():
    inputs = attention_inputs(mask=np.int32([2, 1]))[:6]
    microsoft("QAttention", inputs, num_heads=4, scale=0.1, mask_filter_value=-3.0)
    inputs = [*attention_inputs(), random([2, 2, 2, 5, 4])]
    microsoft("QAttention", inputs, 2, constants=[1], num_heads=2, unidirectional=1)


def lstm(
    direction="forward", outputs=3, dtype=np.int8, per_channel=False, given="B", lengths=None, **attributes
):
    passes, hidden = 2 if direction == "bidirectional" else 1, 5
    optional = {"B": [passes, 8 * hidden], "H": [passes, 3, hidden], "C": [passes, 3, hidden]}
    optional |= {"P": [passes, 3 * hidden]}
    b, h, c, p = (random(shape) if name in given else None for name, shape in optional.items())
    channels = [passes, 4 * hidden] if per_channel else [passes]
    zero = np.full(channels, 0 if dtype == np.int8 else 125, dtype)
    x = random([4, 3, 6])
    x[-1] *= 2  # The range then depends on whether the last step is read.
    inputs = [x, weights([passes, 6, 4 * hidden], dtype), weights([passes, hidden, 4 * hidden], dtype)]
    inputs += [b, None if lengths is None else np.int32(lengths), h, c, p]
    inputs += [random(channels, low=0.005, high=0.01), zero, random(channels, low=0.005, high=0.01), zero]
    constants = [1, 2, 3, 7, 8, 9, 10, 11]
    attributes |= {"direction": direction, "hidden_size": hidden}
    microsoft("DynamicQuantizeLSTM", inputs, outputs, constants=constants, **attributes)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_lstm_weights(dtype, per_channel):
    lstm("bidirectional", dtype=dtype, per_channel=per_channel)


@pytest.mark.parametrize("lengths", [None, [4, 1, 2], [2, 0, 3]])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_lstm_lengths(direction, lengths):
    lstm(direction, given="BHC", lengths=lengths)


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("outputs", [1, [False, True], 3])
def test_lstm_without_a_bias(outputs):
    lstm(outputs=outputs, given="")


def test_lstm_without_its_sequence():
    lstm(outputs=[False, True, True], given="", lengths=[4, 1, 2])


@pytest.mark.parametrize(
    "attributes",
    [
        {"clip": 0.4},
        {"input_forget": 1},
        {"activations": ["HardSigmoid", "LeakyRelu", "Softsign"], "activation_alpha": [0.3, 0.1]}
        | {"activation_beta": [0.4]},
        {"activations": ["Sigmoid", "ScaledTanh", "Affine"], "activation_alpha": [0.7, 0.5]}
        | {"activation_beta": [1.5, 0.1]},
    ],
)
def test_lstm_cells(attributes):
    lstm(given="BCP", **attributes)


@pytest.mark.parametrize(
    ("inputs", "match"),
    [
        ("x, w, r", "'W_scale' is required"),
        ('x, w, w, "", "", "", "", "", s, z, s, z', "R must"),
        ('x, w, r, "", "", x, "", "", s, z, s, z', "'initial_h' must"),
    ],
)
def test_lstm_refusals(inputs, match):
    declared = "float[2, 1, 3] x, int8[1, 3, 4] w, int8[1, 1, 4] r, float[1] s, int8[1] z"
    refused(
        f"g ({declared}) => (y) {{ y = com.microsoft.DynamicQuantizeLSTM <hidden_size = 1> ({inputs}) }}",
        match=match,
    )
