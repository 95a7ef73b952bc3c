"""The engines in the race. Each is imported only in the process that runs it."""

import json
import os
import re
import resource
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paths import PYTHON_DIR

Arrays: TypeAlias = list[NDArray[Any]]
Feeds: TypeAlias = Mapping[str, NDArray[Any]]

TERCEL = "Tercel"
ONNX_RUNTIME = "ONNX Runtime"
OPENVINO = "OpenVINO"
MNN = "MNN"
NCNN = "ncnn"
LITERT = "LiteRT"
ONNX_PEERS = (ONNX_RUNTIME, OPENVINO, MNN, NCNN)
PEERS = (*ONNX_PEERS, LITERT)
ONNX_ORACLE = "ONNX Runtime with exact sums"
TFLITE_ORACLE = "LiteRT's reference kernels"


@dataclass(frozen=True)
class Setup:
    model: Path
    threads: int
    float32: bool
    """Forbids the narrower floats that some engines use by default."""


@dataclass(frozen=True)
class Loaded:
    version: str
    bind: Callable[[Feeds], Callable[[], Any]]
    """Gives one inference from NumPy arrays to NumPy arrays, which is what is timed."""
    arrays_of: Callable[[Any], Arrays] = list


Loader: TypeAlias = Callable[[Setup], Loaded]


def converted_folder(model: Path, engine: str) -> Path:
    return model.resolve().with_suffix(".converted") / f"{engine}-{metadata.version(engine)}"


def import_tercel() -> Loader:
    sys.path.insert(0, str(PYTHON_DIR))
    import tercel

    targets = tercel._core.simd_targets()  # type: ignore[attr-defined]  # A test hook.
    version = f"{tercel.__version__} ({targets[0]})"

    def load(setup: Setup) -> Loaded:
        session = tercel.Session(setup.model, threads=setup.threads)
        return Loaded(version, lambda feeds: partial(session.run, None, feeds))

    return load


def quiet_onnx_runtime() -> Any:
    """The module, without its usage reports and warnings."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # The first report would go before a call could stop it.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    return onnxruntime


def import_onnx_runtime(exact_sums: bool = False) -> Loader:
    onnxruntime = quiet_onnx_runtime()

    def load(setup: Setup) -> Loaded:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = setup.threads
        options.inter_op_num_threads = 1
        if exact_sums:  # Without VNNI, its sums of 8-bit products otherwise saturate.
            options.add_session_config_entry("session.x64quantprecision", "1")
        session = onnxruntime.InferenceSession(str(setup.model), options, ["CPUExecutionProvider"])
        names = [output.name for output in session.get_outputs()]  # None would look them up on every call.
        return Loaded(onnxruntime.__version__, lambda feeds: partial(session.run, names, feeds))

    return load


def import_openvino() -> Loader:
    # Importing the model converter reports to an analytics service. None makes these imports fail, and
    # `openvino` goes on without them.
    modules: dict[str, Any] = sys.modules
    modules["openvino.tools.ovc"] = modules["openvino_telemetry"] = None
    import openvino

    core = openvino.Core()
    core.get_versions("CPU")  # Loads the plug-in's library, which is part of importing.

    def bind(compiled: Any, feeds: Feeds) -> Callable[[], Any]:
        # Filling the request's own tensors is tens of microseconds quicker than passing arrays to infer().
        request = compiled.create_infer_request()
        copies = []
        for name, array in feeds.items():
            tensor = openvino.Tensor(array)
            request.set_tensor(name, tensor)
            copies.append((tensor.data, array))

        def run() -> Any:
            for target, source in copies:
                target[...] = source
            return request.infer(share_outputs=True)

        return run

    def load(setup: Setup) -> Loaded:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "NUM_STREAMS": "1",
            "INFERENCE_NUM_THREADS": setup.threads,
            # Latency mode would otherwise use fewer threads than asked where two of them share a core.
            "ENABLE_HYPER_THREADING": True,
        }
        if setup.float32:
            settings["INFERENCE_PRECISION_HINT"] = "f32"  # The default is bfloat16 where the CPU has it.
        try:
            compiled = core.compile_model(str(setup.model), "CPU", settings)
        except RuntimeError as error:  # The cause comes after a trail of its source files.
            missing = re.search(r"No conversion rule found for operations: (.*)", str(error))
            raise RuntimeError(
                f"has no {missing[1]}" if missing else str(error).strip().splitlines()[-1]
            ) from error
        return Loaded(openvino.__version__, partial(bind, compiled), lambda results: list(results.to_tuple()))

    return load


def narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """MNN and ncnn take only 32-bit floats and integers, and bytes."""
    wanted = {"int64": np.int32, "bool": np.int32, "float16": np.float32}.get(array.dtype.name)
    return array.astype(wanted) if wanted else array


def import_mnn() -> Loader:
    modules: dict[str, Any] = sys.modules
    modules["MNN.tools"] = None  # Importing it installs a package with pip, to report usage.
    from MNN import expr, nn, version

    types = {"float32": expr.float, "int32": expr.int, "uint8": expr.uint8}

    def bind(module: Any, arrays: Arrays) -> Callable[[], Any]:
        inputs = [expr.placeholder(array.shape, expr.NCHW, types[array.dtype.name]) for array in arrays]
        copies = list(zip(inputs, arrays, strict=True))

        def run() -> Any:
            for target, source in copies:
                target.write(source)
            outputs = module.forward(inputs)
            return outputs, [output.read() for output in outputs]  # The arrays borrow the outputs' memory.

        return run

    def load(setup: Setup) -> Loaded:
        folder = converted_folder(setup.model, MNN)
        record = json.loads((folder / "conversion.json").read_text())
        settings = {
            "backend": 0,
            "numThread": setup.threads,
            "precision": "high" if setup.float32 else "normal",
        }
        runtime = nn.create_runtime_manager((settings,))
        module = nn.load_module_from_file(
            str(folder / "model.mnn"),
            record["inputs"],
            record["outputs"],
            runtime_manager=runtime,
            shape_mutable=False,  # Its manual's advice for fixed shapes.
        )
        return Loaded(
            version(),
            lambda feeds: bind(module, [narrowed(feeds[name]) for name in record["inputs"]]),
            lambda results: [array.copy() for array in results[1]],
        )

    return load


def import_ncnn() -> Loader:
    import ncnn

    def bind(net: Any, record: dict[str, Any], feeds: Feeds) -> Callable[[], Any]:
        axes = record["batch_axes"]
        inputs = [(f"in{index}", narrowed(feeds[name])) for index, name in enumerate(record["inputs"])]
        outputs = [f"out{index}" for index in range(len(record["outputs"]))]

        def run() -> Arrays:
            extractor = net.create_extractor()
            for blob, array in inputs:
                extractor.input(blob, ncnn.Mat(array, axes[blob]).clone())  # The clone aligns the channels.
            arrays = []
            for blob in outputs:
                status, matrix = extractor.extract(blob)
                if status or matrix.empty():
                    raise RuntimeError("fails, or runs out of memory")
                arrays.append(matrix.numpy(batch_index=axes[blob]))
            return arrays

        return run

    def load(setup: Setup) -> Loaded:
        folder = converted_folder(setup.model, NCNN)
        # Where pnnx mistakes a batch axis, tensors grow from layer to layer until the machine has no memory.
        most_bytes = (2 << 30) + 5 * (folder / "model.ncnn.bin").stat().st_size
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, resource.getrlimit(resource.RLIMIT_DATA)[1]))
        net = ncnn.Net()
        net.opt.num_threads = setup.threads
        if setup.float32:
            net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
            net.opt.use_bf16_packed = net.opt.use_bf16_storage = False
        if net.load_param(str(folder / "model.ncnn.param")) or net.load_model(str(folder / "model.ncnn.bin")):
            raise RuntimeError("cannot load what pnnx wrote")
        return Loaded(
            ncnn.__version__, partial(bind, net, json.loads((folder / "conversion.json").read_text()))
        )

    return load


def import_litert(reference: bool = False) -> Loader:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    def bind(interpreter: Any, feeds: Feeds) -> Callable[[], Any]:
        """`feeds` are in the order of the model's inputs."""
        indices = [each["index"] for each in interpreter.get_input_details()]
        inputs = list(zip(indices, feeds.values(), strict=True))
        outputs = [each["index"] for each in interpreter.get_output_details()]
        for index, array in inputs:
            interpreter.resize_tensor_input(index, array.shape)
        interpreter.allocate_tensors()

        def run() -> Arrays:
            for index, array in inputs:
                interpreter.set_tensor(index, array)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in outputs]

        return run

    def load(setup: Setup) -> Loaded:
        interpreter = Interpreter(
            str(setup.model),
            num_threads=setup.threads,
            # AUTO, the default, hands all that it can to XNNPACK.
            experimental_op_resolver_type=OpResolverType.BUILTIN_REF if reference else OpResolverType.AUTO,
        )
        return Loaded(metadata.version("ai-edge-litert"), partial(bind, interpreter))

    return load


ENGINES: dict[str, Callable[[], Loader]] = {
    TERCEL: import_tercel,
    ONNX_RUNTIME: import_onnx_runtime,
    OPENVINO: import_openvino,
    MNN: import_mnn,
    NCNN: import_ncnn,
    LITERT: import_litert,
    ONNX_ORACLE: partial(import_onnx_runtime, exact_sums=True),
    TFLITE_ORACLE: partial(import_litert, reference=True),
}
