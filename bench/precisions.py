"""Makes int8 and float16 models from float32 ones, with ONNX Runtime's tools."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from engines import quiet_onnx_runtime

CALIBRATION_INPUTS = 16


class NormalInputs:
    """A calibration reader. The networks' one input has a standard normal distribution."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._inputs = iter(
            np.random.default_rng(0).standard_normal((CALIBRATION_INPUTS, *shape), np.float32)
        )

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(({"x": array} for array in self._inputs), None)


def quantise(source: Path, target: Path, form: str, input_shape: tuple[int, ...]) -> None:
    """`form` is QDQ or QOperator. On x86, ONNX Runtime is several times slower with int8 activations."""
    quiet_onnx_runtime()
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    logging.getLogger().setLevel(logging.ERROR)  # It advises folding BatchNorm, which the export has done.
    quantize_static(
        onnx.load(source),  # Given a path, it writes a temporary file beside it.
        target,
        NormalInputs(input_shape),
        quant_format=QuantFormat[form],
        per_channel=True,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
    )


def to_float16(source: Path, target: Path) -> None:
    """Inputs and outputs stay float32, as in most published float16 models."""
    quiet_onnx_runtime()
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(convert_float_to_float16(onnx.load(source), keep_io_types=True))
    model.topological_sort()  # The new Casts are at the end.
    onnx.save(model.model, target)
