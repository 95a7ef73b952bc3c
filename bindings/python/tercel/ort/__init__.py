"""Stands in for the common use of ONNX Runtime: `import tercel.ort as ort`.

A setting that Tercel does not follow gives a warning with its name. One that would change the answers, and
any part of ONNX Runtime that is not here, raises an error with its name.
"""

import typing as _typing

from tercel._core import ValueSpec as NodeArg
from tercel._core import __version__
from tercel.ort._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from tercel.ort._options import refuse as _refuse
from tercel.ort._session import InferenceSession, ModelMetadata, get_available_providers

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "__version__",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]

get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Tercel logs nothing, at any severity."""


def __getattr__(name: str) -> _typing.NoReturn:
    _refuse("onnxruntime", name)
