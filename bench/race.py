"""Races Tercel against ONNX Runtime and OpenVINO, from Python, in float32.

Prints the results as Markdown, and ends with the targets that they meet and miss. Tercel comes from the build
in TERCEL_BUILD_DIR (by default build/release).
"""

import argparse
import json
import math
import os
import platform
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

import measure
import models
from chart import speedup_chart
from engines import TERCEL, Feeds
from measure import Workload
from paths import ROOT
from results import Report, Result
from tables import markdown

PARTS = ("gemm", "latency", "shapes", "batch", "load")


def from_file(model: Path) -> Workload:
    with np.load(models.inputs_path(model)) as archive:
        return Workload(model.stem, model, dict(archive))


def trained_workloads(seconds: float) -> Iterator[tuple[Workload, list[Feeds]]]:
    """Each with calls of distinct lengths, in no order, that take roughly `seconds`."""
    sys.path.insert(0, str(ROOT / "tests"))
    from support.real_models import PIPER_TOLERANCE, minilm, piper, sentences, utterance

    def lengths(shortest: int, longest: int, per_second: int) -> list[int]:
        spread = np.linspace(shortest, longest, max(2, math.ceil(seconds * per_second))).round()
        return [int(length) for length in np.random.default_rng(0).permutation(np.unique(spread))]

    yield (
        Workload("all-MiniLM-L6-v2, 8 to 256 tokens", minilm(), sentences(7)),
        [sentences(length) for length in lengths(8, 256, per_second=30)],
    )
    yield (
        Workload("Piper, 10 to 60 sounds", piper(), utterance(3), PIPER_TOLERANCE),
        [utterance(length) for length in lengths(10, 60, per_second=6)],
    )


def noted(part: str, result: Result) -> Result:
    ratio = f"{speedup:.2f}" if (speedup := result.speedup()) else "failed"
    print(f"{part:<8}{result.model:<36}threads {result.threads}  ratio {ratio}", file=sys.stderr)
    return result


def run_parts(arguments: argparse.Namespace) -> Report:
    report = Report(processor_name())
    parts, seconds, rounds = arguments.parts, arguments.seconds, arguments.rounds
    if "gemm" in parts:
        report.gemm = measure.large_gemm(4 * seconds)
        report.flops = {model.stem: measure.flops(model) for model in arguments.models}
    for threads in arguments.threads:
        for model in arguments.models if "latency" in parts else ():
            report.latency.append(
                noted("latency", measure.latency(from_file(model), threads, seconds, rounds))
            )
        for workload, calls in trained_workloads(seconds) if "shapes" in parts else ():
            report.shapes.append(noted("shapes", measure.changing_shapes(workload, calls, threads, rounds)))
        for model in arguments.batched:
            report.batch.append(noted("batch", measure.latency(from_file(model), threads, seconds, rounds)))
    for model in arguments.models if "load" in parts else ():
        time, memory = measure.startup(from_file(model), arguments.threads[0], arguments.starts)
        report.load.append(noted("load", time))
        report.memory.append(noted("memory", memory))
    return report


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def find_model(text: str) -> Path:
    path = Path(text) if text.endswith(".onnx") else models.model_path(models.model_name(text))
    for needed in (path, models.inputs_path(path)):
        if not needed.exists():
            raise argparse.ArgumentTypeError(
                f"{needed} is missing; bench/models.py exports the standard models"
            )
    return path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        help="a benchmark's name, or FILE.onnx with its inputs in FILE.npz (default: all benchmarks)",
    )
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=PARTS,
        help="load includes memory; gemm adds shares of the peak (default: all, or named models' latency)",
    )
    parser.add_argument(
        "--threads", type=int, nargs="+", default=[1, 2], help="default: 1 2; load uses the first"
    )
    parser.add_argument("--seconds", type=float, default=1.5, help="for each engine and model (default: 1.5)")
    parser.add_argument("--rounds", type=int, default=9, help="the fewest turns for that time (default: 9)")
    parser.add_argument("--starts", type=int, default=3, help="fresh processes for each load (default: 3)")
    parser.add_argument(
        "--output", type=Path, metavar="FOLDER", help="write results.md, results.json and speedup.svg here"
    )
    arguments = parser.parse_args()
    if min(*arguments.threads, arguments.seconds, arguments.rounds, arguments.starts) <= 0:
        parser.error("--threads, --seconds, --rounds and --starts must be positive")
    arguments.parts = arguments.parts or (["latency"] if arguments.models else PARTS)
    try:
        arguments.models = [find_model(text) for text in arguments.models or models.NAMES]
        arguments.batched = [find_model(name) for name in models.BATCHED if "batch" in arguments.parts]
    except argparse.ArgumentTypeError as error:
        parser.error(str(error))
    return arguments


def write_files(report: Report, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.md").write_text(markdown(report))
    (folder / "results.json").write_text(json.dumps(asdict(report), indent=2) + "\n")
    if report.latency:
        (folder / "speedup.svg").write_text(speedup_chart(report.latency), encoding="utf-8")


def main() -> int:
    arguments = parse_arguments()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # In the workers, NumPy's own pool would spin too.
    report = run_parts(arguments)
    print(markdown(report), end="")
    if arguments.output:
        write_files(report, arguments.output)
    return int(any(TERCEL in result.failure for result in report.all_results()))


if __name__ == "__main__":
    sys.exit(main())
