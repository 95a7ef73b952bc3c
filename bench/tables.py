"""A report as Markdown, for docs/performance.md."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from engines import ENGINES, ONNX_RUNTIME, TERCEL
from results import Report, Result, by_threads, mean_speedup, threads_text
from targets import verdicts


def time_text(seconds: float) -> str:
    value, unit = (seconds * 1e6, "us") if seconds < 1e-3 else (seconds * 1e3, "ms")
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def bytes_text(count: float) -> str:
    return f"{count / 1e6:.0f} MB"


def ratio_text(ratio: float | None) -> str:
    return "failed" if ratio is None else f"{ratio:.2f}"


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---"] + ["---:"] * (len(columns) - 1), *rows]
    return f"### {title}\n\n" + "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def engine_cells(result: Result, engines: Iterable[str], text: Callable[[float], str]) -> list[str]:
    return [text(result.values[engine]) if engine in result.values else "failed" for engine in engines]


def share_of_peak(result: Result, report: Report) -> str:
    flops = report.flops.get(result.model)
    if not report.gemm or not flops or TERCEL not in result.values:
        return "-"
    return f"{flops / result.values[TERCEL] / (report.gemm.peak * result.threads):.0%}"


def latency_table(threads: int, results: Sequence[Result], report: Report) -> str:
    rows = [
        [
            each.model,
            *engine_cells(each, ENGINES, time_text),
            ratio_text(each.speedup()),
            share_of_peak(each, report),
        ]
        for each in results
    ]
    rows.append(["**Geometric mean**", *[""] * len(ENGINES), f"**{ratio_text(mean_speedup(results))}**", ""])
    return table(f"Latency at {threads_text(threads)}", ["Model", *ENGINES, "Ratio", "Share of peak"], rows)


def threads_table(title: str, results: Sequence[Result], engines: Sequence[str]) -> str:
    rows = [
        [each.model, str(each.threads), *engine_cells(each, engines, time_text), ratio_text(each.speedup())]
        for each in results
    ]
    return table(title, ["Model", "Threads", *engines, "Ratio"], rows)


def startup_table(title: str, results: Sequence[Result], text: Callable[[float], str]) -> str:
    rows = [
        [each.model, *engine_cells(each, ENGINES, text), ratio_text(each.speedup(ONNX_RUNTIME))]
        for each in results
    ]
    columns = ["Model", *ENGINES, f"{ONNX_RUNTIME} over {TERCEL}"]
    return table(f"{title} at {threads_text(results[0].threads)}", columns, rows)


def sections(report: Report) -> Iterator[str]:
    versions = {engine: version for each in report.all_results() for engine, version in each.version.items()}
    yield "; ".join([report.processor, *(f"{engine} {version}" for engine, version in versions.items())])
    for threads, results in by_threads(report.latency).items():
        yield latency_table(threads, results, report)
    if report.shapes:
        yield threads_table("A new shape on every call", report.shapes, [TERCEL, ONNX_RUNTIME])
    if report.batch:
        yield threads_table("Batch 8", report.batch, list(ENGINES))
    if report.load:
        yield startup_table("Load to first result", report.load, time_text)
        yield startup_table("Peak resident memory", report.memory, bytes_text)
    if gemm := report.gemm:
        rates = [f"{rate / 1e9:.1f} GFLOP/s" for rate in (gemm.gemm, gemm.peak)]
        row = [" x ".join([str(gemm.size)] * 3), *rates, f"{gemm.share:.0%}"]
        yield table("Large GEMM at 1 thread", ["Size", TERCEL, "FMA peak", "Share"], [row])
    failures = dict.fromkeys(
        f"- {engine} on {each.model}: {reason}"
        for each in report.all_results()
        for engine, reason in each.failure.items()
    )
    if failures:
        yield "### Failures\n\n" + "\n".join(failures)
    if judged := list(verdicts(report)):
        rows = []
        for each in judged:
            missed = f"**missed**{': ' if each.models else ''}{'; '.join(each.models)}"
            rows.append(
                [each.measure, f"{each.target:.1f}", ratio_text(each.ratio), "met" if each.met else missed]
            )
        title = f"Targets: {sum(each.met for each in judged)} of {len(judged)} met"
        yield table(title, ["Ratio", "At least", "Measured", "Verdict"], rows)


def markdown(report: Report) -> str:
    return "\n\n".join(sections(report)) + "\n"
