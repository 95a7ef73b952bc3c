"""Times `tercel report` on a large capture, its page in Chromium, and msprof-analyze on a sample."""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from paths import COMMAND, ROOT, SAMPLES_DIR
from peak_memory import run_measured

REPORT = [str(COMMAND), "report"]
SAMPLE = SAMPLES_DIR / "ascend/ascend_pytorch_profiler_level2.db"
PEER = "msprof-analyze==26.2.0"
PEER_ENVIRONMENT = ROOT / "build" / "msprof-analyze"
REPEATS = 3

OPERATORS = 5000
CORES = {
    "AI_CORE": ["MatMulV2", "BatchMatMulV2", "Conv2D"],
    "AI_VECTOR_CORE": ["Add", "Mul", "Cast", "TransData", "Transpose", "LayerNormV3", "Gelu", "ReduceSum"],
    "MIX_AIC": ["FlashAttentionScore"],
    "AI_CPU": ["IndexPut"],
}
# What a capture at level 1 has for the cube cores and for the vector cores.
UNITS = {"aic": ["mac", "scalar", "mte1", "mte2", "fixpipe"], "aiv": ["vec", "scalar", "mte2", "mte3"]}
TASK_COLUMNS = (
    "Step Id,Model ID,Task ID,Stream ID,Name,Type,OP State,Accelerator Core,Start Time(us),Duration(us),"
    "Wait Time(us),Block Dim,Mix Block Dim,HF32 Eligible,Input Shapes,Input Data Types,Input Formats,"
    "Output Shapes,Output Data Types,Output Formats,Context ID"
)


def counter_columns() -> list[str]:
    columns = []
    for core, units in UNITS.items():
        columns += ["aicore_time(us)" if core == "aic" else "aiv_time(us)", f"{core}_total_cycles"]
        columns += [f"{core}_{unit}_{kind}" for unit in units for kind in ("time(us)", "ratio")]
        columns += [f"{core}_icache_miss_rate"]
    return [*columns, "cube_utilization(%)"]


def write_capture(path: Path, rows: int) -> int:
    """Training steps on four streams, with a sequence length that varies. Returns the summed nanoseconds."""
    chance = random.Random(0)
    kinds = [(core, kind) for core, names in CORES.items() for kind in names]
    operators = [
        (*chance.choice(kinds), chance.choice([8, 20, 24, 48]), chance.lognormvariate(10, 1))
        for _ in range(OPERATORS)
    ]
    columns = counter_columns()
    counters = [",".join(f"{chance.random() * 10:.3f}" for _ in columns) for _ in range(1009)]
    free_at = [1_736_408_883_704_643_212] * 4
    total = 0
    with path.open("w") as file:
        print(TASK_COLUMNS, *columns, sep=",", file=file)
        for row in range(rows):
            step, number = divmod(row, OPERATORS)
            core, kind, blocks, usual = operators[number]
            stream, dynamic = number % 4, number % 3 == 0
            shape = f"8,{128 + 8 * (step % 50) if dynamic else 512},{256 * (1 + number % 16)}"
            name = f"model/layers.{number // 50}/aclnn{kind}_{number}"
            wait, duration = int(chance.expovariate(1 / 20_000)), int(usual * chance.uniform(0.9, 1.1))
            start = free_at[stream] + wait
            free_at[stream] = start + duration
            total += duration
            file.write(
                f"{step},4294967295,{row % 65536},{stream + 2},{name},"
                f"{kind},{'dynamic' if dynamic else 'static'},{core},{start // 1000}.{start % 1000:03}\t,"
                f"{duration / 1000:.3f},{wait / 1000:.3f},{blocks},0,NO,"
                f'"""{shape};{shape}""",FLOAT16;FLOAT16,ND;ND,'
                f'"""{shape}""",FLOAT16,ND,N/A,{counters[row % len(counters)]}\n'
            )
    return total


def run_repeatedly(command: list[str], folder: Path) -> tuple[float, float, str]:
    """The median seconds, the greatest peak of resident memory in MB, and what the command printed."""
    outputs, seconds, peaks = zip(*(run_measured(command, folder) for _ in range(REPEATS)), strict=True)
    return statistics.median(seconds), max(peaks), outputs[-1]


def seconds_to_open(page: Path) -> float:
    """From a new tab to the drawn page, in a browser that is already running."""
    sys.path.insert(0, str(ROOT / "tests"))
    from support.browser import chromium, opened

    with chromium() as browser:
        start = time.perf_counter()
        with opened(browser, page):
            return time.perf_counter() - start


def print_figure(what: str, figure: str, target: str, met: bool) -> None:
    print(f"| {what} | {figure} | {target} | {'met' if met else 'MISSED'} |", flush=True)


def measure_large_capture(folder: Path, rows: int) -> None:
    capture, page = folder / "kernel_details.csv", folder / "report.html"
    total_ns = write_capture(capture, rows)
    size = f"{rows:,} rows, {capture.stat().st_size / 1e6:.0f} MB"
    for options in (["--json"], ["--html", str(page)]):
        seconds, peak, output = run_repeatedly([*REPORT, str(capture), *options], folder)
        if options == ["--json"]:
            report = json.loads(output)
            if (report["tasks"], round(report["total_us"] * 1000)) != (rows, total_ns):
                sys.exit(f"wrote {rows} tasks of {total_ns} ns, but got {output[:300]}")
        print_figure(
            f"{size}, `{options[0]}`",
            f"{seconds:.2f} s, {peak:.0f} MB",
            "5 s, 500 MB",
            seconds < 5 and peak < 500,
        )
    seconds = seconds_to_open(page)
    print_figure(
        f"Its page, {page.stat().st_size / 1e6:.1f} MB, in Chromium", f"{seconds:.2f} s", "3 s", seconds < 3
    )


def install_peer() -> Path:
    """In an environment of its own, since it pins its own NumPy and pandas."""
    if not (PEER_ENVIRONMENT / "bin/pip").exists():
        subprocess.run([sys.executable, "-m", "venv", PEER_ENVIRONMENT], check=True)
    subprocess.run(
        [PEER_ENVIRONMENT / "bin/pip", "install", "--quiet", "--disable-pip-version-check", PEER], check=True
    )
    return PEER_ENVIRONMENT / "bin/msprof-analyze"


def wrap_as_capture(sample: Path, folder: Path) -> Path:
    """The peer reads only folders laid out as PyTorch's profiler leaves them."""
    capture = folder / "rank0_1_20250109_ascend_pt"
    (capture / "ASCEND_PROFILER_OUTPUT").mkdir(parents=True)
    (capture / "PROF_000001_20250109074803000_A/mindstudio_profiler_output").mkdir(parents=True)
    shutil.copyfile(sample, capture / "ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler_0.db")
    settings = {"_export_type": ["db"], "_profiler_level": "Level2"}
    (capture / "profiler_info_0.json").write_text(
        json.dumps({"config": {"experimental_config": settings}, "rank_id": 0})
    )
    return capture


def race_peer(sample: Path, folder: Path) -> None:
    """Both write a page. The peer runs only its rules on computation, the nearest to our findings."""
    capture = str(wrap_as_capture(sample, folder))
    ours, _, output = run_repeatedly([*REPORT, capture, "--json", "--html", "sample.html"], folder)
    advisor = [str(install_peer()), "advisor", "computation", "-d", capture, "-o", "advice", "-l", "en"]
    theirs, _, advice = run_repeatedly(advisor, folder)
    # It exits with 0 even when it has found no data, so look for an operator of the capture in its advice.
    computing = [
        kind["name"] for kind in json.loads(output)["types"] if not kind["name"].lower().startswith("hcom")
    ]
    if not any(name in advice for name in computing[:3]) or not list(folder.glob("advice/*.html")):
        sys.exit(f"{PEER} names none of {computing[:3]}, so it did not analyse {sample}:\n{advice}")
    figure = f"{ours * 1000:.0f} ms against {theirs:.1f} s: {theirs / ours:.0f} times"
    print_figure(f"{sample.name}, against {PEER}", figure, "20 times", theirs >= 20 * ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="the tasks in the large capture")
    parser.add_argument(
        "--sample", type=Path, default=SAMPLE, help="an ascend_pytorch_profiler*.db for the race"
    )
    arguments = parser.parse_args()
    print("| Report | Measured | Target | |\n| --- | ---: | ---: | --- |")
    with tempfile.TemporaryDirectory() as folder:
        measure_large_capture(Path(folder), arguments.rows)
        if arguments.sample.exists():
            race_peer(arguments.sample, Path(folder))
        else:
            print(f"Skipped the race: there is no {arguments.sample}. Name a capture with --sample.")


if __name__ == "__main__":
    main()
