"""Compiled dense, convolution, pooling and recurrent layers, against the runtime and ONNX Runtime."""

import itertools
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.command import error_of, tercel
from support.firmware import check_compiled


class Cases:
    """One model with many independent chains of layers."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.names = (f"v{i}" for i in itertools.count())
        self.nodes, self.constants, self.outputs, self.feeds = [], [], [], {}

    def input(self, *shape):
        return self.feed(self.random.normal(size=shape).astype(np.float32))

    def feed(self, values):
        name = next(self.names)
        self.feeds[name] = values
        return name

    def constant(self, values):
        self.constants.append(numpy_helper.from_array(np.asarray(values), next(self.names)))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.constant((self.random.normal(size=shape) / np.prod(shape[1:]) ** 0.5).astype(np.float32))

    def node(self, op_type, *inputs, results=1, **attributes):
        names = [next(self.names) for _ in range(results)]
        self.nodes.append(helper.make_node(op_type, inputs, names, **attributes))
        return names if results > 1 else names[0]

    def conv(self, x, channels, filters, kernel, group=1, **attributes):
        weights = self.weights(filters, channels // group, *kernel)
        return self.node("Conv", x, weights, self.weights(filters), group=group, **attributes)

    def dense(self, x, depth, columns):
        return self.node("Add", self.node("MatMul", x, self.weights(depth, columns)), self.weights(columns))

    def clip(self, x, low, high):
        return self.node("Clip", x, self.constant(np.float32(low)), self.constant(np.float32(high)))

    def recurrent(self, op_type, x, features, hidden, *more, direction="forward", **attributes):
        passes = 2 if direction == "bidirectional" else 1
        rows = hidden * {"LSTM": 4, "GRU": 3, "RNN": 1}[op_type]
        weights = [self.weights(passes, rows, features), self.weights(passes, rows, hidden)]
        attributes |= {
            "direction": direction,
            "hidden_size": hidden,
            "results": 3 if op_type == "LSTM" else 2,
        }
        return self.node(op_type, x, *weights, self.weights(passes, 2 * rows), *more, **attributes)

    def keep(self, *names):
        self.outputs += names

    def model(self):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)
            for name, values in self.feeds.items()
        ]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "cases", inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)

    def check(self):
        return check_compiled(self.model(), self.feeds)

    def arena_floats(self, folder):
        onnx.save(self.model(), folder / "model.onnx")
        tercel("compile", folder / "model.onnx", "-o", folder, "--name", "net")
        return int(re.search(r"define NET_ARENA_BYTES (\d+)", (folder / "net.h").read_text())[1]) // 4


@pytest.fixture
def cases():
    return Cases()


def test_dense_layers_around_the_blocks(cases):
    for rows, depth in [(1, 1), (1, 7), (2, 3), (4, 9), (5, 8), (23, 13)]:
        x = cases.input(rows, depth)
        for columns in (1, 3, 4, 7, 8, 13, 21):
            first = cases.node("Relu", cases.dense(x, depth, columns))
            second = cases.node("Tanh", cases.dense(first, columns, columns))
            third = cases.clip(cases.node("Add", cases.dense(second, columns, columns), first), -0.5, 0.5)
            cases.keep(cases.node("Gemm", third, cases.weights(2, columns), transB=1))
    cases.check()


WINDOWS = [
    ((1,), {}),
    ((1,), {"strides": [2]}),
    ((3,), {"pads": [1, 1]}),
    ((4,), {"strides": [3], "pads": [2, 3]}),
    ((3,), {"dilations": [2], "pads": [4, 0]}),
    ((2,), {"pads": [4, 5]}),
    ((1, 1), {}),
    ((1, 1), {"strides": [2, 2]}),
    ((1, 1), {"pads": [1, 0, 0, 2]}),
    ((3, 3), {"pads": [1, 1, 1, 1]}),
    ((3, 3), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ((2, 3), {"dilations": [3, 2], "strides": [1, 2], "pads": [2, 1, 0, 3]}),
    ((7, 9), {"pads": [3, 4, 3, 4]}),
    ((6, 7), {}),
]


@pytest.mark.parametrize(
    ("channels", "filters", "group"),
    [(1, 4, 1), (3, 5, 1), (9, 7, 1), (6, 10, 2), (3, 3, 3), (8, 8, 8), (7, 7, 7), (4, 8, 4)],
)
def test_convolutions(cases, channels, filters, group):
    inputs = {1: cases.input(2, channels, 19), 2: cases.input(2, channels, 6, 7)}
    for kernel, attributes in WINDOWS:
        x = inputs[len(kernel)]
        cases.keep(cases.conv(x, channels, filters, kernel, group, **attributes))
        # Between two others, it is free to work in place.
        point = (1,) * len(kernel)
        inner = cases.conv(
            cases.node("Relu", cases.conv(x, channels, channels, point)),
            channels,
            filters,
            kernel,
            group,
            **attributes,
        )
        cases.keep(cases.conv(cases.clip(inner, 0, 1), filters, 2, point))
    cases.check()


@pytest.mark.parametrize("group", [1, 8])
def test_residuals(cases, group):
    x = cases.input(2, 3, 5, 6)
    for kernel, depth in itertools.product([(1, 1), (3, 3)], [1, 2]):
        shortcut = y = cases.node("Relu", cases.conv(x, 3, 8, (1, 1)))
        for _ in range(depth):
            y = cases.conv(
                cases.node("Relu", y) if y != shortcut else y, 8, 8, kernel, group, auto_pad="SAME_LOWER"
            )
        cases.keep(cases.conv(cases.node("Relu", cases.node("Add", y, shortcut)), 8, 3, (1, 1)))
    cases.check()


def test_transposed_convolutions(cases):
    inputs = {1: cases.input(2, 3, 9), 2: cases.input(2, 3, 4, 5)}
    for kernel, attributes in [
        ((3,), {}),
        ((4,), {"strides": [2], "pads": [1, 1]}),
        ((2,), {"strides": [3], "output_padding": [2]}),
        ((3,), {"strides": [4], "dilations": [2]}),
        ((2, 2), {"strides": [2, 2]}),
        ((3, 3), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ((3, 4), {"strides": [2, 3], "dilations": [3, 2], "pads": [1, 2, 0, 1]}),
    ]:
        for pooled in (False, True):
            y = cases.node(
                "ConvTranspose",
                inputs[len(kernel)],
                cases.weights(3, 6, *kernel),
                cases.weights(6),
                **attributes,
            )
            y = cases.node("Relu", y)
            window = [2] * len(kernel)
            cases.keep(cases.node("MaxPool", y, kernel_shape=window, strides=window) if pooled else y)
    cases.check()


POOLS = [
    {"kernel_shape": [2, 2], "strides": [2, 2]},
    {"kernel_shape": [3, 2], "strides": [3, 2], "ceil_mode": 1},
    {"kernel_shape": [2, 2], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
    {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]},
    {"kernel_shape": [2, 3]},
    {"kernel_shape": [2, 2], "strides": [3, 3]},
    {"kernel_shape": [2, 2], "dilations": [2, 3]},
    {"kernel_shape": [6, 9]},
]


@pytest.mark.parametrize("activation", ["Identity", "Relu", "Sigmoid", "HardSwish"])
def test_pools_after_convolutions(cases, activation):
    x = cases.input(2, 5, 7, 9)
    pools = [(name, attributes) for name in ("MaxPool", "AveragePool") for attributes in POOLS]
    pools += [
        ("AveragePool", POOLS[3] | {"count_include_pad": 1}),
        ("GlobalMaxPool", {}),
        ("GlobalAveragePool", {}),
    ]
    for (name, attributes), group in itertools.product(pools, (1, 5)):
        y = cases.node(activation, cases.conv(x, 5, 5, (3, 3), group, pads=[1, 1, 1, 1]))
        cases.keep(cases.node(name, y, **attributes))
    cases.check()


def test_pools_on_their_own(cases):
    x = cases.input(2, 3, 7, 9)
    for name, attributes in itertools.product(("MaxPool", "AveragePool"), POOLS):
        cases.keep(cases.node("Neg", cases.node(name, cases.node("Abs", x), **attributes)))
    cases.keep(cases.node("MaxPool", cases.input(1, 2, 11), kernel_shape=[3], strides=[2]))
    cases.check()


@pytest.mark.parametrize(
    ("op_type", "attributes"), [("LSTM", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("RNN", {})]
)
def test_recurrent_layers(cases, op_type, attributes):
    x = cases.input(5, 3, 4)
    lengths = cases.feed(np.array([5, 2, 0], np.int32))
    for direction, hidden in [("forward", 1), ("reverse", 7), ("bidirectional", 5)]:
        passes = 2 if direction == "bidirectional" else 1
        states = [cases.input(passes, 3, hidden) for _ in range(2 if op_type == "LSTM" else 1)]
        for more in ([], ["", *states], [lengths, *states]):
            cases.keep(*cases.recurrent(op_type, x, 4, hidden, *more, direction=direction, **attributes))
    functions = {
        "LSTM": ["HardSigmoid", "Relu", "Sigmoid"],
        "GRU": ["HardSigmoid", "Relu"],
        "RNN": ["HardSigmoid"],
    }[op_type]
    attributes = attributes | {"activations": functions, "activation_alpha": [0.3], "activation_beta": [0.4]}
    cases.keep(cases.recurrent(op_type, x, 4, 6, **attributes)[1])
    cases.check()


def pytorch_sequence(cases, x, features, hidden, direction):
    """[batch, steps, directions * hidden], as PyTorch exports it."""
    y = cases.recurrent(
        "LSTM", cases.node("Transpose", x, perm=[1, 0, 2]), features, hidden, direction=direction
    )[0]
    if direction == "bidirectional":
        y = cases.node("Reshape", cases.node("Transpose", y, perm=[0, 2, 1, 3]), cases.constant([0, 0, -1]))
    else:
        y = cases.node("Squeeze", y, cases.constant([1]))
    return cases.node("Transpose", y, perm=[1, 0, 2])


def test_rearranged_sequences(cases):
    for batch, direction in itertools.product((1, 3), ("forward", "bidirectional")):
        x = cases.input(batch, 6, 2)
        for axis, index in [(1, -1), (1, 2), (1, [0, 5]), (0, 0), (2, 1)]:
            cases.keep(
                cases.node(
                    "Gather", pytorch_sequence(cases, x, 2, 4, direction), cases.constant(index), axis=axis
                )
            )
        cases.keep(cases.node("Transpose", pytorch_sequence(cases, x, 2, 4, direction), perm=[0, 2, 1]))
    cases.check()


def classify(cases, x, channels):
    return cases.dense(cases.node("Flatten", cases.node("GlobalAveragePool", x)), channels, 3)


def test_a_pooled_result_never_exists_in_full(cases, tmp_path):
    y = cases.node("Relu", cases.conv(cases.input(1, 6, 64), 6, 8, (5,)))
    y = cases.node("MaxPool", y, kernel_shape=[2], strides=[2])
    cases.keep(classify(cases, cases.node("Relu", cases.conv(y, 8, 16, (3,))), 16))
    cases.check()
    assert cases.arena_floats(tmp_path) <= 30 * 8 + 16


def test_separable_convolutions_work_in_place(cases, tmp_path):
    y = cases.node(
        "Relu", cases.conv(cases.input(1, 1, 20, 10), 1, 16, (10, 4), strides=[2, 2], pads=[4, 1, 4, 1])
    )
    for _ in range(2):
        y = cases.node("Relu", cases.conv(y, 16, 16, (3, 3), 16, pads=[1, 1, 1, 1]))
        y = cases.node("Relu", cases.conv(y, 16, 16, (1, 1)))
    cases.keep(classify(cases, y, 16))
    cases.check()
    assert cases.arena_floats(tmp_path) <= 10 * 5 * (16 + 4)


def test_a_residual_block_needs_two_images(cases, tmp_path):
    same = {"pads": [1, 1, 1, 1]}
    y = cases.node("Relu", cases.conv(cases.input(1, 3, 8, 8), 3, 8, (3, 3), **same))
    for _ in range(2):
        body = cases.conv(cases.node("Relu", cases.conv(y, 8, 8, (3, 3), **same)), 8, 8, (3, 3), **same)
        y = cases.node("Relu", cases.node("Add", body, y))
    cases.keep(classify(cases, y, 8))
    cases.check()
    assert cases.arena_floats(tmp_path) <= 2 * 8 * 8 * 8 + 8


@pytest.mark.parametrize(("direction", "width"), [("forward", 8), ("bidirectional", 16)])
def test_only_the_last_step_is_kept(cases, tmp_path, direction, width):
    sequence = pytorch_sequence(cases, cases.input(1, 50, 3), 3, 8, direction)
    cases.keep(cases.dense(cases.node("Gather", sequence, cases.constant(-1), axis=1), width, 2))
    cases.check()
    assert cases.arena_floats(tmp_path) <= 6 * 8 + width


def test_what_cannot_be_compiled_is_named(cases, tmp_path):
    x = cases.input(2, 1, 3)
    cases.keep(cases.recurrent("RNN", x, 3, 2, activations=["Softsign"])[1])
    cases.keep(cases.recurrent("GRU", x, 3, 2, clip=1.0)[1])
    cases.keep(cases.recurrent("LSTM", x, 3, 2, input_forget=1)[1])
    cases.keep(cases.recurrent("LSTM", x, 3, 2, "", "", "", cases.weights(1, 6))[1])
    cases.keep(cases.node("MaxPool", cases.input(1, 1, 2, 2, 2), kernel_shape=[2, 2, 2]))
    onnx.save(cases.model(), tmp_path / "model.onnx")
    message = error_of("compile", tmp_path / "model.onnx", "-o", tmp_path, "--name", "net")
    for name in ("Softsign", "'clip'", "'input_forget'", "peepholes", "1-D or 2-D pool"):
        assert name in message
