"""An engine in a process of its own, so that no two share a heap or a thread pool."""

import ctypes
import gc
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from engines import ENGINES, Arrays, Feeds, Loaded, Loader, Setup

SHORTEST_SAMPLE = 200e-6  # Seconds. Quicker calls are timed in groups, so that the clock's cost is lost.
WARM_UP_SHARE = 0.2  # Of each turn: the caches hold another engine's data, and the pool is asleep.
LONGEST_WAIT = 300  # Seconds that a request may overrun before the engine counts as hung.
RUNS_BEFORE_PEAK = 3  # ONNX Runtime lays its memory out anew for the second.
PR_SET_PDEATHSIG = 1

Answer = TypeVar("Answer")

_loaded: Loaded
_run: Callable[[], Any]


class EngineError(Exception):
    """A refusal, a crash or a hang."""


@dataclass(frozen=True)
class Start:
    version: str
    outputs: Arrays
    seconds: float
    """From the model's path to its first result. The engine's import is left out."""


@cache
def _loader(engine: str) -> Loader:
    return ENGINES[engine]()


def _start(engine: str, setup: Setup, feeds: Feeds) -> Start:
    global _loaded, _run
    for name in ("_run", "_loaded"):  # The last model's threads and memory go first.
        globals().pop(name, None)
    feeds = {name: array.copy() for name, array in feeds.items()}  # Unpickled arrays may lie anywhere.
    load = _loader(engine)
    begin = time.perf_counter()
    _loaded = load(setup)
    _run = _loaded.bind(feeds)
    outputs = _run()
    seconds = time.perf_counter() - begin
    return Start(_loaded.version, _loaded.arrays_of(outputs), seconds)


def _move_to(cpu: int) -> None:
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {cpu})


def _peak_bytes() -> int:
    """getrusage will not do, because its figure starts at the parent's."""
    for _ in range(RUNS_BEFORE_PEAK):
        _run()
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def _run_each(calls: Sequence[Feeds]) -> float:
    runs = [_loaded.bind(feeds) for feeds in calls]
    _run()  # Wakes the pool.
    begin = time.perf_counter()
    for run in runs:
        run()
    return time.perf_counter() - begin


def _sample(seconds: float, calls: int) -> list[float]:
    """Seconds per call, for each group of `calls` that starts within `seconds`, and at least one."""
    run, group = _run, range(calls)
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or not samples:
        for _ in group:
            run()
        samples.append((time.perf_counter() - start) / calls)
    return samples


def _take_turn(seconds: float) -> list[float]:
    gc.disable()
    quickest = min(_sample(seconds * WARM_UP_SHARE, 1))
    samples = _sample(seconds * (1 - WARM_UP_SHARE), max(1, round(SHORTEST_SAMPLE / quickest)))
    gc.enable()
    return samples


def _serve(connection: Connection) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # A stopped process would outlive its parent.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # MNN prints there, where the results go.
    while True:
        function, arguments = connection.recv()
        try:
            connection.send(function(*arguments))
        except Exception as error:
            # The parent imports no engine, so it could not unpickle the engine's own class.
            connection.send(EngineError(str(error).strip() or repr(error)))


class Worker:
    """Its process is stopped between requests, or a spinning pool would take a core from the next engine."""

    def __init__(self, engine: str) -> None:
        self._engine = engine
        context = multiprocessing.get_context("spawn")
        self._connection, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(other_end,))
        self._process.start()
        other_end.close()

    def _signal(self, number: signal.Signals) -> None:
        if self._process.pid and self._process.is_alive():
            os.kill(self._process.pid, number)

    def _call(self, function: Callable[..., Answer], *arguments: object, seconds: float = 0) -> Answer:
        self._signal(signal.SIGCONT)
        try:
            self._connection.send((function, arguments))
            if not self._connection.poll(seconds + LONGEST_WAIT):
                raise EngineError("hangs")
            answer: Answer | EngineError = self._connection.recv()
        except (EOFError, ConnectionError) as error:
            self._process.join()
            status = self._process.exitcode or 0
            raise EngineError(
                f"crashes ({signal.Signals(-status).name if status < 0 else status})"
            ) from error
        self._signal(signal.SIGSTOP)
        if isinstance(answer, EngineError):
            raise answer
        return answer

    def start(self, setup: Setup, feeds: Feeds) -> Start:
        """Loads a model in place of the last, and runs it on `feeds`, as `take_turn` and `peak_bytes` do."""
        return self._call(_start, self._engine, setup, feeds)

    def move_to(self, cpu: int) -> None:
        """Confines all of the engine's threads to one logical processor."""
        self._call(_move_to, cpu)

    def peak_bytes(self) -> int:
        """The most resident memory that the whole process has had, after a few more runs."""
        return self._call(_peak_bytes)

    def run_each(self, calls: Sequence[Feeds]) -> float:
        """Returns the seconds that all of them took."""
        return self._call(_run_each, calls)

    def take_turn(self, seconds: float) -> list[float]:
        """Returns samples of the seconds per call."""
        return self._call(_take_turn, seconds, seconds=seconds)

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()
