"""Writes .tflite files operator by operator, and compares Tercel's results on them with LiteRT's.

model = Builder()
y = model.op("ADD", [model.input(random([2, 3])), random([3])], options("Add", fusedActivationFunction=1))
check(model, [y])
"""

from dataclasses import dataclass

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import tercel
from support.compare import assert_same

RESOURCE = "resource"
BACK_ENDS = {
    "reference": OpResolverType.BUILTIN_REF,
    "optimized": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "xnnpack": OpResolverType.BUILTIN,
}


@dataclass(frozen=True)
class Ref:
    """A tensor of a subgraph."""

    index: int


def options(kind, **fields):
    table = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


def ints(values):
    return np.array(values, np.int32)


class Builder:
    """One subgraph. `subgraph()` gives another of the same model."""

    def __init__(self, model=None):
        self.model = model or schema.ModelT()
        if not model:
            self.model.version, self.model.buffers = 3, [schema.BufferT()]
            self.model.subgraphs, self.model.operatorCodes = [], []
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.inputs, self.graph.outputs, self.graph.operators = [], [], [], []
        self.index = len(self.model.subgraphs)
        self.model.subgraphs.append(self.graph)
        self.feeds = {}

    def subgraph(self):
        return Builder(self.model)

    def buffer(self, data):
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(data, np.uint8)
        return len(self.model.buffers) - 1

    def tensor(self, dtype=np.float32, shape=(), q=None, **fields):
        """`q` is a scale and a zero point, or lists of them and an axis."""
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"t{len(self.graph.tensors)}", list(shape)
        tensor.type = getattr(
            schema.TensorType, (dtype if dtype is RESOURCE else np.dtype(dtype).name).upper()
        )
        if q is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(q[0]).astype(np.float32)
            tensor.quantization.zeroPoint = np.broadcast_to(q[1], tensor.quantization.scale.shape).astype(
                np.int64
            )
            tensor.quantization.quantizedDimension = q[2] if len(q) > 2 else 0
        for name, value in fields.items():
            setattr(tensor, name, value)
        self.graph.tensors.append(tensor)
        return Ref(len(self.graph.tensors) - 1)

    def constant(self, array, q=None, **fields):
        array = np.asarray(array)
        return self.tensor(array.dtype, array.shape, q, buffer=self.buffer(array.tobytes()), **fields)

    def input(self, array, q=None, open_axes=()):
        """`check` feeds it this array."""
        shape = [1 if axis in open_axes else size for axis, size in enumerate(array.shape)]
        signature = [-1 if axis in open_axes else size for axis, size in enumerate(array.shape)]
        tensor = self.tensor(array.dtype, shape, q, shapeSignature=signature if open_axes else None)
        self.graph.inputs.append(tensor.index)
        self.feeds[self[tensor].name] = array
        return tensor

    def __getitem__(self, tensor):
        return self.graph.tensors[tensor.index]

    def like(self, tensor, shape=None):
        """A new tensor of the same type and quantisation."""
        other = self[tensor]
        return self.tensor(shape=shape or other.shape, type=other.type, quantization=other.quantization)

    def op(self, name, inputs, settings=None, out=None, version=1):
        """An array among `inputs` is a constant. `out` is a tensor or a list; by default one like input 0.

        `settings` are from `options`, or are a custom operator's bytes.
        """
        inputs = [each if each is None or isinstance(each, Ref) else self.constant(each) for each in inputs]
        out = self.like(inputs[0]) if out is None else out
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), version
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, operator.customOptions = name, np.frombuffer(bytes(settings or b""), np.uint8)
        elif settings:
            operator.builtinOptions = settings
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(settings).__name__[:-1])
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = [-1 if each is None else each.index for each in inputs]
        operator.outputs = [each.index for each in (out if isinstance(out, list) else [out])]
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return out

    def gives(self, *outputs):
        self.graph.outputs = [each.index for each in outputs]
        return self

    def to_bytes(self):
        return packed(self.model)


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class LiteRT:
    """Each call is a step, with arrays in the order of the model's inputs."""

    def __init__(self, content, back_end="reference"):
        self.interpreter = Interpreter(
            model_content=content, num_threads=1, experimental_op_resolver_type=BACK_ENDS[back_end]
        )
        self.shapes = None

    def __call__(self, *arrays):
        inputs = [each["index"] for each in self.interpreter.get_input_details()]
        if self.shapes != [array.shape for array in arrays]:
            self.shapes = [array.shape for array in arrays]
            for index, array in zip(inputs, arrays, strict=True):
                self.interpreter.resize_tensor_input(index, array.shape)
            self.interpreter.allocate_tensors()
        for index, array in zip(inputs, arrays, strict=True):
            self.interpreter.set_tensor(index, array)
        self.interpreter.invoke()
        return [self.interpreter.get_tensor(each["index"]) for each in self.interpreter.get_output_details()]


def assert_close(results, expected, steps, tolerance, where):
    """Integers may differ by `steps`, and floats by `tolerance` of the largest."""
    assert [(each.dtype, each.shape) for each in results] == [
        (each.dtype, each.shape) for each in expected
    ], where
    for i, (result, wanted) in enumerate(zip(results, expected, strict=True)):
        largest = np.abs(wanted[np.isfinite(wanted)].astype(float)).max(initial=1e-30)
        slack = tolerance * largest if wanted.dtype.kind == "f" else steps
        assert_same([result.astype(float)], [wanted.astype(float)], rtol=0, atol=slack, where=f"{where} {i}")


def in_onnx_runtime(content, folder):
    """A session of the converted file, which must pass ONNX's checker."""
    import onnxruntime

    (folder / "model.tflite").write_bytes(content)
    tercel.convert(folder / "model.tflite", folder / "converted.onnx")
    onnx.checker.check_model(folder / "converted.onnx", full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    settings.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(folder / "converted.onnx", settings)


def check(model, outputs, folder, *, steps=0, tolerance=1e-5, back_end="reference", expected=None):
    """Both of Tercel's paths, and ONNX Runtime on the converted file, give what LiteRT does."""
    content = model.gives(*outputs).to_bytes()
    expected = expected or LiteRT(content, back_end)(*model.feeds.values())
    engines = {
        "plain": tercel.Session(content, 1, optimize=False),
        "optimised": tercel.Session(content, 1),
        "ONNX Runtime": in_onnx_runtime(content, folder),
    }
    for name, engine in engines.items():
        assert_close(
            engine.run(None, model.feeds)[: len(expected)], expected, steps, tolerance, f"{name}: output"
        )
    return content


def check_steps(content, sequence, *, steps=0, tolerance=1e-5):
    """A stream follows LiteRT through a sequence of feeds, and does so again after a reset."""
    oracle = LiteRT(content)
    expected = [oracle(*feeds.values()) for feeds in sequence]
    for optimize in (False, True):
        stream = tercel.Session(content, 1, optimize).stream()
        for _ in range(2):
            for i, (feeds, wanted) in enumerate(zip(sequence, expected, strict=True)):
                assert_close(stream.run(None, feeds), wanted, steps, tolerance, f"step {i}: output")
            stream.reset()
