"""What a race finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean

from engines import PEERS, TERCEL

TWIN = "Tercel on the twin"
"""The same network in another form: QOperator beside QDQ, and float32 beside float16."""
MILLISECOND = 1e-3


@dataclass
class Result:
    model: str
    precision: str
    threads: int
    values: dict[str, float] = field(default_factory=dict)
    """Each engine's seconds or bytes."""
    error: dict[str, float] = field(default_factory=dict)
    """The largest difference from the oracle, over the largest output."""
    failure: dict[str, str] = field(default_factory=dict)
    version: dict[str, str] = field(default_factory=dict)

    def best_peer(self) -> str | None:
        return min((peer for peer in PEERS if peer in self.values), key=self.values.__getitem__, default=None)

    def ratio(self, above: str | None, below: str) -> float | None:
        """None unless both finished."""
        return (
            self.values[above] / self.values[below] if above in self.values and below in self.values else None
        )

    def speedup(self) -> float | None:
        return self.ratio(self.best_peer(), TERCEL)

    def entered(self, engine: str) -> bool:
        return engine in self.values or engine in self.failure


@dataclass
class GemmResult:
    """Medians on one thread, in floating-point operations a second."""

    size: int
    peak: float
    gemm: float
    share: float
    """Each turn of the GEMM is compared with the turn of the peak before it."""


@dataclass
class Report:
    processor: str
    latency: list[Result] = field(default_factory=list)
    shapes: list[Result] = field(default_factory=list)
    batch: list[Result] = field(default_factory=list)
    load: list[Result] = field(default_factory=list)
    memory: list[Result] = field(default_factory=list)
    gemm: GemmResult | None = None
    flops: dict[str, int | None] = field(default_factory=dict)

    def all_results(self) -> list[Result]:
        return self.latency + self.shapes + self.batch + self.load + self.memory


def by_threads(results: Sequence[Result]) -> dict[int, list[Result]]:
    groups: dict[int, list[Result]] = {}
    for result in results:
        groups.setdefault(result.threads, []).append(result)
    return groups


def by_precision(results: Sequence[Result]) -> dict[str, list[Result]]:
    precisions = dict.fromkeys(result.precision for result in results)
    return {precision: [each for each in results if each.precision == precision] for precision in precisions}


def over_a_millisecond(results: Sequence[Result]) -> list[Result]:
    """Where Python's call is no real part of the time. A model that Tercel fails stays, to void the mean."""
    return [result for result in results if result.values.get(TERCEL, math.inf) > MILLISECOND]


def mean_speedup(results: Sequence[Result]) -> float | None:
    """None if any model failed: a mean over the rest would flatter."""
    speedups = [speedup for result in results if (speedup := result.speedup())]
    return geometric_mean(speedups) if results and len(speedups) == len(results) else None


def threads_text(threads: int) -> str:
    return f"{threads} thread{'s' * (threads != 1)}"
