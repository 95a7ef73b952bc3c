import dataclasses
import enum
import os
import threading
from typing import NoReturn

from tercel._core import Session
from tercel.ort._errors import InvalidArgument, refuse

_SECONDS_BETWEEN_CANCELS = 0.05
_RELEASED_OPSETS_ONLY = "session.allow_released_opsets_only"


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


class MissingEntryError(InvalidArgument, RuntimeError):
    """ONNX Runtime raises a RuntimeError."""


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise MissingEntryError(f"the options have no config entry '{key}'")
    return entries[key]


@dataclasses.dataclass(slots=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0

    # None of these can change a result.
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    use_deterministic_compute: bool = False
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    use_per_session_threads: bool = True

    # These ask for files that are not written.
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""

    _entries: dict[str, str] = dataclasses.field(default_factory=dict, init=False, repr=False)
    # Pickles from before these had an effect hold texts in place of pairs.
    _overrides: list[tuple[str, int] | str] = dataclasses.field(default_factory=list, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        self._overrides.append((name, size))

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int, /) -> None:
        """Tercel plans for each shape that it meets, so it needs no such promise."""

    def __getattr__(self, name: str) -> NoReturn:
        refuse("SessionOptions", name)


def settings_not_followed(options: SessionOptions) -> list[str]:
    return [name for name in ("enable_profiling", "optimized_model_filepath") if getattr(options, name)]


def allows_newer_opset(options: SessionOptions) -> bool:
    """ONNX Runtime has two switches for this, and either is enough."""
    entry = options._entries.get(_RELEASED_OPSETS_ONLY, "1")
    return entry != "1" or os.environ.get("ALLOW_RELEASED_ONNX_OPSET_ONLY") == "0"


class RunOptions:
    """Setting `terminate` ends the runs that have these options, and those that get them later."""

    __slots__ = (
        "_entries",
        "_running",
        "_terminate",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "only_execute_path_to_fetches",
    )

    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}
        self._terminate = False
        self._running: list[Session] = []

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str, /) -> str:
        return _entry(self._entries, key)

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
