"""The project's targets for speed and memory. Each is judged only if all of its models were measured."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from engines import ONNX_RUNTIME
from models import NAMES
from results import Report, Result, by_threads, mean_speedup, threads_text

MEAN_AND_LEAST_SPEEDUP = {1: (2.0, 1.1), 2: (1.8, 1.0)}
TINY = ("mlp", "gesture_conv1d")
LARGEST = ("mobilenet_v2", "efficientnet_b0", "resnet18", "resnet50", "minilm_l6")


@dataclass(frozen=True)
class Verdict:
    measure: str
    target: float
    ratio: float | None
    models: Sequence[str] = ()
    """Those that miss the target."""

    @property
    def met(self) -> bool:
        return self.ratio is not None and self.ratio >= self.target


def among(results: Sequence[Result], names: Collection[str]) -> list[Result]:
    """Nothing, unless all of them are there."""
    chosen = [result for result in results if result.model in names]
    return chosen if {result.model for result in chosen} == set(names) else []


def worst(
    measure: str, target: float, results: Sequence[Result], peer: str | None = None
) -> Iterator[Verdict]:
    if results:
        ratios = [(result.speedup(peer) or 0, result.model) for result in results]
        missing = dict.fromkeys(model for ratio, model in ratios if ratio < target)
        yield Verdict(measure, target, min(ratios)[0] or None, list(missing))


def verdicts(report: Report) -> Iterator[Verdict]:
    for threads, results in by_threads(report.latency).items():
        label = f"Latency at {threads_text(threads)}"
        if threads in MEAN_AND_LEAST_SPEEDUP and (standard := among(results, NAMES)):
            mean, least = MEAN_AND_LEAST_SPEEDUP[threads]
            yield Verdict(f"{label}, geometric mean", mean, mean_speedup(standard))
            yield from worst(f"{label}, worst model", least, standard)
    yield from worst(f"Latency of {' and '.join(TINY)}, worst", 4, among(report.latency, TINY))
    yield from worst("Changing shapes against ONNX Runtime, worst", 1, report.shapes)
    yield from worst("Batch 8, worst", 1, report.batch)
    yield from worst("Load against ONNX Runtime, worst", 2, among(report.load, NAMES), ONNX_RUNTIME)
    yield from worst(
        "Memory of the five largest against ONNX Runtime, worst",
        1,
        among(report.memory, LARGEST),
        ONNX_RUNTIME,
    )
    if report.gemm:
        yield Verdict("Large GEMM over the FMA peak", 0.9, report.gemm.share)
