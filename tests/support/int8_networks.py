"""Seeded int8 .tflite networks. Scales are chosen so that results neither saturate nor vanish."""

import numpy as np

from support.tflite_files import Builder, ints, options

PADDINGS = {"same": 0, "valid": 1}
LIMITS = {"SOFTMAX": (1 / 256, -128), "LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}


class Network:
    def __init__(self, seed, shape):
        self.generator, self.model = np.random.default_rng(seed), Builder()
        self.input = self.model.input(np.zeros(shape, np.int8), self.quantization(0.04))

    def quantization(self, scale):
        return scale * self.generator.uniform(0.7, 1.4), self.generator.integers(-40, 40)

    def pick(self, *choices):
        return choices[self.generator.integers(len(choices))]

    def bytes(self, *shape, low=-128):
        return self.generator.integers(low, 128, shape, np.int8)

    def scale(self, x):
        return float(self.model[x].quantization.scale[0])

    def shape(self, x):
        return [int(size) for size in self.model[x].shape]

    def result(self, shape, scale=0.04):
        return self.model.tensor(np.int8, shape, self.quantization(scale))

    def weights(self, x, shape, axis, depth, by_channel=True, dead=0):
        count = shape[axis]
        scales = self.generator.uniform(0.5, 1.5, count if by_channel else 1) * 0.01 / np.sqrt(depth)
        values = self.bytes(*shape, low=-127)
        values[self.generator.permutation(count)[:dead]] = 0
        bias = (self.generator.normal(size=count) * 0.5 / (scales * self.scale(x))).astype(np.int32)
        return self.model.constant(values, (scales, 0, axis)), self.model.constant(
            bias, (scales * self.scale(x), 0)
        )

    def window(self, x, kernel, padding="same", strides=(1, 1), dilations=(1, 1), activation=0):
        """The result's height and width, and the options."""
        reaches = (np.array(kernel) - 1) * dilations + 1
        sizes = np.array(self.shape(x)[1:3])
        padding = padding if all(reaches <= sizes) else "same"
        sizes = -(-(sizes - (reaches - 1 if padding == "valid" else 0)) // strides)
        fields = {"strideH": strides[0], "strideW": strides[1], "fusedActivationFunction": activation}
        return (
            sizes,
            {"padding": PADDINGS[padding], **fields},
            {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]},
        )

    def any_window(self, dilates=True):
        strides = self.pick((1, 1), (1, 1), (2, 2), (2, 1), (1, 3))
        return {
            "kernel": self.pick((3, 3), (3, 3), (2, 2), (5, 1), (1, 3), (4, 5)),
            "padding": self.pick("same", "valid"),
            "strides": strides,
            "dilations": self.pick((1, 1), (1, 1), (2, 2), (3, 1)) if dilates else (1, 1),
            "activation": self.pick(0, 0, 1, 2, 3),
        }

    def conv(self, x, filters, kernel, groups=1, dead=0, **window):
        sizes, fields, dilations = self.window(x, kernel, **window)
        channels = self.shape(x)[3] // groups
        weights = self.weights(x, [filters, *kernel, channels], 0, np.prod(kernel) * channels, dead=dead)
        return self.model.op(
            "CONV_2D",
            [x, *weights],
            options("Conv2D", **fields, **dilations),
            self.result([1, *sizes, filters]),
        )

    def depthwise(self, x, kernel, multiplier=1, **window):
        sizes, fields, dilations = self.window(x, kernel, **window)
        filters = self.shape(x)[3] * multiplier
        weights = self.weights(x, [1, *kernel, filters], 3, np.prod(kernel))
        settings = options("DepthwiseConv2D", depthMultiplier=multiplier, **fields, **dilations)
        return self.model.op("DEPTHWISE_CONV_2D", [x, *weights], settings, self.result([1, *sizes, filters]))

    def transposed(self, x):
        _, height, width, channels = self.shape(x)
        kernel, stride, padding = self.pick((3, 3), (2, 4)), self.pick(1, 2), self.pick("same", "valid")
        sizes = np.array([height, width]) * stride + (0 if padding == "same" else np.array(kernel) - stride)
        weights, bias = self.weights(x, [5, *kernel, channels], 0, np.prod(kernel) * channels)
        settings = options("TransposeConv", padding=PADDINGS[padding], strideH=stride, strideW=stride)
        return self.model.op(
            "TRANSPOSE_CONV", [ints([1, *sizes, 5]), weights, x, bias], settings, self.result([1, *sizes, 5])
        )

    def dense(self, x):
        count = np.prod(self.shape(x))
        depth, columns = self.pick(count, count, self.shape(x)[-1], count // 2), self.pick(1, 7, 70)
        weights = self.weights(x, [columns, depth], 0, depth, by_channel=self.pick(True, False))
        settings = options("FullyConnected", fusedActivationFunction=self.pick(0, 1))
        return self.model.op(
            "FULLY_CONNECTED", [x, *weights], settings, self.result([count // depth, columns])
        )

    def pool(self, x):
        window = self.any_window(dilates=False)
        sizes, fields, _ = self.window(x, **window)
        settings = options(
            "Pool2D", filterHeight=window["kernel"][0], filterWidth=window["kernel"][1], **fields
        )
        out = self.model.like(x, [1, *sizes, self.shape(x)[3]])
        return self.model.op(self.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), [x], settings, out)

    def mean(self, x, axes=(1, 2), name="MEAN"):
        keeps = self.pick(True, False)
        shape = list(np.zeros(self.shape(x)).sum(axes, keepdims=keeps).shape)
        out = self.pick(self.result(shape, 0.013 if name == "MEAN" else 0.2), self.model.like(x, shape))
        return self.model.op(name, [x, ints(axes)], options("Reducer", keepDims=keeps), out)

    def operand(self, x):
        """Another tensor, or a constant that broadcasts."""
        shape = self.pick(None, None, self.shape(x), self.shape(x)[-1:], [self.shape(x)[1], 1, 1], [1])
        return (
            self.depthwise(x, (1, 1))
            if shape is None
            else self.model.constant(self.bytes(*shape), self.quantization(0.02))
        )

    def binary(self, kind, x, other, scale=0.06):
        settings = options(kind, fusedActivationFunction=self.pick(0, 1, 3))
        return self.model.op(
            kind.upper(), self.pick([x, other], [other, x]), settings, self.result(self.shape(x), scale)
        )

    def function(self, name, x, settings=None, others=(), scale=0.04):
        out = self.model.tensor(np.int8, self.shape(x), LIMITS.get(name) or self.quantization(scale))
        return self.model.op(name, [x, *others], settings, out)

    def rescaled(self, x):
        return self.function("QUANTIZE", x, scale=self.pick(0.01, 0.04, 0.1))

    def block(self, x):
        channels = self.shape(x)[3]
        y = self.conv(self.depthwise(x, (3, 3), activation=1), channels, self.pick((1, 1), (3, 3)))
        return self.binary("Add", x, y)

    def gives(self, *results):
        """As one output, into which they are copied as they are."""
        scale = (1, 0)
        rows = [
            self.model.op(
                "RESHAPE",
                [each, ints([-1])],
                out=self.model.tensor(np.int8, [np.prod(self.shape(each))], scale),
            )
            for each in results
        ]
        out = self.model.tensor(np.int8, [sum(self.shape(row)[0] for row in rows)], scale)
        while len(rows) > 1:  # TensorFlow Lite Micro joins ten at most.
            part = self.model.tensor(np.int8, [sum(self.shape(row)[0] for row in rows[:10])], scale)
            rows = [self.model.op("CONCATENATION", rows[:10], options("Concatenation"), part), *rows[10:]]
        assert self.shape(rows[0]) == self.shape(out)
        self.model.gives(rows[0])

    def finish(self):
        """The file, and some inputs, among which are both extremes."""
        rows = self.bytes(5, *self.shape(self.input))
        rows[0], rows[1] = -128, 127
        return self.model.to_bytes(), rows


LAYERS = {
    "conv": lambda net, x: net.conv(x, net.pick(3, 8, 21), **net.any_window()),
    "pointwise": lambda net, x: net.conv(
        x, net.pick(4, 7, 70), (1, 1), strides=net.pick((1, 1), (1, 1), (2, 2))
    ),
    "few channels": lambda net, x: net.conv(net.conv(x, net.pick(1, 2, 3, 5), (1, 1)), 6, **net.any_window()),
    "grouped": lambda net, x: net.conv(x, 12, groups=net.pick(2, 3, 4), **net.any_window()),
    "depthwise": lambda net, x: net.depthwise(x, multiplier=net.pick(1, 1, 1, 2), **net.any_window()),
    "many channels": lambda net, x: net.depthwise(
        net.conv(x, net.pick(3, 14, 75), (1, 1)), **net.any_window()
    ),
    "transposed": Network.transposed,
    "dense": Network.dense,
    "pool": Network.pool,
    "mean": lambda net, x: net.mean(x, net.pick((1, 2), (1, 2), (3,), (1,)), net.pick("MEAN", "MEAN", "SUM")),
    "add": lambda net, x: net.binary(net.pick("Add", "Sub"), x, net.operand(x)),
    "mul": lambda net, x: net.binary("Mul", x, net.operand(x), 0.08),
    "squared difference": lambda net, x: net.function(
        "SQUARED_DIFFERENCE", x, others=[net.operand(x)], scale=0.2
    ),
    "prelu": lambda net, x: net.function(
        "PRELU", x, others=[net.model.constant(net.bytes(1, 1, 12), net.quantization(0.005))]
    ),
    "softmax": lambda net, x: net.function(
        "SOFTMAX", net.rescaled(x), options("Softmax", beta=net.pick(1.0, 0.3, 4.0))
    ),
    "sigmoid": lambda net, x: net.function(net.pick("LOGISTIC", "TANH"), net.rescaled(x)),
    "hard swish": lambda net, x: net.function("HARD_SWISH", net.rescaled(x)),
    "leaky relu": lambda net, x: net.function(
        "LEAKY_RELU", x, options("LeakyRelu", alpha=net.pick(0.1, 0.3))
    ),
    "relu": lambda net, x: net.function("RELU", x),
}
