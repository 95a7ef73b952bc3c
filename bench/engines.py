"""The engines in the race. Each is imported only in the process that runs it."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

from paths import PYTHON_DIR

Arrays: TypeAlias = list[NDArray[Any]]
Feeds: TypeAlias = Mapping[str, NDArray[Any]]

TERCEL = "Tercel"
ONNX_RUNTIME = "ONNX Runtime"
OPENVINO = "OpenVINO"


@dataclass(frozen=True)
class Loaded:
    version: str
    bind: Callable[[Feeds], Callable[[], Any]]
    """Gives one inference from NumPy arrays to NumPy arrays, which is what is timed."""
    arrays_of: Callable[[Any], Arrays] = list


Loader: TypeAlias = Callable[[Path, int], Loaded]
"""Takes a model and a number of threads."""


def import_tercel() -> Loader:
    sys.path.insert(0, str(PYTHON_DIR))
    import tercel

    targets = tercel._core.simd_targets()  # type: ignore[attr-defined]  # A test hook.
    version = f"{tercel.__version__} ({targets[0]})"

    def load(model: Path, threads: int) -> Loaded:
        session = tercel.Session(model, threads=threads)
        return Loaded(version, lambda feeds: partial(session.run, None, feeds))

    return load


def import_onnx_runtime() -> Loader:
    import onnxruntime

    onnxruntime.disable_telemetry_events()

    def load(model: Path, threads: int) -> Loaded:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        session = onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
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

    def load(model: Path, threads: int) -> Loaded:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "NUM_STREAMS": "1",
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",
            # Latency mode would otherwise use fewer threads than asked where two of them share a core.
            "ENABLE_HYPER_THREADING": True,
        }
        compiled = core.compile_model(str(model), "CPU", settings)
        return Loaded(openvino.__version__, partial(bind, compiled), lambda results: list(results.to_tuple()))

    return load


ENGINES: dict[str, Callable[[], Loader]] = {
    TERCEL: import_tercel,
    ONNX_RUNTIME: import_onnx_runtime,
    OPENVINO: import_openvino,
}
