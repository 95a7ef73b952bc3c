"""Seeded random networks along an axis of time, as ONNX models whose input is [1, channels, time]."""

import numpy as np
import onnx.parser
from onnx import helper, numpy_helper

from support.oracle import with_header

CHANNELS = 4


class Network:
    def __init__(self, seed, is_quantized=False):
        self.draw, self.is_quantized = np.random.default_rng(seed), is_quantized
        self.lines, self.constants, self.stride = [], {}, 1
        self.value = self.rounded("x")

    def choice(self, *options):
        return options[self.draw.integers(len(options))]

    def constant(self, array):
        self.constants[name := f"c{len(self.constants)}"] = np.asarray(array)
        return name

    def weights(self, *shape):
        values = (self.draw.uniform(-1.7, 1.7, shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)
        if not self.is_quantized:
            return self.constant(values)
        stored = self.constant((values * 64).round().astype(np.int8))
        return self.node("DequantizeLinear", stored, self.constant(np.float32(1 / 64)))

    def node(self, op, *inputs, **attributes):
        listed = ", ".join(f"{key} = {value}" for key, value in attributes.items())
        self.lines.append(
            f"{(name := f'v{len(self.lines)}')} = {op} {f'<{listed}>' * bool(listed)} ({', '.join(inputs)})"
        )
        return name

    def rounded(self, value):
        """Scales are powers of two, so that no engine's sums are rounded."""
        if not self.is_quantized:
            return value
        how = self.constant(np.float32(1 / 32)), self.constant(np.uint8(self.draw.integers(100, 150)))
        return self.node("DequantizeLinear", self.node("QuantizeLinear", value, *how), *how)

    def next_stride(self):
        self.stride *= (stride := self.choice(1, 1, 2, 3) if self.stride < 4 else 1)
        return stride

    def convolved(self, x, padding, stride=1):
        size, dilation, group = self.choice(1, 2, 3, 4), self.choice(1, 1, 2), self.choice(1, 2, CHANNELS)
        reach = (size - 1) * dilation
        pads = {"valid": [0, 0], "causal": [reach, 0], "same": [reach // 2, reach - reach // 2]}[padding]
        if any(pads) and self.choice(False, False, True):
            x, pads = self.rounded(self.node("Pad", x, self.constant([0, 0, pads[0], 0, 0, pads[1]]))), [0, 0]
        inputs = x, self.weights(CHANNELS, CHANNELS // group, size), self.weights(CHANNELS)
        y = self.node("Conv", *inputs, pads=pads, strides=[stride], dilations=[dilation], group=group)
        return self.rounded(
            self.node(self.choice("Relu", "Identity" if self.is_quantized else "Tanh"), y)
        ), reach

    def convolution(self):
        return self.convolved(self.value, self.choice("valid", "causal", "same"), self.next_stride())[0]

    def residual(self):
        padding, skipped = self.choice("valid", "causal", "same"), self.value
        y, reach = self.convolved(self.value, padding)
        if padding == "valid" and reach:
            start = self.choice(0, reach // 2, reach)
            bounds = [self.constant([each]) for each in (start, start - reach or 2**31, 2)]
            skipped = self.rounded(self.node("Slice", skipped, *bounds))
        return self.rounded(self.node("Add", skipped, y))

    def pool(self):
        size, op = (
            self.choice(2, 3),
            "MaxPool" if self.is_quantized else self.choice("MaxPool", "AveragePool"),
        )
        pads = self.choice([0, 0], [size - 1, 0], [1, 1])
        more = {"count_include_pad": self.choice(0, 1)} if op == "AveragePool" else {}
        return self.rounded(
            self.node(op, self.value, kernel_shape=[size], strides=[self.next_stride()], pads=pads, **more)
        )

    def dense(self):
        rows = self.node(
            "Reshape", self.node("Transpose", self.value, perm=[0, 2, 1]), self.constant([-1, CHANNELS])
        )
        y = self.rounded(self.node("Gemm", rows, self.weights(CHANNELS, CHANNELS), self.weights(CHANNELS)))
        return self.node(
            "Transpose", self.node("Reshape", y, self.constant([1, -1, CHANNELS])), perm=[0, 2, 1]
        )

    def recurrent(self):
        op, gates = self.choice(("LSTM", 4), ("GRU", 3), ("RNN", 1))
        weights = [self.weights(1, gates * CHANNELS, CHANNELS) for _ in range(2)] + [
            self.weights(1, 2 * gates * CHANNELS)
        ]
        y = self.node(op, self.node("Transpose", self.value, perm=[2, 0, 1]), *weights, hidden_size=CHANNELS)
        return self.node("Transpose", self.node("Squeeze", y, self.constant([1])), perm=[1, 2, 0])

    def add_layers(self, *kinds):
        for _ in range(self.draw.integers(1, 6)):
            self.value = getattr(
                self, self.choice("convolution", "convolution", "residual", "pool", "dense", *kinds)
            )()
        return self

    def add_head(self, frames):
        """Of the last layer's `frames`."""
        kind = self.choice("GlobalAveragePool", "GlobalMaxPool", "Flatten", "Gather", "Slice")
        if kind == "Gather":
            y = self.node(kind, self.value, self.constant(self.choice(-1, frames - 1, frames // 2)), axis=2)
        elif kind == "Slice":
            y = self.node(
                "Flatten", self.node(kind, self.value, *(self.constant([each]) for each in (-1, 2**31, 2)))
            )
        else:
            y = self.node("Flatten", self.value if kind == "Flatten" else self.node(kind, self.value))
        self.value = self.node(
            "Gemm", y, self.weights(3, CHANNELS * (frames if kind == "Flatten" else 1)), transB=1
        )
        return self

    def model(self, length):
        model = onnx.parser.parse_model(
            with_header(f"g () => (y) {{ {' '.join(self.lines)} y = Identity({self.value}) }}")
        )
        model.graph.input.append(
            helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, CHANNELS, length])
        )
        model.graph.initializer.extend(
            numpy_helper.from_array(array, name) for name, array in self.constants.items()
        )
        return model
