"""A small convolutional network, as ONNX Runtime's quantiser writes it in each of its formats."""

import tempfile
from functools import cache
from pathlib import Path

import onnx

from support.oracle import random
from support.rewriting import make_model

FORMATS = ("QDQ", "QOperator", "dynamic")
INPUT_SHAPE = [2, 3, 12, 12]
NODES = """
    c1 = Conv <pads = [1, 1, 1, 1]> (x, w1, b1)  r1 = Relu(c1)
    p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r1)
    c2 = Conv <pads = [1, 1, 1, 1], group = 32> (p, w2, b2)  r2 = Relu(c2)
    c3 = Conv <pads = [1, 1, 1, 1]> (r2, w3, b3)  sum = Add(c3, p)
    gate = Sigmoid(sum)  gated = Mul(sum, gate)
    both = Concat <axis = 1> (gated, p)  c4 = Conv(both, w4)
    mean = GlobalAveragePool(c4)  flat = Flatten(mean)
    hidden = Gemm <transB = 1> (flat, w5, b5)  y = MatMul(hidden, w6)
"""
WEIGHTS = {
    **{"w1": [32, 3, 3, 3], "w2": [32, 1, 3, 3], "w3": [32, 32, 3, 3], "w4": [16, 64, 1, 1]},
    **{"w5": [12, 16], "w6": [12, 5], "b1": [32], "b2": [32], "b3": [32], "b5": [12]},
}


def network_feeds(seed=0):
    return {"x": random(INPUT_SHAPE, seed=seed)}


@cache
def quantized_network(form, per_channel):
    """The bytes of the model. Weights have 7 bits, with which ONNX Runtime's own sums never saturate."""
    from onnxruntime import quantization

    class Rows(quantization.CalibrationDataReader):
        def __init__(self):
            self.rows = map(network_feeds, range(4))

        def get_next(self):
            return next(self.rows, None)

    weights = {name: random(shape, seed=i) * 0.3 for i, (name, shape) in enumerate(WEIGHTS.items())}
    model = make_model(NODES, network_feeds(), weights, outputs="float[2, 5] y", opset=13)
    options = {"per_channel": per_channel, "reduce_range": True}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        if form == "dynamic":
            quantization.quantize_dynamic(
                source, target, weight_type=quantization.QuantType.QUInt8, **options
            )
        else:
            options |= {"activation_type": quantization.QuantType.QUInt8}
            quantization.quantize_static(source, target, Rows(), quantization.QuantFormat[form], **options)
        return target.read_bytes()
