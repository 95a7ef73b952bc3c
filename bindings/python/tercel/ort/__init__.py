"""Stands in for ONNX Runtime: `import tercel.ort as ort`, or `install()` before a library's imports.

Any part of ONNX Runtime that is not here raises an error with its name.
"""

import typing as _typing

from tercel.ort import capi
from tercel.ort._binding import IOBinding, OrtValue
from tercel.ort._errors import refuse as _refuse
from tercel.ort._install import install
from tercel.ort._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from tercel.ort._session import InferenceSession, ModelMetadata, NodeArg, get_available_providers
from tercel.ort.capi.build_and_package_info import __version__

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "__version__",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "install",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]

get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return __version__


def set_default_logger_severity(severity: int) -> None:
    """Tercel logs nothing, at any level."""


set_default_logger_verbosity = set_default_logger_severity


def disable_telemetry_events() -> None:
    """Tercel sends nothing, either way."""


enable_telemetry_events = disable_telemetry_events


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Tercel needs none of those libraries."""


def __getattr__(name: str) -> _typing.NoReturn:
    _refuse("onnxruntime", name)
