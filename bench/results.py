"""What a race finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean

from engines import TERCEL


@dataclass
class Result:
    model: str
    threads: int
    values: dict[str, float] = field(default_factory=dict)
    """Each engine's seconds or bytes."""
    error: dict[str, float] = field(default_factory=dict)
    """The largest difference from ONNX Runtime, over the largest output."""
    failure: dict[str, str] = field(default_factory=dict)
    version: dict[str, str] = field(default_factory=dict)

    def speedup(self, peer: str | None = None) -> float | None:
        """The value of `peer`, or else of the best one, over Tercel's. None if Tercel failed."""
        if TERCEL not in self.values:
            return None
        best = min(value for engine, value in self.values.items() if engine != TERCEL)
        return (self.values[peer] if peer else best) / self.values[TERCEL]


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


def mean_speedup(results: Sequence[Result]) -> float | None:
    """None if any model failed: a mean over the rest would flatter."""
    speedups = [speedup for result in results if (speedup := result.speedup())]
    return geometric_mean(speedups) if len(speedups) == len(results) else None


def threads_text(threads: int) -> str:
    return f"{threads} thread{'s' * (threads != 1)}"
