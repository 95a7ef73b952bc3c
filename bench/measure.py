"""The measurements. Engines take turns, so that a busy machine slows them alike."""

import json
import math
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from engines import ENGINES, ONNX_RUNTIME, TERCEL, Arrays, Feeds
from paths import BUILD_DIR, COMMAND
from results import GemmResult, Result
from worker import Start, Worker

SHORTEST_TURN = 0.04  # Seconds.
FEWEST_CALLS_PER_TURN = 8


@dataclass(frozen=True)
class Workload:
    name: str
    model: Path
    sample: Feeds
    """The input on which the engines must agree."""
    tolerance: float = 1e-4


def relative_error(outputs: Arrays, expected: Arrays) -> float:
    """The largest difference in any output, over that output's largest value. NaN stays NaN."""
    if [(array.shape, array.dtype) for array in outputs] != [
        (array.shape, array.dtype) for array in expected
    ]:
        return math.inf
    errors = [
        np.abs(output - wanted.astype(np.float64)).max(initial=0) / (np.abs(wanted).max(initial=0) or 1)
        for output, wanted in zip(outputs, expected, strict=True)
    ]
    return float(np.max(errors))


@contextmanager
def started(
    workload: Workload, engines: Iterable[str], result: Result
) -> Iterator[tuple[dict[str, Worker], dict[str, Start]]]:
    """Fresh processes of the engines that run the model and agree with ONNX Runtime, and how each started."""
    with ExitStack() as stack:
        workers = {engine: stack.enter_context(closing(Worker(engine))) for engine in engines}
        starts = {}
        for engine, worker in workers.items():
            try:
                starts[engine] = worker.start(workload.model, result.threads, workload.sample)
            except RuntimeError as error:  # A refusal or a crash. The other models should still race.
                if engine == ONNX_RUNTIME:
                    raise
                result.failure[engine] = str(error)
        for engine, start in starts.items():
            result.version[engine] = start.version
            difference = relative_error(start.outputs, starts[ONNX_RUNTIME].outputs)
            if difference <= workload.tolerance:
                result.error[engine] = difference
            else:
                result.failure[engine] = (
                    f"differs from ONNX Runtime by {difference:.1e} of the largest output"
                )
        yield {engine: worker for engine, worker in workers.items() if engine not in result.failure}, starts


def level_the_field(workers: dict[str, Worker], threads: int) -> None:
    """Single threads take their turns on one core, since each core of a shared machine has its own noise."""
    if threads == 1:
        for worker in workers.values():
            worker.move_to(min(os.sched_getaffinity(0)))


def in_turn(workers: dict[str, Worker], round_number: int) -> list[tuple[str, Worker]]:
    """Each round begins with another engine."""
    order, first = list(workers.items()), round_number % max(len(workers), 1)
    return order[first:] + order[:first]


def medians(samples: dict[str, list[float]], result: Result) -> Result:
    values = {engine: median(each) for engine, each in samples.items() if engine not in result.failure}
    return replace(result, values=values)


def latency(workload: Workload, threads: int, seconds: float, rounds: int) -> Result:
    """The median seconds of a warm call."""
    result = Result(workload.name, threads)
    samples: dict[str, list[float]] = defaultdict(list)
    with started(workload, ENGINES, result) as (workers, _):
        level_the_field(workers, threads)
        # A shared core changes speed within a second. Unless turns are shorter than that, one engine's median
        # may fall among its fast calls and another's among its slow ones.
        call = median(workers[ONNX_RUNTIME].take_turn(SHORTEST_TURN))
        rounds = max(rounds, round(seconds / max(SHORTEST_TURN, FEWEST_CALLS_PER_TURN * call)))
        for round_number in range(rounds):
            for engine, worker in in_turn(workers, round_number):
                samples[engine] += worker.take_turn(seconds / rounds)
    return medians(samples, result)


def changing_shapes(workload: Workload, calls: Sequence[Feeds], threads: int, rounds: int) -> Result:
    """The mean seconds of `calls`, none of which an engine sees twice."""
    result = Result(workload.name, threads)
    with started(workload, [TERCEL, ONNX_RUNTIME], result) as (workers, _):
        level_the_field(workers, threads)
        result.values = dict.fromkeys(workers, 0.0)
        for round_number in range(min(rounds, len(calls))):
            for engine, worker in in_turn(workers, round_number):
                result.values[engine] += worker.run_each(calls[round_number::rounds]) / len(calls)
    return result


def startup(workload: Workload, threads: int, repeats: int) -> tuple[Result, Result]:
    """The median seconds from a path to a first result, and the median peak of resident bytes."""
    result = Result(workload.name, threads)
    seconds: dict[str, list[float]] = defaultdict(list)
    peaks: dict[str, list[float]] = defaultdict(list)
    workload.model.read_bytes()  # So that the first engine too finds it in the page cache.
    for _ in range(repeats):
        with started(workload, ENGINES, result) as (workers, starts):
            for engine, worker in workers.items():
                seconds[engine].append(starts[engine].seconds)
                peaks[engine].append(worker.peak_bytes())
    return medians(seconds, result), medians(peaks, result)


def flops(model: Path) -> int | None:
    """As `tercel inspect` counts them, which is two for each multiply-add. None if it cannot."""
    command = [str(COMMAND), "inspect", str(model), "--json"]
    finished = subprocess.run(command, capture_output=True, check=False)
    return json.loads(finished.stdout)["flops"] if finished.returncode == 0 else None


def large_gemm(seconds: float) -> GemmResult:
    command = [str(BUILD_DIR / "bench/gemm_peak"), str(seconds)]
    measured = json.loads(subprocess.check_output(command))
    peaks, products = np.transpose(measured["turns"])
    return GemmResult(
        measured["size"], *(float(np.median(each)) for each in (peaks, products, products / peaks))
    )
