"""What the engines are given to run."""

import json
import math
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engines import LITERT, ONNX_PEERS, ONNX_RUNTIME, OPENVINO, Feeds
from models import FLOAT16, FLOAT32, INT8, MODELS, TFLITE, TRAINED, model_path, sample_of
from paths import COMMAND, MLPERF_TINY, PYTHON_DIR, SAMPLES_DIR, TESTS_DIR
from trained import TRAINED_MODELS

# Of the largest output. In an int8 network, a value that rounds the other way moves every later layer.
TOLERANCES = {FLOAT32: 1e-4, FLOAT16: 2e-2, INT8: 1e-1}
TFLITE_SAMPLES = (*MLPERF_TINY, "mobilenet_v1_uint8_metadata", "face_detection_float16")


@dataclass(frozen=True)
class Workload:
    name: str
    model: Path
    sample: Feeds
    """The input on which the engines must agree."""
    precision: str
    tolerance: float
    twin: "Workload | None" = None

    def peers(self, chosen: Sequence[str]) -> list[str]:
        """Those of `chosen` that read the model's format. Applications run trained models unconverted."""
        able = {TFLITE: (LITERT,), TRAINED: (ONNX_RUNTIME, OPENVINO)}.get(self.precision, ONNX_PEERS)
        return [peer for peer in chosen if peer in able]


def precision_of(model: Path) -> str:
    import onnx

    graph = onnx.load(model, load_external_data=False).graph
    if any(word in node.op_type for node in graph.node for word in ("Quantize", "QLinear", "Integer")):
        return INT8
    return (
        FLOAT16 if any(each.data_type == onnx.TensorProto.FLOAT16 for each in graph.initializer) else FLOAT32
    )


def from_tflite(model: Path) -> Workload:
    """The inputs are the first rows of `input_0`, `input_1` and so on."""
    arrays = sample_of(model)
    inputs = json.loads(subprocess.check_output([COMMAND, "inspect", model, "--json"]))["inputs"]
    sample = {each["name"]: arrays[f"input_{index}"][:1] for index, each in enumerate(inputs)}
    is_float = all(array.dtype.kind == "f" for array in sample.values())
    return Workload(model.stem, model, sample, TFLITE, TOLERANCES[FLOAT32 if is_float else INT8])


def tflite_samples() -> list[Path]:
    paths = (SAMPLES_DIR / "tflite" / f"{name}.tflite" for name in TFLITE_SAMPLES)
    return [path for path in paths if path.exists()]


def from_file(model: Path) -> Workload:
    if model.suffix == ".tflite":
        return from_tflite(model)
    precision = precision_of(model)
    return Workload(model.stem, model, sample_of(model), precision, TOLERANCES[precision])


def standard(name: str) -> Workload:
    model, path = MODELS[name], model_path(name)
    twin = standard(model.twin) if model.twin else None
    tolerance = TRAINED_MODELS[name].tolerance if name in TRAINED_MODELS else TOLERANCES[model.precision]
    return Workload(name, path, sample_of(path), model.precision, tolerance, twin)


def with_changing_shapes(seconds: float) -> Iterator[tuple[Workload, list[Feeds]]]:
    """Each with calls of distinct lengths, in no order, that take roughly `seconds`."""
    sys.path[:0] = [str(TESTS_DIR), str(PYTHON_DIR)]
    from support.real_models import PIPER_TOLERANCE, minilm, piper, sentences, utterance

    def lengths(shortest: int, longest: int, per_second: int) -> list[int]:
        spread = np.linspace(shortest, longest, max(2, math.ceil(seconds * per_second))).round()
        return [int(length) for length in np.random.default_rng(0).permutation(np.unique(spread))]

    yield (
        Workload("all-MiniLM-L6-v2, 8 to 256 tokens", minilm(), sentences(7), FLOAT32, TOLERANCES[FLOAT32]),
        [sentences(length) for length in lengths(8, 256, per_second=30)],
    )
    yield (
        Workload("Piper, 10 to 60 sounds", piper(), utterance(3), FLOAT32, PIPER_TOLERANCE),
        [utterance(length) for length in lengths(10, 60, per_second=6)],
    )
