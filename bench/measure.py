"""The measurements. Engines take turns, so that a busy machine slows them alike."""

import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

import conversions
from engines import ONNX_RUNTIME, TERCEL, Feeds, Setup
from models import FLOAT32, TRAINED
from oracle import Oracle
from paths import BUILD_DIR, COMMAND
from results import TWIN, GemmResult, Result
from worker import EngineError, Start, Worker
from workloads import Workload

SHORTEST_TURN = 0.04  # Seconds.
FEWEST_CALLS_PER_TURN = 8
LONGEST_REASON = 160


class Field:
    """The engines' processes for one number of threads, which go on from model to model."""

    def __init__(self, oracle: Oracle, threads: int, shortest_turn: float = SHORTEST_TURN) -> None:
        self._oracle, self._threads, self._shortest_turn = oracle, threads, shortest_turn
        self._workers: dict[str, Worker] = {}

    @contextmanager
    def _noting_failure(self, entrant: str, result: Result) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            result.failure[entrant] = " ".join(str(error).split())[:LONGEST_REASON]
            if worker := self._workers.pop(entrant, None):  # The next model gets a sound process.
                worker.close()

    def _enter(self, entrant: str, workload: Workload, result: Result) -> Start | None:
        """Loads the model and checks the answer. None if the entrant is out."""
        engine = TERCEL if entrant == TWIN else entrant
        expected = self._oracle.expected(workload)
        if reason := conversions.prepare(engine, workload.model, workload.sample):
            result.failure[entrant] = reason
            return None
        if entrant not in self._workers:
            self._workers[entrant] = Worker(engine)
        with self._noting_failure(entrant, result):
            setup = Setup(workload.model, self._threads, workload.precision in (FLOAT32, TRAINED))
            start = self._workers[entrant].start(setup, workload.sample)
            result.version[engine] = start.version
            result.error[entrant] = error = expected.error(engine, start.outputs)
            if expected.accepts(engine, error):
                return start
            result.failure[entrant] = f"is wrong by {error:.2g} of the largest output"
        return None

    def _line_up(self, workload: Workload, peers: Sequence[str], twin: Workload | None) -> Result:
        result = Result(workload.name, workload.precision, self._threads)
        entries = [
            (TERCEL, workload),
            *([(TWIN, twin)] if twin else []),
            *((peer, workload) for peer in workload.peers(peers)),
        ]
        for entrant, entry in entries:
            if self._enter(entrant, entry, result) and self._threads == 1:
                # Each core of a shared machine has its own noise.
                self._workers[entrant].move_to(min(os.sched_getaffinity(0)))
        return result

    def _turns(
        self, result: Result, rounds: int, turn: Callable[[Worker, int], list[float]]
    ) -> dict[str, list[float]]:
        """The samples of each entrant that stays in to the end. Each round begins with another."""
        samples: dict[str, list[float]] = {each: [] for each in result.error if each not in result.failure}
        for round_number in range(rounds):
            order, first = list(samples), round_number % max(len(samples), 1)
            for entrant in order[first:] + order[:first]:
                with self._noting_failure(entrant, result):
                    samples[entrant] += turn(self._workers[entrant], round_number)
                if entrant in result.failure:
                    del samples[entrant]
        return samples

    def latency(self, workload: Workload, peers: Sequence[str], seconds: float, rounds: int) -> Result:
        """The median seconds of a warm call."""
        result = self._line_up(workload, peers, workload.twin)
        # A shared core changes speed within a second. Unless turns are shorter than that, one engine's median
        # may fall among its fast calls and another's among its slow ones.
        if trial := self._turns(result, 1, lambda worker, _: worker.take_turn(self._shortest_turn)):
            call = median(map(median, trial.values()))
            rounds = max(rounds, round(seconds / max(self._shortest_turn, FEWEST_CALLS_PER_TURN * call)))
        return medians(
            self._turns(result, rounds, lambda worker, _: worker.take_turn(seconds / rounds)), result
        )

    def changing_shapes(self, workload: Workload, calls: Sequence[Feeds], rounds: int) -> Result:
        """The mean seconds of `calls`, none of which an engine sees twice."""
        result = self._line_up(workload, [ONNX_RUNTIME], None)
        rounds = min(rounds, len(calls))
        samples = self._turns(result, rounds, lambda worker, first: [worker.run_each(calls[first::rounds])])
        return replace(result, values={engine: sum(each) / len(calls) for engine, each in samples.items()})

    def startup(self, workload: Workload, peers: Sequence[str], repeats: int) -> tuple[Result, Result]:
        """The median seconds from a path to a first result, and the median peak of resident bytes."""
        result = Result(workload.name, workload.precision, self._threads)
        seconds: dict[str, list[float]] = defaultdict(list)
        peaks: dict[str, list[float]] = defaultdict(list)
        workload.model.read_bytes()  # So that the first engine too finds it in the page cache.
        for engine in [TERCEL, *peers] * repeats:
            self.close()  # Each start is in a fresh process.
            if engine not in result.failure and (start := self._enter(engine, workload, result)):
                seconds[engine].append(start.seconds)
                with self._noting_failure(engine, result):
                    peaks[engine].append(self._workers[engine].peak_bytes())
        return medians(seconds, result), medians(peaks, result)

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()


def medians(samples: dict[str, list[float]], result: Result) -> Result:
    values = {engine: median(each) for engine, each in samples.items() if engine not in result.failure}
    return replace(result, values=values)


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
