import dataclasses
import enum
import os
import threading
from typing import NoReturn

from tercel._core import Session
from tercel._errors import InvalidArgumentError, UnsupportedError

_SECONDS_BETWEEN_CANCELS = 0.05
_RELEASED_OPSETS_ONLY = "session.allow_released_opsets_only"


class MissingFeatureError(UnsupportedError, AttributeError):
    """Also an AttributeError, so that `hasattr` can probe for a feature."""


def refuse(owner: str, name: str) -> NoReturn:
    raise MissingFeatureError(f"tercel.ort has no stand-in for {owner}.{name}")


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


# Tercel follows these settings only at their defaults.
_FIXED_SETTINGS = (
    "enable_cpu_mem_arena",
    "enable_mem_pattern",
    "enable_mem_reuse",
    "enable_profiling",
    "execution_mode",
    "execution_order",
    "optimized_model_filepath",
    "use_per_session_threads",
)


@dataclasses.dataclass(slots=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL

    # Tercel meets these whatever they are: it runs one step at a time, logs nothing, and is deterministic.
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    use_deterministic_compute: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    optimized_model_filepath: str = ""
    use_per_session_threads: bool = True

    _entries: dict[str, str] = dataclasses.field(default_factory=dict, init=False, repr=False)
    _overrides: list[str] = dataclasses.field(default_factory=list, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        if key not in self._entries:
            raise InvalidArgumentError(f"the session options have no entry '{key}'")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        self._overrides.append(f"add_free_dimension_override_by_name({name!r}, {size})")

    def __getattr__(self, name: str) -> NoReturn:
        refuse("SessionOptions", name)


def settings_not_followed(options: SessionOptions) -> list[str]:
    usual = SessionOptions()
    changed = [
        f"SessionOptions.{name}" for name in _FIXED_SETTINGS if getattr(options, name) != getattr(usual, name)
    ]
    entries = [f"the config entry '{key}'" for key in options._entries if key != _RELEASED_OPSETS_ONLY]
    return changed + entries + options._overrides


def allows_newer_opset(options: SessionOptions) -> bool:
    """ONNX Runtime has two switches for this, and either is enough."""
    entry = options._entries.get(_RELEASED_OPSETS_ONLY, "1")
    return entry != "1" or os.environ.get("ALLOW_RELEASED_ONNX_OPSET_ONLY") == "0"


class RunOptions:
    """Setting `terminate` ends the runs that have these options, and those that get them later."""

    __slots__ = ("_running", "_terminate", "log_severity_level", "log_verbosity_level", "logid")

    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self._terminate = False
        self._running: list[Session] = []

    @property
    def terminate(self) -> bool:
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._terminate = value
        self._cancel_runs()

    def _cancel_runs(self) -> None:
        """Repeats until they have ended, since a run that is still converting its inputs misses a cancel."""
        sessions = self._running.copy() if self._terminate else []
        for session in sessions:
            session.cancel()
        if sessions:
            again = threading.Timer(_SECONDS_BETWEEN_CANCELS, self._cancel_runs)
            again.daemon = True
            again.start()

    def __getattr__(self, name: str) -> NoReturn:
        refuse("RunOptions", name)
