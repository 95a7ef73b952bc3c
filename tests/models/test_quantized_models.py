"""Quantised models with trained weights agree with ONNX Runtime as closely as its own two paths agree."""

import numpy as np
import onnxruntime
import pytest
from onnxruntime import quantization

import tercel
from support import real_models
from support.real_models import images, sentences

pytestmark = pytest.mark.models


def oracle_for(path, level):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


def check_agreement(path, oracle_path, calls):
    """One rounding that goes the other way spreads through a network. Whether one does in a given call
    is chance, so this compares the worst calls."""
    levels = onnxruntime.GraphOptimizationLevel
    optimised = oracle_for(oracle_path, levels.ORT_ENABLE_ALL)
    expected = [optimised.run(None, feeds)[0] for feeds in calls]

    def worst_distance(engine):
        results = (engine.run(None, feeds)[0] for feeds in calls)
        return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(results, expected, strict=True))

    ours = worst_distance(tercel.Session(path, threads=2))
    theirs = worst_distance(oracle_for(oracle_path, levels.ORT_DISABLE_ALL))
    print(f"{path.name}: {ours:.2e} from ONNX Runtime, whose two paths are {theirs:.2e} apart")
    assert ours <= 1.25 * theirs


def quantized_resnet18(folder, form, activations):
    class Rows(quantization.CalibrationDataReader):
        def __init__(self):
            self.rows = iter([{"image": image[None]} for image in calibration])

        def get_next(self):
            return next(self.rows, None)

    calibration = (
        np.random.default_rng(0).uniform(-2, 2, [4, 3, 14, 14]).astype(np.float32).repeat(16, 2).repeat(16, 3)
    )
    path = folder / f"resnet18_{form}_{activations}.onnx"
    quantization.quantize_static(
        real_models.resnet18(),
        path,
        Rows(),
        quantization.QuantFormat[form],
        per_channel=True,
        activation_type=quantization.QuantType[activations],
    )
    return path


@pytest.mark.parametrize("activations", ["QUInt8", "QInt8"])
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_resnet18(form, activations, tmp_path):
    """The four files stand for the same numbers. ONNX Runtime runs the signed ones partly in floats."""
    path = quantized_resnet18(tmp_path, form, activations)
    check_agreement(path, quantized_resnet18(tmp_path, "QDQ", "QUInt8"), [images(4) for _ in range(3)])


def test_minilm():
    calls = [feeds for size in range(8, 130, 8) for feeds in (sentences(size), sentences(size, size // 2))]
    check_agreement(real_models.quantized_minilm(), real_models.quantized_minilm(), calls)
