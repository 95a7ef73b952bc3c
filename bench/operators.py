"""Times each operator by itself, beside the faster of ONNX Runtime and OpenVINO, and prints Markdown.

Tercel comes from the build in TERCEL_BUILD_DIR (by default build/release).
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

import measure
from engines import ONNX_RUNTIME, OPENVINO, TERCEL
from models import FLOAT32
from operator_cases import FAMILIES
from operator_cases.case import Case, Drawn
from oracle import Oracle
from paths import PYTHON_DIR, TESTS_DIR
from results import Result
from tables import ratio_text, table, time_text
from workloads import Workload

sys.path.insert(0, str(TESTS_DIR))
sys.path.insert(0, str(PYTHON_DIR))
import tercel
from support.rewriting import make_model

# A run is in proportion if its weights, results and working memory fit so many times its file and tensors.
MEMORY_FACTOR = 4
MEMORY_ALLOWANCE = 4 << 20
SHORTEST_TURN = 0.01  # Seconds.
ROUNDS = 5


@dataclass(frozen=True)
class Outcome:
    family: str
    result: Result
    fits_memory: bool

    @property
    def ratio(self) -> float:
        """0 if Tercel failed."""
        return self.result.speedup() or 0


def write_workload(case: Case, path: Path) -> Workload:
    generator = np.random.default_rng(0)
    feeds: dict[str, NDArray[Any]] = {}
    constants: dict[str, Any] = {}
    for name, each in case.tensors.items():
        if not isinstance(each, Drawn):
            constants[name] = each
        else:
            (constants if each.is_constant else feeds)[name] = each.draw(generator)
    opsets = {"": case.opset, "ai.onnx.ml": 3, "com.microsoft": 1}
    used = {domain: version for domain, version in opsets.items() if domain in case.nodes}
    model = make_model(case.nodes, feeds, constants, case.outputs, opset=used)
    path.write_bytes(model.SerializeToString())
    return Workload(case.name, path, feeds, FLOAT32, case.tolerance)


def stored_bytes(model: Path) -> int:
    """The file, with each integer of an attribute as the int64 that it is. A forest has little else."""
    attributes = (each for node in onnx.load(model).graph.node for each in node.attribute)
    return model.stat().st_size + sum(8 * len(each.ints) for each in attributes)


def fits_memory(workload: Workload, oracle: Oracle) -> bool:
    arrays = [*workload.sample.values(), *oracle.expected(workload).outputs]
    size = stored_bytes(workload.model) + sum(array.nbytes for array in arrays)
    try:
        session = tercel.Session(workload.model, 1, memory_budget=MEMORY_FACTOR * size + MEMORY_ALLOWANCE)
        session.run(None, workload.sample)
    except tercel.Error:
        return False
    return True


def sweep(cases: Sequence[tuple[str, Case]], arguments: argparse.Namespace) -> Iterator[Outcome]:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Oracle()) as oracle,
        closing(measure.Field(oracle, arguments.threads, SHORTEST_TURN)) as field,
    ):
        for number, (family, case) in enumerate(cases):
            workload = write_workload(case, Path(folder, f"{number}.onnx"))
            result = field.latency(workload, [ONNX_RUNTIME, OPENVINO], arguments.seconds, ROUNDS)
            outcome = Outcome(family, result, fits_memory(workload, oracle))
            print(*row(outcome), sep="  ", file=sys.stderr)
            yield outcome


def row(outcome: Outcome) -> list[str]:
    result = outcome.result
    times = [
        time_text(result.values[engine]) if engine in result.values else "fails"
        for engine in (TERCEL, ONNX_RUNTIME, OPENVINO)
    ]
    remark = result.failure.get(TERCEL, "" if outcome.fits_memory else "takes too much memory")
    return [f"`{result.model}`", *times, ratio_text(outcome.ratio), remark]


def summary(family: str, outcomes: Sequence[Outcome]) -> list[str]:
    ratios = [outcome.ratio for outcome in outcomes]
    return [
        family,
        str(len(ratios)),
        ratio_text(geometric_mean(ratios) if all(ratios) else None),
        ratio_text(min(ratios)),
        str(sum(ratio < 1 for ratio in ratios)),
        str(sum(not outcome.fits_memory for outcome in outcomes)),
    ]


def markdown(outcomes: Sequence[Outcome]) -> str:
    families = dict.fromkeys(outcome.family for outcome in outcomes)
    rows = [summary(family, [each for each in outcomes if each.family == family]) for family in families]
    return "\n".join(
        [
            table(
                "Each case, the slowest first",
                ["Case", TERCEL, ONNX_RUNTIME, OPENVINO, "Ratio", "Remark"],
                map(row, sorted(outcomes, key=lambda outcome: outcome.ratio)),
            ),
            table(
                "The faster peer's time over Tercel's",
                ["Family", "Cases", "Geometric mean", "Lowest", "Under 1", "Out of proportion in memory"],
                [*rows, summary("All", outcomes)],
            ),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for families or cases")
    parser.add_argument("--threads", type=int, default=1, help="default: 1")
    parser.add_argument("--seconds", type=float, default=0.05, help="for each engine and case")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    cases = [
        (family, case)
        for family, make in FAMILIES.items()
        for case in make()
        if re.search(arguments.pattern, f"{family} {case.name}")
    ]
    if not cases:
        parser.error(f"nothing matches; the families are {', '.join(FAMILIES)}")
    outcomes = list(sweep(cases, arguments))
    print(markdown(outcomes), end="")
    return int(not all(outcome.ratio and outcome.fits_memory for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
