"""Races Tercel against ONNX Runtime, OpenVINO, MNN and ncnn on ONNX models, and LiteRT on .tflite files.

All are called from Python, and the results are printed as Markdown. Tercel comes from the build in
TERCEL_BUILD_DIR (by default build/release).
"""

import argparse
import json
import os
import platform
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import measure
import models
import workloads
from chart import speedup_chart
from engines import ONNX_RUNTIME, OPENVINO, PEERS, TERCEL
from models import FLOAT32, PRECISIONS, TFLITE
from oracle import Oracle
from results import TWIN, Report, Result
from tables import markdown
from workloads import Workload

PARTS = ("gemm", "latency", "shapes", "batch", "load")
PEER_OPTIONS = {peer.lower().replace(" ", ""): peer for peer in PEERS}


def noted(part: str, result: Result) -> Result:
    ratio = f"{speedup:.2f} to {result.best_peer()}" if (speedup := result.speedup()) else "failed"
    print(f"{part:<8}{result.model:<36}threads {result.threads}  ratio {ratio}", file=sys.stderr)
    return result


def time_calls(field: measure.Field, arguments: argparse.Namespace, report: Report) -> None:
    parts, peers, seconds, rounds = arguments.parts, arguments.peers, arguments.seconds, arguments.rounds
    for workload in arguments.workloads if "latency" in parts else ():
        report.latency.append(noted("latency", field.latency(workload, peers, seconds, rounds)))
    for workload, calls in workloads.with_changing_shapes(seconds) if "shapes" in parts else ():
        report.shapes.append(noted("shapes", field.changing_shapes(workload, calls, rounds)))
    for workload in arguments.batched:
        report.batch.append(noted("batch", field.latency(workload, peers, seconds, rounds)))


def with_twins(chosen: Sequence[Workload]) -> list[Workload]:
    """With each QOperator form after its QDQ form."""
    both = (
        each
        for workload in chosen
        for each in (workload, workload.twin)
        if each and each.precision == workload.precision
    )
    return list({each.model: each for each in both}.values())


def time_loads(field: measure.Field, arguments: argparse.Namespace, report: Report) -> None:
    for workload in with_twins([each for each in arguments.workloads if each.precision != TFLITE]):
        # MNN and ncnn do part of this work when a model is converted.
        also_openvino = workload.precision == FLOAT32 and OPENVINO in arguments.peers
        peers = [ONNX_RUNTIME, OPENVINO] if also_openvino else [ONNX_RUNTIME]
        time, memory = field.startup(workload, peers, arguments.starts)
        report.load.append(noted("load", time))
        report.memory.append(noted("memory", memory))


def run_parts(arguments: argparse.Namespace) -> Report:
    report = Report(processor_name())
    if "gemm" in arguments.parts:
        report.gemm = measure.large_gemm(4 * arguments.seconds)
        report.flops = {
            each.name: measure.flops(each.model) for each in arguments.workloads if each.precision == FLOAT32
        }
    with closing(Oracle()) as oracle:
        for threads in arguments.threads:
            with closing(measure.Field(oracle, threads)) as field:
                time_calls(field, arguments, report)
        if "load" in arguments.parts:
            with closing(measure.Field(oracle, arguments.threads[0])) as field:
                time_loads(field, arguments, report)
    return report


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def find_workload(text: str) -> Workload:
    is_file = text.endswith((".onnx", ".tflite"))
    try:
        if is_file:
            return workloads.from_file(Path(text))
        return workloads.standard(models.model_name(text))
    except FileNotFoundError as error:
        advice = "a model needs its inputs in an .npz of its name" if is_file else "run bench/models.py"
        raise argparse.ArgumentTypeError(f"{error.filename} is missing; {advice}") from error


def choose_work(arguments: argparse.Namespace) -> None:
    parts = arguments.parts or (["latency"] if arguments.models else PARTS)
    if FLOAT32 not in arguments.precisions:
        parts = [part for part in parts if part in ("latency", "load")]
    names = arguments.models or [
        *(name for name in models.RACED if models.MODELS[name].precision in arguments.precisions),
        *map(str, workloads.tflite_samples()),
    ]
    arguments.parts = parts
    arguments.peers = [peer for option, peer in PEER_OPTIONS.items() if option in arguments.peers]
    arguments.workloads = [
        each for each in map(find_workload, names) if each.precision in arguments.precisions
    ]
    arguments.batched = [find_workload(name) for name in models.BATCHED if "batch" in parts]
    if not parts or not arguments.workloads:
        raise argparse.ArgumentTypeError("--precisions leaves nothing to measure")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        help="a benchmark's name, or FILE.onnx or FILE.tflite with its inputs in FILE.npz (default: all)",
    )
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=PARTS,
        help="load includes memory; gemm adds shares of the peak (default: all, or named models' latency)",
    )
    parser.add_argument(
        "--precisions",
        nargs="+",
        choices=PRECISIONS,
        default=PRECISIONS,
        help="gemm, shapes and batch are float32 alone (default: all)",
    )
    parser.add_argument(
        "--peers",
        nargs="+",
        choices=PEER_OPTIONS,
        default=PEER_OPTIONS,
        help="shapes and load always have ONNX Runtime (default: all)",
    )
    parser.add_argument(
        "--threads", type=int, nargs="+", default=[1, 2], help="default: 1 2; load uses the first"
    )
    parser.add_argument("--seconds", type=float, default=1, help="for each engine and model (default: 1)")
    parser.add_argument("--rounds", type=int, default=9, help="the fewest turns for that time (default: 9)")
    parser.add_argument("--starts", type=int, default=3, help="fresh processes for each load (default: 3)")
    parser.add_argument(
        "--output", type=Path, metavar="FOLDER", help="write results.md, results.json and speedup.svg here"
    )
    arguments = parser.parse_args()
    if min(*arguments.threads, arguments.seconds, arguments.rounds, arguments.starts) <= 0:
        parser.error("--threads, --seconds, --rounds and --starts must be positive")
    try:
        choose_work(arguments)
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
    return int(any({TERCEL, TWIN} & result.failure.keys() for result in report.all_results()))


if __name__ == "__main__":
    sys.exit(main())
