"""A report as Markdown, for docs/performance.md."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from engines import ONNX_RUNTIME, PEERS, TERCEL
from models import FLOAT16, FLOAT32, INT8, TRAINED
from results import (
    TWIN,
    Report,
    Result,
    by_precision,
    by_threads,
    mean_speedup,
    over_a_millisecond,
    threads_text,
)

# For each precision: the heading of a ratio of two of Tercel's times, and whose they are.
TWIN_RATIOS = {INT8: ("QOperator over QDQ", TWIN, TERCEL), FLOAT16: ("float16 over float32", TERCEL, TWIN)}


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


def engines_in(results: Sequence[Result]) -> list[str]:
    """Tercel, and the peers that finished any of the models."""
    return [TERCEL, *(peer for peer in PEERS if any(peer in each.values for each in results))]


def engine_cells(result: Result, engines: Iterable[str], text: Callable[[float], str]) -> list[str]:
    return [
        text(result.values[engine])
        if engine in result.values
        else "failed"
        if result.entered(engine)
        else "-"
        for engine in engines
    ]


def group_text(result: Result) -> str:
    return "of trained models" if result.precision == TRAINED else f"in {result.precision}"


def share_of_peak(result: Result, report: Report) -> str:
    flops = report.flops.get(result.model)
    if not report.gemm or not flops or TERCEL not in result.values:
        return "-"
    return f"{flops / result.values[TERCEL] / (report.gemm.peak * result.threads):.0%}"


def last_columns(results: Sequence[Result], report: Report) -> dict[str, list[str]]:
    if results[0].precision == FLOAT32:
        return {"Share of peak": [share_of_peak(each, report) for each in results]}
    if results[0].precision not in TWIN_RATIOS:
        return {}
    heading, *entrants = TWIN_RATIOS[results[0].precision]
    return {heading: [ratio_text(each.ratio(*entrants)) if each.entered(TWIN) else "-" for each in results]}


def latency_table(results: Sequence[Result], report: Report) -> str:
    engines = engines_in(results)
    last = last_columns(results, report)
    rows = [
        [each.model, *engine_cells(each, engines, time_text), ratio_text(each.speedup()), *cells]
        for each, *cells in zip(results, *last.values(), strict=True)
    ]
    for label, chosen in (("Geometric mean", results), ("Over 1 ms alone", over_a_millisecond(results))):
        if chosen:
            mean = f"**{ratio_text(mean_speedup(chosen))}**"
            rows.append([f"**{label}**", *[""] * len(engines), mean, *[""] * len(last)])
    title = f"Latency {group_text(results[0])} at {threads_text(results[0].threads)}"
    return table(title, ["Model", *engines, "Ratio", *last], rows)


def error_table(results: Sequence[Result]) -> str:
    engines = [engine for engine in (TERCEL, *PEERS) if any(engine in each.error for each in results)]
    errors: dict[str, dict[str, float]] = {}
    for each in results:
        worst = errors.setdefault(each.model, {})
        worst |= {engine: max(error, worst.get(engine, 0)) for engine, error in each.error.items()}
    rows = [
        [model, *(f"{worst[engine]:.2%}" if engine in worst else "-" for engine in engines)]
        for model, worst in errors.items()
    ]
    return table("Largest error, over the oracle's largest output", ["Model", *engines], rows)


def threads_table(title: str, results: Sequence[Result]) -> str:
    engines = engines_in(results)
    rows = [
        [each.model, str(each.threads), *engine_cells(each, engines, time_text), ratio_text(each.speedup())]
        for each in results
    ]
    return table(title, ["Model", "Threads", *engines, "Ratio"], rows)


def startup_table(times: Sequence[Result], peaks: Sequence[Result]) -> str:
    engines = engines_in(times)

    def cells(result: Result, text: Callable[[float], str]) -> list[str]:
        return [*engine_cells(result, engines, text), ratio_text(result.ratio(ONNX_RUNTIME, TERCEL))]

    rows = [
        [time.model, *cells(time, time_text), *cells(peak, bytes_text)]
        for time, peak in zip(times, peaks, strict=True)
    ]
    first, *others = *engines, f"{ONNX_RUNTIME} over {TERCEL}"
    title = f"Load to first result and peak memory {group_text(times[0])} at {threads_text(times[0].threads)}"
    return table(title, ["Model", f"Load: {first}", *others, f"Memory: {first}", *others], rows)


def failures(report: Report) -> list[str]:
    models: dict[tuple[str, str], dict[str, None]] = {}
    for each in report.all_results():
        for engine_and_reason in each.failure.items():
            models.setdefault(engine_and_reason, {})[each.model] = None
    return [
        f"- {engine} on {', '.join(names)}: {reason}" for (engine, reason), names in sorted(models.items())
    ]


def sections(report: Report) -> Iterator[str]:
    versions = {engine: version for each in report.all_results() for engine, version in each.version.items()}
    yield "; ".join([report.processor, *(f"{engine} {version}" for engine, version in versions.items())])
    for of_precision in by_precision(report.latency).values():
        for results in by_threads(of_precision).values():
            yield latency_table(results, report)
    if narrow := [each for each in report.latency if each.precision != FLOAT32]:
        yield error_table(narrow)
    if report.shapes:
        yield threads_table("A new shape on every call", report.shapes)
    if report.batch:
        yield threads_table("Batch 8", report.batch)
    for precision, times in by_precision(report.load).items():
        yield startup_table(times, by_precision(report.memory)[precision])
    if gemm := report.gemm:
        rates = [f"{rate / 1e9:.1f} GFLOP/s" for rate in (gemm.gemm, gemm.peak)]
        row = [" x ".join([str(gemm.size)] * 3), *rates, f"{gemm.share:.0%}"]
        yield table("Large GEMM at 1 thread", ["Size", TERCEL, "FMA peak", "Share"], [row])
    if lines := failures(report):
        yield "### Failures\n\n" + "\n".join(lines)


def markdown(report: Report) -> str:
    return "\n\n".join(sections(report)) + "\n"
