"""Real captures, against what an independent reader found in them."""

import json
import re
from decimal import Decimal

import pytest

from support.command import tercel, tercel_json
from support.paths import SAMPLES_DIR

FOLDER = SAMPLES_DIR / "ascend"
DETAILED = [
    "kernel_details_2023_aicpu.csv",
    "kernel_details_level0.csv",
    "kernel_details_level1.csv",
    "kernel_details_quoted_tab.csv",
    "op_summary_2023_edited.csv",
    "ascend_pytorch_profiler_level0.db",
    "ascend_pytorch_profiler_level2.db",
    "msprof_0_edited.db",
]
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is missing")


def expected_of(name):
    return json.loads((FOLDER / f"{name}.expected.json").read_text())


def microseconds(text):
    """One sample has digits below a nanosecond, which are rounded row by row."""
    return pytest.approx(float(text), rel=0, abs=0.003 if re.search(r"\.\d{4}", text) else 1e-6)


def plain(text):
    return None if text in (None, "N/A") else re.sub(r'"|\bDT_|\bFORMAT_', "", text)


@pytest.mark.parametrize("name", DETAILED)
def test_counts_and_totals(name):
    report, expected = tercel_json("report", FOLDER / name), expected_of(name)
    assert report["tasks"] == expected["rows"]
    assert report["total_us"] == microseconds(expected["total_duration_us"])
    known = {state: expected["op_state"].get(state, 0) for state in ("static", "dynamic")}
    assert report["states"] == known | {"unknown": expected["rows"] - sum(known.values())}
    assert {core["name"] or "N/A": core["tasks"] for core in report["cores"]} == expected["task_type"]
    types = {kind["name"] or "N/A": kind for kind in report["types"]}
    for kind, total in expected["by_type"].items():
        assert types[kind]["tasks"] == total["count"]
        assert types[kind]["total_us"] == microseconds(total["total_us"])

    longest = max(report["operators"], key=lambda operator: operator["max_us"])
    for key in ("name", "type", "input_shapes", "input_types", "input_formats"):
        assert longest[key] == plain(expected["longest"][key])
    assert longest["blocks"] == (int(expected["longest"]["block_dim"]) or None)


@pytest.mark.parametrize("name", DETAILED)
def test_first_rows(name, tmp_path):
    tercel("report", FOLDER / name, "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    starts = {
        (e["name"], round(e["dur"] * 1000)): round(e["ts"] * 1000) for e in events[::-1] if e["ph"] == "X"
    }
    origins = set()
    for row in expected_of(name)["first_rows"]:
        start_ns = row.get("start_ns") or Decimal(row["start_us"]) * 1000
        origins.add(start_ns - starts[row["name"], round(Decimal(row["duration_us"]) * 1000)])
    assert len(origins) == 1


def test_op_statistic():
    name = "op_statistic_level1.csv"
    report, expected = tercel_json("report", FOLDER / name), expected_of(name)
    assert report["tasks"] == expected["rows"]
    assert sum(kind["tasks"] for kind in report["types"]) == expected["count_sum"]
    assert report["total_us"] == microseconds(expected["total_us"])


def test_op_statistic_agrees_with_the_details_of_its_capture():
    details, totals = FOLDER / "kernel_details_level1.csv", FOLDER / "op_statistic_level1.csv"
    comparison = tercel_json("report", details, "--against", totals)["comparison"]
    assert (comparison["changes"], comparison["unchanged"] > 0) == ([], True)
