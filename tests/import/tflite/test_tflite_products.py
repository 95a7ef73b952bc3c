"""Convolutions, matrix products and pools, in each kind of model."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support.oracle import random
from support.tflite_files import Builder, check, ints, options
from tercel import _core

SAME, VALID = 0, 1
KINDS = ["float32", "float16", "int8", "int8 per tensor", "uint8", "int16", "dynamic", "dynamic per tensor"]


class Layer:
    """Makes the tensors of one layer as a converter would for a kind of model."""

    def __init__(self, kind):
        self.kind, self.model = kind, Builder()
        self.type = {"int8": np.int8, "uint8": np.uint8, "int16": np.int16}.get(kind.split()[0], np.float32)
        self.is_quantized = self.type != np.float32
        self.step = 1 / 20000 if self.type == np.int16 else 1 / 100

    def quantization(self, scale, zero):
        zero = {np.int8: zero, np.uint8: zero + 128, np.int16: 0}.get(self.type)
        return (scale, zero) if self.is_quantized else None

    def input(self, shape, open_axes=()):
        limits = np.iinfo(self.type) if self.is_quantized else None
        array = random(shape, self.type, limits.min, limits.max) if limits else random(shape, low=-0.7)
        return self.model.input(array, self.quantization(self.step, -9), open_axes)

    def output(self, shape=()):
        return self.model.tensor(self.type, shape, self.quantization(5 * self.step, -20))

    def weights(self, shape, axis):
        """With the bias."""
        model, channels = self.model, shape[axis]
        if self.kind == "float32":
            return random(shape), random([channels])
        if self.kind == "float16":
            halves = [random(each, np.float16) for each in (shape, [channels])]
            return [model.op("DEQUANTIZE", [each], out=model.tensor(shape=each.shape)) for each in halves]
        per_tensor = self.kind == "uint8" or "per tensor" in self.kind
        scales = random([1 if per_tensor else channels], low=0.004, high=0.008)
        if self.kind == "uint8":
            weights = model.constant(random(shape, np.uint8, 0, 256), (scales, 131))
        else:
            weights = model.constant(random(shape, np.int8, -127, 128), (scales, 0, axis))
        if not self.is_quantized:
            return weights, random([channels])
        bias = random([channels], np.int64 if self.type == np.int16 else np.int32, -9000, 9000)
        return weights, model.constant(bias, (scales * np.float32(self.step), 0))

    def check(self, y, folder, steps=1):
        # A dynamic-range input that lies on a tie may be rounded the other way.
        tolerance = 2e-3 if "dynamic" in self.kind else 1e-5
        return check(self.model, [y], folder, steps=steps, tolerance=tolerance)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("padding", "strides", "dilations", "activation", "open_axes"),
    [(SAME, (2, 1), (1, 1), 1, ()), (VALID, (1, 2), (2, 1), 3, (0,)), (SAME, (2, 3), (1, 1), 2, (0, 1, 2))],
)
@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D"])
def test_convolution(name, padding, strides, dilations, activation, open_axes, kind, tmp_path):
    layer, is_depthwise = (
        Layer(kind.replace("dynamic per tensor", "dynamic") if "DEPTH" in name else kind),
        "DEPTH" in name,
    )
    settings = options(
        "DepthwiseConv2D" if is_depthwise else "Conv2D",
        padding=padding,
        strideH=strides[0],
        strideW=strides[1],
        dilationHFactor=dilations[0],
        dilationWFactor=dilations[1],
        fusedActivationFunction=activation,
    )
    weights = layer.weights([1, 3, 2, 6], 3) if is_depthwise else layer.weights([5, 3, 2, 3], 0)
    y = layer.model.op(name, [layer.input([2, 8, 7, 3], open_axes), *weights], settings, layer.output())
    layer.check(y, tmp_path)
    steps = _core.steps((tmp_path / "converted.onnx").read_bytes())
    assert ("IntegerConv" in " ".join(steps)) == kind.startswith(("int8", "uint8", "dynamic"))


@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_grouped_convolution(kind, tmp_path):
    layer = Layer(kind)
    inputs = [layer.input([1, 5, 5, 6]), *layer.weights([4, 3, 3, 3], 0)]
    layer.check(
        layer.model.op("CONV_2D", inputs, options("Conv2D", strideH=1, strideW=1), layer.output()), tmp_path
    )


def test_convolution_in_three_dimensions(tmp_path):
    model = Builder()
    settings = options(
        "Conv3D", strideD=2, strideH=1, strideW=3, dilationHFactor=2, fusedActivationFunction=1
    )
    inputs = [model.input(random([1, 5, 6, 7, 2])), random([2, 3, 1, 2, 4]), random([4])]
    check(model, [model.op("CONV_3D", inputs, settings)], tmp_path)


@pytest.mark.parametrize("kind", ["float32", "int8", "int16", "dynamic"])
@pytest.mark.parametrize(
    ("padding", "size"), [(SAME, (8, 9)), (SAME, (7, 8)), (VALID, (9, 9)), (VALID, (10, 8))]
)
@pytest.mark.parametrize("open_axes", [(), (1, 2)])
def test_transposed_convolution(padding, size, open_axes, kind, tmp_path):
    layer = Layer(kind)
    weights, bias = layer.weights([5, 3, 2, 3], 0)
    inputs = [ints([1, *size, 5]), weights, layer.input([1, 4, 3, 3], open_axes), bias]
    settings = options("TransposeConv", padding=padding, strideH=2, strideW=3, fusedActivationFunction=1)
    layer.check(layer.model.op("TRANSPOSE_CONV", inputs, settings, layer.output(), version=3), tmp_path)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("shape", "keeps_axes", "asymmetric"),
    [([3, 8], False, False), ([2, 3, 8], True, True), ([3, 2, 4], False, True)],
)
def test_fully_connected(shape, keeps_axes, asymmetric, kind, tmp_path):
    layer = Layer(kind)
    settings = options(
        "FullyConnected",
        keepNumDims=keeps_axes,
        asymmetricQuantizeInputs=asymmetric,
        fusedActivationFunction=1,
    )
    inputs = [layer.input(shape, open_axes=[0]), *layer.weights([5, 8], 0)]
    layer.check(layer.model.op("FULLY_CONNECTED", inputs, settings, layer.output()), tmp_path)


def test_computed_weights_and_no_bias(tmp_path):
    model = Builder()
    inputs = [model.input(random([3, 8])), model.input(random([5, 8])), None]
    check(model, [model.op("FULLY_CONNECTED", inputs, options("FullyConnected"))], tmp_path)


def test_weights_of_four_bits(tmp_path):
    layer, values = Layer("int8"), random([4, 6], np.int8, -7, 8)
    nibbles = (values.ravel()[::2] & 15 | values.ravel()[1::2] << 4).tobytes()
    weights = layer.model.tensor(
        shape=[4, 6], q=(0.1, 0), type=schema.TensorType.INT4, buffer=layer.model.buffer(nibbles)
    )
    inputs = [layer.input([2, 6]), weights, None]
    layer.check(
        layer.model.op("FULLY_CONNECTED", inputs, options("FullyConnected"), layer.output()), tmp_path
    )


@pytest.mark.parametrize("kind", ["float32", "int8", "int16"])
@pytest.mark.parametrize("adjoint", [(False, False), (True, False), (False, True)])
def test_batch_matmul(adjoint, kind, tmp_path):
    layer = Layer(kind)
    inputs = [
        layer.input([2, 1, 4, 3] if adjoint[0] else [2, 1, 3, 4]),
        layer.input([3, 5, 4] if adjoint[1] else [3, 4, 5]),
    ]
    settings = options("BatchMatMul", adjX=adjoint[0], adjY=adjoint[1])
    layer.check(layer.model.op("BATCH_MATMUL", inputs, settings, layer.output()), tmp_path)


def test_dynamic_range_batch_matmul(tmp_path):
    layer = Layer("dynamic per tensor")
    inputs = [layer.input([2, 3, 8]), layer.weights([8, 5], 1)[0]]
    layer.check(
        layer.model.op("BATCH_MATMUL", inputs, options("BatchMatMul", asymmetricQuantizeInputs=True)),
        tmp_path,
    )


@pytest.mark.parametrize("kind", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize(
    ("padding", "window", "activation"), [(SAME, (3, 2), 0), (VALID, (2, 3), 1), (VALID, (6, 7), 0)]
)
@pytest.mark.parametrize("name", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
def test_pool(name, padding, window, activation, kind, tmp_path):
    layer = Layer(kind)
    sizes = {"filterHeight": window[0], "filterWidth": window[1], "strideH": 2, "strideW": 1}
    settings = options("Pool2D", padding=padding, fusedActivationFunction=activation, **sizes)
    layer.check(layer.model.op(name, [layer.input([2, 6, 7, 3])], settings), tmp_path, steps=0)


def compressed_level(segments, indices):
    level = schema.DimensionMetadataT()
    level.format = schema.DimensionType.SPARSE_CSR
    level.arraySegmentsType, level.arraySegments = (
        schema.SparseIndexVector.Uint16Vector,
        schema.Uint16VectorT(),
    )
    level.arrayIndicesType, level.arrayIndices = schema.SparseIndexVector.Uint8Vector, schema.Uint8VectorT()
    level.arraySegments.values, level.arrayIndices.values = segments, indices
    return level


def dense_level(size):
    level = schema.DimensionMetadataT()
    level.denseSize = size
    return level


@pytest.mark.parametrize("block", [1, 2])
def test_sparse_weights(block, tmp_path):
    model, sparsity = Builder(), schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap = ([0, 1, 2], [1]) if block > 1 else ([0, 1], None)
    sparsity.dimMetadata = [
        dense_level(3),
        compressed_level([0, 2, 2, 5], [0, 3, 1, 2, 3]),
        dense_level(block),
    ][: block + 1]
    shape, values = [3, 4 * block], random([5 * block], np.float16)
    stored = model.tensor(np.float16, shape, sparsity=sparsity, buffer=model.buffer(values.tobytes()))
    weights = model.op("DEQUANTIZE", [model.op("DENSIFY", [stored])], out=model.tensor(shape=shape))
    inputs = [model.input(random([2, 4 * block])), weights, None]
    check(model, [model.op("FULLY_CONNECTED", inputs, options("FullyConnected"))], tmp_path)
