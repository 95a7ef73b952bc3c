"""Seeded random graphs, rich in the neighbourhoods that rewrites look at."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

UNARY = ["Relu", "Sigmoid", "Tanh", "Neg", "Abs", "HardSwish", "LeakyRelu", "Identity", "Elu", "Erf"]
MOST_ELEMENTS = 600


class RandomGraph:
    """Each maker that `grow` lists takes a value's name, and returns a new one's or None."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.feeds, self.shapes = [], [], {}, {}
        latest = self.input(self.sizes(self.pick([2, 3, 3, 4, 4, 4]), 1, 5))
        for _ in range(self.integer(2, 12)):
            latest = self.grow(latest if self.chance(0.8) else self.pick(list(self.shapes)))
        self.outputs = [name for name in self.shapes if name == latest or self.chance(0.1)]

    def model(self, shapes):
        """`shapes` is "static", "symbolic" (where one name stands for different sizes), "batch" or "none"."""
        declare = {
            "static": list,
            "symbolic": lambda shape: ["N"] * len(shape),
            "batch": lambda shape: ["N", *shape[1:]] if shape else [],
            "none": lambda shape: None,
        }[shapes]
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, declare(array.shape))
            for name, array in self.feeds.items()
        ]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "random", inputs, outputs, self.constants)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])

    def grow(self, x):
        makers = [self.conv, self.conv_transpose, self.pool, self.batch_norm, self.pad, self.gate]
        makers += [self.transpose, self.reshape, self.concat, self.split, self.reduce, self.matmul, self.gemm]
        makers += [self.slice, self.shuffle, self.repeat, self.two_branches]
        makers += [self.conv] * 2 + [self.unary] * 2 + [self.binary] * 4
        if np.prod(self.shapes[x]) > MOST_ELEMENTS:
            return self.reduce(x)
        while not (result := self.pick(makers)(x)):
            pass
        return result

    def integer(self, low, high):
        return int(self.random.integers(low, high + 1))

    def sizes(self, count, low, high):
        return [self.integer(low, high) for _ in range(count)]

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, items):
        return items[self.integer(0, len(items) - 1)]

    def floats(self, shape, low=-1.0):
        return self.random.uniform(low, 1, shape).astype(np.float32)

    def input(self, shape):
        name = f"x{len(self.feeds)}"
        self.feeds[name], self.shapes[name] = self.floats(shape), list(shape)
        return name

    def constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, shape):
        return self.constant(self.floats(shape) / 2) if self.chance(0.9) else self.input(shape)

    def add(self, op_type, inputs, shape, **attributes):
        """A value without a `shape` is no float tensor, and is not built upon."""
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], **attributes))
        if shape is not None:
            self.shapes[name] = [int(size) for size in shape]
        return name

    def window(self, image, padded=True):
        """The attributes of a window that fits, and the sizes that it gives."""
        kernel = [self.integer(1, min(size, 3)) for size in image]
        strides = [self.pick([1, 1, 2]) for _ in image]
        pads = [self.integer(0, size - 1) if padded else 0 for size in kernel * 2]
        room = np.add(image, pads[: len(image)]) + pads[len(image) :] - kernel
        return {"kernel_shape": kernel, "strides": strides, "pads": pads}, room // strides + 1

    def conv(self, x):
        if len(self.shapes[x]) not in (3, 4):
            return None
        batch, channels, *image = self.shapes[x]
        group = self.pick([1, 1, channels])
        filters = self.pick([channels, group * self.integer(1, 3)])
        window, sizes = self.window(image)
        inputs = [x, self.weights([filters, channels // group, *window["kernel_shape"]])]
        inputs += [self.weights([filters])] if self.chance(0.5) else []
        return self.add("Conv", inputs, [batch, filters, *sizes], group=group, **window)

    def conv_transpose(self, x):
        if len(self.shapes[x]) not in (3, 4):
            return None
        batch, channels, *image = self.shapes[x]
        filters, kernel, strides = (
            self.integer(1, 4),
            self.sizes(len(image), 1, 3),
            self.sizes(len(image), 1, 2),
        )
        shape = [batch, filters, *((np.array(image) - 1) * strides + kernel)]
        return self.add(
            "ConvTranspose", [x, self.weights([channels, filters, *kernel])], shape, strides=strides
        )

    def pool(self, x):
        if len(self.shapes[x]) not in (3, 4):
            return None
        kept, image = self.shapes[x][:2], self.shapes[x][2:]
        op_type = self.pick(["GlobalAveragePool", "AveragePool", "MaxPool"])
        if op_type == "GlobalAveragePool":
            return self.add(op_type, [x], kept + [1] * len(image))
        # The reference evaluator misplaces MaxPool's padding.
        window, sizes = self.window(image, padded=op_type == "AveragePool")
        return self.add(op_type, [x], [*kept, *sizes], **window)

    def batch_norm(self, x):
        if len(self.shapes[x]) < 2:
            return None
        statistics = [self.constant(self.floats(self.shapes[x][1], low)) for low in (-1, -1, -1, 0.3)]
        return self.add("BatchNormalization", [x, *statistics], self.shapes[x])

    def pad(self, x):
        shape = self.shapes[x]
        if not shape:
            return None
        pads = np.array(
            [
                [self.integer(0, 2) * (axis > 1 or self.chance(0.1)) for axis in range(len(shape))]
                for _ in "be"
            ]
        )
        inputs = [x, self.constant(pads.ravel()), self.constant(np.float32(self.pick([0, 0, 1])))]
        return self.add("Pad", inputs, shape + pads.sum(0), mode=self.pick(["constant", "constant", "edge"]))

    def unary(self, x):
        return self.add(self.pick(UNARY), [x], self.shapes[x])

    def gate(self, x):
        return self.add("Mul", [x, self.add("Sigmoid", [x], self.shapes[x])], self.shapes[x])

    def binary(self, x):
        shape = self.shapes[x]
        if self.chance(0.5):
            other = self.pick([name for name, own in self.shapes.items() if broadcastable(own, shape)])
            own = self.shapes[other]
        else:
            rank = self.integer(0, len(shape))
            own = [size if self.chance(0.4) else 1 for size in shape[rank:]]
            own = [1] * self.chance(0.1) + self.pick([own, own, shape, shape[1:2] + [1] * (len(shape) - 2)])
            other = self.constant(self.floats(own)) if self.chance(0.7) else self.input(own)
        inputs = self.pick([[x, other], [other, x]])
        op_type = self.pick(["Add", "Add", "Add", "Mul", "Mul", "Sub", "Max"])
        return self.add(op_type, inputs, np.broadcast_shapes(shape, own))

    def transpose(self, x):
        shape = self.shapes[x]
        if len(shape) < 2:
            return None
        axes = list(range(len(shape)))
        perm = self.pick(
            [self.random.permutation(axes).tolist(), [0, axes[-1], *axes[1:-1]], [0, *axes[2:], 1]]
        )
        return self.add("Transpose", [x], [shape[axis] for axis in perm], perm=perm)

    def reshape(self, x):
        shape = self.shapes[x]
        kept = self.integer(0, len(shape))
        rest = [-1] + [1] * self.integer(0, 1)
        if self.chance(0.5):
            target = self.constant([0] * kept + rest)
        else:
            target = self.add(
                "Concat", [self.add("Shape", [x], None, end=kept), self.constant(rest)], None, axis=0
            )
        return self.add("Reshape", [x, target], [*shape[:kept], np.prod(shape[kept:]), *rest[1:]])

    def concat(self, x):
        shape = list(self.shapes[x])
        if not shape:
            return None
        other = self.pick([name for name, own in self.shapes.items() if own == shape])
        axis = self.pick([0, self.integer(-len(shape), len(shape) - 1)])
        shape[axis] *= 2
        return self.add("Concat", self.pick([[x, other], [other, x]]), shape, axis=axis)

    def split(self, x):
        shape = self.shapes[x]
        axes = [axis for axis, size in enumerate(shape) if size > 1]
        if not axes:
            return None
        axis = self.pick(axes)
        first = self.integer(1, shape[axis] - 1)
        parts = [[*shape[:axis], size, *shape[axis + 1 :]] for size in (first, shape[axis] - first)]
        name = self.add("Split", [x, self.constant([part[axis] for part in parts])], parts[0], axis=axis)
        self.nodes[-1].output.append(f"{name}_rest")
        self.shapes[f"{name}_rest"] = parts[1]
        return self.pick([name, f"{name}_rest"])

    def slice(self, x):
        shape = list(self.shapes[x])
        if not shape:
            return None
        axis = self.pick([0, self.integer(0, len(shape) - 1)])
        start, step = self.integer(0, shape[axis] - 1), self.pick([1, 1, 2])
        end = self.integer(start + 1, shape[axis])
        shape[axis] = len(range(start, end, step))
        return self.add("Slice", [x, *(self.constant([each]) for each in (start, end, axis, step))], shape)

    def shuffle(self, x):
        shape = self.shapes[x]
        if len(shape) not in (3, 4):
            return None
        groups = self.pick([count for count in range(1, shape[1] + 1) if shape[1] % count == 0])
        grouped = self.add("Reshape", [x, self.constant([0, groups, shape[1] // groups, *shape[2:]])], None)
        swapped = self.add("Transpose", [grouped], None, perm=[0, 2, 1, *range(3, len(shape) + 1)])
        return self.add("Reshape", [swapped, self.constant([0, *shape[1:]])], shape)

    def repeat(self, x):
        """Computes `x` a second time."""
        node = next((node for node in self.nodes if list(node.output) == [x]), None)
        if node is None:
            return None
        again = self.add(node.op_type, node.input, self.shapes[x])
        self.nodes[-1].attribute.extend(node.attribute)
        return self.add("Add", [x, self.unary(again)], self.shapes[x])

    def two_branches(self, x):
        first, second = self.unary(x), self.binary(self.unary(x))
        return self.add(self.pick(["Mul", "Sub"]), [first, second], self.shapes[second])

    def reduce(self, x):
        shape = self.shapes[x]
        if not shape:
            return None
        axes = self.random.permutation(len(shape))[: self.integer(1, 2)]
        keepdims = self.integer(0, 1)
        left = [
            1 if axis in axes else size for axis, size in enumerate(shape) if keepdims or axis not in axes
        ]
        inputs = [x, self.constant(axes - len(shape) * self.integer(0, 1))]
        return self.add(self.pick(["ReduceMean", "ReduceSum", "ReduceMax"]), inputs, left, keepdims=keepdims)

    def matmul(self, x):
        shape = self.shapes[x]
        if not shape:
            return None
        columns = self.pick([shape[-1], self.integer(1, 9)])
        return self.add("MatMul", [x, self.weights([shape[-1], columns])], [*shape[:-1], columns])

    def gemm(self, x):
        if len(self.shapes[x]) != 2:
            return None
        trans_a, trans_b, columns = self.integer(0, 1), self.integer(0, 1), self.integer(1, 5)
        rows, depth = self.shapes[x][:: -1 if trans_a else 1]
        weights = self.weights([columns, depth] if trans_b else [depth, columns])
        bias = self.weights(self.pick([[], [columns], [rows, 1], [rows, columns]]))
        factors = {name: self.pick([1.0, 1.0, 0.5]) for name in ("alpha", "beta")}
        return self.add(
            "Gemm", [x, weights, bias], [rows, columns], transA=trans_a, transB=trans_b, **factors
        )


def broadcastable(a, b):
    return all(m == n or 1 in (m, n) for m, n in zip(reversed(a), reversed(b), strict=False))
