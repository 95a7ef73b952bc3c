"""An engine in a process of its own, so that no two share a heap or a thread pool."""

import gc
import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engines import ENGINES, Arrays, Feeds, Loaded

SHORTEST_SAMPLE = 200e-6  # Seconds. Quicker calls are timed in groups, so that the clock's cost is lost.
WARM_UP_SHARE = 0.2  # Of each turn: the caches hold another engine's data, and the pool is asleep.
QUIET_INTERVAL = 0.02
LONGEST_PAUSE = 2.0
RUNS_BEFORE_PEAK = 3  # ONNX Runtime lays its memory out anew for the second.

_loaded: Loaded
_run: Callable[[], Any]


@dataclass(frozen=True)
class Start:
    version: str
    outputs: Arrays
    seconds: float
    """From the model's path to its first result. The engine's import is left out."""


def _start(engine: str, model: Path, threads: int, feeds: Feeds) -> Start:
    global _loaded, _run
    feeds = {name: array.copy() for name, array in feeds.items()}  # Unpickled arrays may lie anywhere.
    try:
        load = ENGINES[engine]()
        begin = time.perf_counter()
        _loaded = load(model, threads)
        _run = _loaded.bind(feeds)
        outputs = _run()
        seconds = time.perf_counter() - begin
    except Exception as error:
        # The parent imports no engine, so it could not unpickle the engine's own class.
        raise RuntimeError(str(error)) from error
    _wait_until_idle()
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
    seconds = time.perf_counter() - begin
    _wait_until_idle()
    return seconds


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
    _wait_until_idle()
    return samples


def _wait_until_idle() -> None:
    """A pool may spin for half a second after its last task, and would take a core from the next engine."""
    deadline = time.perf_counter() + LONGEST_PAUSE
    while time.perf_counter() < deadline:
        used = time.process_time()
        time.sleep(QUIET_INTERVAL)
        if time.process_time() - used < QUIET_INTERVAL / 20:
            return


class Worker:
    def __init__(self, engine: str) -> None:
        self._engine = engine
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def start(self, model: Path, threads: int, feeds: Feeds) -> Start:
        """Loads the model, and runs it once on `feeds`, which `take_turn` and `peak_bytes` use too."""
        return self._process.submit(_start, self._engine, model, threads, feeds).result()

    def move_to(self, cpu: int) -> None:
        """Confines all of the engine's threads to one logical processor."""
        self._process.submit(_move_to, cpu).result()

    def peak_bytes(self) -> int:
        """The most resident memory that the whole process has had, after a few more runs."""
        return self._process.submit(_peak_bytes).result()

    def run_each(self, calls: Sequence[Feeds]) -> float:
        """Returns the seconds that all of them took."""
        return self._process.submit(_run_each, calls).result()

    def take_turn(self, seconds: float) -> list[float]:
        """Returns samples of the seconds per call, once the engine's threads have gone to sleep."""
        return self._process.submit(_take_turn, seconds).result()

    def close(self) -> None:
        self._process.shutdown()
