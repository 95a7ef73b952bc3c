"""Judges the engines' answers against ONNX Runtime's with exact sums, or LiteRT's reference kernels'."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engines import LITERT, ONNX_ORACLE, ONNX_RUNTIME, TERCEL, TFLITE_ORACLE, Arrays, Feeds, Setup
from models import INT8, TFLITE
from worker import EngineError, Worker
from workloads import Workload

# MNN approximates GELU. To drop a peer for so little would flatter Tercel.
LEAST_TOLERANCE_FOR_PEERS = 1e-3
LEAST_INT8_TOLERANCE = 0.02  # A few steps of an 8-bit output.


def relative_error(outputs: Arrays, expected: Arrays) -> float:
    """The largest difference in any output, over that output's largest value. NaN stays NaN."""
    if [array.shape for array in outputs] != [array.shape for array in expected]:
        return math.inf
    errors = [
        np.abs(output - wanted.astype(np.float64)).max(initial=0) / (np.abs(wanted).max(initial=0) or 1)
        for output, wanted in zip(outputs, expected, strict=True)
    ]
    return float(np.max(errors))


@dataclass(frozen=True)
class Expected:
    outputs: Arrays
    precision: str
    tolerance: float

    def error(self, engine: str, outputs: Arrays) -> float:
        """A peer may narrow or widen the types, as MNN does int64."""
        if engine == TERCEL and [array.dtype for array in outputs] != [array.dtype for array in self.outputs]:
            return math.inf
        return relative_error(outputs, self.outputs)

    def accepts(self, engine: str, error: float) -> bool:
        if engine == TERCEL:
            return error <= self.tolerance
        if engine == ONNX_RUNTIME and self.precision == INT8:
            return math.isfinite(error)  # It is timed as people run it, even where its sums saturate.
        return error <= max(self.tolerance, LEAST_TOLERANCE_FOR_PEERS)


class Oracle:
    def __init__(self) -> None:
        self._workers: dict[str, Worker] = {}
        self._known: dict[Path, Expected] = {}

    def _run(self, engine: str, model: Path, feeds: Feeds) -> Arrays:
        if engine not in self._workers:
            self._workers[engine] = Worker(engine)
        return self._workers[engine].start(Setup(model, 1, float32=True), feeds).outputs

    def _tolerance(self, workload: Workload, outputs: Arrays) -> float:
        """An untrained network's output depends so little on its input that int8's tolerance could pass
        the answer to another input. So it is at most half of what mirroring the input changes."""
        if workload.precision == TFLITE:  # A float model may quantise inside, which XNNPACK's distance shows.
            xnnpack = self._run(LITERT, workload.model, workload.sample)
            return max(workload.tolerance, 2 * relative_error(xnnpack, outputs))
        if workload.precision == INT8:
            name, array = max(workload.sample.items(), key=lambda each: each[1].size)
            if array.dtype.kind == "f" and array.ndim:
                with suppress(EngineError):  # A user's model may not take such an input.
                    mirrored = {**workload.sample, name: array[..., ::-1]}
                    other = self._run(ONNX_ORACLE, workload.model, mirrored)
                    return min(
                        workload.tolerance, max(LEAST_INT8_TOLERANCE, relative_error(other, outputs) / 2)
                    )
        return workload.tolerance

    def expected(self, workload: Workload) -> Expected:
        if workload.model not in self._known:
            oracle = TFLITE_ORACLE if workload.precision == TFLITE else ONNX_ORACLE
            try:
                outputs = self._run(oracle, workload.model, workload.sample)
            except EngineError as error:
                raise SystemExit(f"{workload.model}: the oracle, {oracle}, fails: {error}") from error
            self._known[workload.model] = Expected(
                outputs, workload.precision, self._tolerance(workload, outputs)
            )
        return self._known[workload.model]

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()
