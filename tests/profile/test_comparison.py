import contextlib
import sqlite3
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from support import dbg
from support.ascend import write_kernel_details, write_unified_database
from support.command import save_model, tercel, tercel_json
from support.reports import report_on, write_run


def timed(times, **more):
    return [{"name": name, "duration_us": time} | more for name, time in times.items()]


def compared(before, after, without=()):
    return report_on(after, "--against", write_kernel_details("before.csv", before, without), without=without)


def changes_in(report):
    return [(c["kind"], c["name"], c["before_us"], c["after_us"]) for c in report["comparison"]["changes"]]


def test_changes_beyond_the_noise():
    report = compared(
        timed({"slower": 100, "faster": 100, "went": 30, "within_a_tenth": 100, "tiny": 1}),
        timed({"slower": 111, "faster": 50, "new": 20, "within_a_tenth": 110, "tiny": 2}),
    )
    assert changes_in(report) == [
        ("faster", "faster", 100, 50),
        ("went", "went", 30, None),
        ("appeared", "new", None, 20),
        ("slower", "slower", 100, 111),
    ]
    assert (report["comparison"]["unchanged"], report["comparison"]["total_us"]) == (2, 331)


@pytest.mark.parametrize("without", [(), ("step",)])
def test_different_numbers_of_iterations(without):
    before = [row for step in range(4) for row in timed({"a": 10, "b": 20, "c": 30}, step=step)]
    after = [row for step in range(2) for row in timed({"a": 10, "b": 20, "c": 45}, step=step)]
    report = compared(before, after, without)
    assert changes_in(report) == [("slower", "c", 60, 90)]
    assert "multiplied by 0.5" in report["warnings"][0]


def test_more_calls_in_an_iteration_are_slower():
    once = timed({"a": 10, "b": 10, "c": 10})
    assert [change[0] for change in changes_in(compared(once, once * 2))] == ["slower"] * 3


def test_counters_in_names_are_ignored():
    before = {"trans_TransData_5": 10, "trans_TransData_6": 10, "hcom_allReduce__586_0_1": 50}
    after = {"trans_TransData_57": 40, "hcom_allReduce__868_0_1": 50}
    before |= {"PartitionedCall_fc1_MatMulV2_3": 9, "conv_1": 5}
    after |= {"PartitionedCall_fc1_MatMulV2_41": 9, "conv_2": 4}
    assert changes_in(compared(timed(before), timed(after))) == [
        ("slower", "trans_TransData_*", 20, 40),
        ("went", "conv_1", 5, None),
        ("appeared", "conv_2", None, 4),
    ]


def test_a_capture_without_types_pairs_by_name():
    assert changes_in(compared(timed({"a": 10}, type=None), timed({"a": 10}))) == []


def test_a_profile_without_times():
    report = compared(timed({"a": None, "b": None}), timed({"a": 10}))
    assert changes_in(report) == [("went", "b", None, None)]
    assert any("no times" in warning for warning in report["warnings"])


def test_totals_by_type_are_compared_with_types():
    Path("before.csv").write_text(
        "OP Type,Core Type,Count,Total Time(us)\nAdd,AI_CORE,2,20\nMul,AI_CORE,3,9\n"
    )
    rows = timed({"a": 10, "b": 10}) + timed({"c": 20}, type="Mul") + timed({"hcom_x": 90}, core="HCCL")
    report = report_on(rows, "--against", "before.csv")
    assert changes_in(report) == [("slower", "Mul", 9, 20)]
    assert (report["comparison"]["changes"][0]["before_tasks"], report["comparison"]["tasks"]) == (3, 5)


def test_communication_does_not_appear_because_a_database_lists_it_apart():
    rows = timed({"a": 10}) + timed({"hcom_x": 90}, core="HCCL")
    files = [write_unified_database("a.db", rows), write_kernel_details("b.csv", rows)]
    for (before, after), total in zip([files, files[::-1]], [100, 10], strict=True):
        report = tercel_json("report", after, "--against", before)
        assert (changes_in(report), report["comparison"]["total_us"], report["total_us"]) == (
            [],
            total,
            total,
        )
        assert sum(kind["before_us"] for kind in report["comparison"]["types"]) == total
        assert "leaves out communication" in report["warnings"][-1]


def test_our_runs_use_their_spread():
    def run(path, **steps):
        keys = ("p10_us", "median_us", "p90_us")
        return write_run(path, [{"name": n} | dict(zip(keys, t, strict=True)) for n, t in steps.items()])

    before = run("before.db", noisy=(90, 100, 160), steady=(99, 100, 101), slight=(100, 100, 100))
    after = run("after.db", noisy=(150, 200, 210), steady=(107, 108, 109), slight=(104, 104, 104))
    assert changes_in(tercel_json("report", after, "--against", before)) == [("slower", "steady", 100, 108)]


def step(nodes, us, kind="Conv"):
    return {"name": nodes.split()[0], "nodes": nodes.split(), "median_us": us, "type": kind}


def runs_compared(before, after):
    return tercel_json("report", write_run("after.db", after), "--against", write_run("before.db", before))


def test_steps_that_share_nodes_are_compared_as_one():
    fused = [step("a b c", 90), step("d e", 50), step("f", 10), step("g h", 30)]
    apart = [
        step("a", 5, "Transpose"),
        step("a", 40),
        step("b", 40),
        step("c", 40),
        step("d", 20),
        step("e f", 40),
    ]
    apart += [step("g", 20), step("h", 2, "Relu"), step("q", 7, "QuantizeLinear")]
    report = runs_compared(fused, apart)
    assert changes_in(report) == [
        ("slower", "a", 90, 125),
        ("faster", "g", 30, 22),
        ("appeared", "q", None, 7),
    ]
    first = report["comparison"]["changes"][0]
    assert (first["type"], first["nodes"], first["before_tasks"], first["after_tasks"]) == (
        "Conv",
        [*"abc"],
        1,
        4,
    )
    assert report["comparison"]["unchanged"] == 1
    assert changes_in(runs_compared(apart, fused))[0] == ("faster", "a", 125, 90)


def test_the_difference_by_type_and_both_files():
    report = runs_compared([step("a b", 90), step("c", 9, "Add")], [step("a", 70), step("b", 45, "Relu")])
    comparison = report["comparison"]
    assert [(kind["name"], kind["before_us"], kind["after_us"]) for kind in comparison["types"]] == [
        ("Relu", None, 45),
        ("Conv", 90, 70),
        ("Add", 9, None),
    ]
    assert (comparison["before_path"], comparison["after_path"]) == ("before.db", "after.db")
    lines = [
        " ".join(line.split())
        for line in tercel("report", "after.db", "--against", "before.db").stdout.splitlines()
    ]
    assert {
        "before before.db (seed.onnx) 2 99.0 us",
        "after after.db (seed.onnx) 2 115 us",
        "Relu 45.0 us +45.0 us 0 to 1",
        "slower a Conv 90.0 us 115 us +25.0 us 1 to 2",
    } <= set(lines)


def test_both_totals_leave_out_what_one_profile_lacks():
    Path("before.csv").write_text("OP Type,Core Type,Count,Total Time(us)\nAdd,AI_CORE,1,10\n")
    rows = timed({"a": 10}) + timed({"hcom_x": 90}, core="HCCL")
    comparison = report_on(rows, "--against", "before.csv")["comparison"]
    assert (comparison["total_us"], comparison["after_us"], comparison["after_tasks"]) == (10, 10, 1)


def test_a_model_pairs_the_operators_that_a_compiler_fused():
    model = save_model(
        "g (float[4] x) => (y) { [Div_1] t = Div(x, x)  [Mul_2] u = Mul(t, x)  [Add_3] y = Add(u, x) }"
    )
    before = write_kernel_details("before.csv", timed({"Div_1Mul_2": 30, "Add_3": 10}))
    report = report_on(timed({"Div_1": 20, "Mul_2Add_3": 40}), "--against", before, "--model", model)
    assert changes_in(report) == [("slower", "Mul_2Add_3", 40, 60)]


def test_original_names_pair_the_operators_that_a_compiler_fused():
    write_kernel_details("before/kernel_details.csv", timed({"conv": 30}))
    fused = dbg.operator(dbg.field(0, "conv"), dbg.field(2, dbg.sized("conv"), dbg.sized("relu")))
    Path("before/net.dbg").write_bytes(dbg.dbg_file(fused))
    report = report_on(timed({"conv": 20, "relu": 20}), "--against", "before")
    assert changes_in(report) == [("slower", "conv", 30, 40)]


def inverted_residual(named):
    """MobileNetV2's block, which is large enough to run in bands."""
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["" : 17]>
    g (float[1, 8, 96, 96] x) => (float[1, 8, 96, 96] y) {
        [expand] a = Conv(x, w1)
        [relu1] b = Relu(a)
        [depthwise] c = Conv<group = 48, pads = [1, 1, 1, 1]>(b, w2)
        [relu2] d = Relu(c)
        [project] e = Conv(d, w3)
        [add] y = Add(e, x)
    }""")
    random = np.random.default_rng(0)
    for name, shape in {"w1": (48, 8, 1, 1), "w2": (48, 1, 3, 3), "w3": (8, 48, 1, 1)}.items():
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(random.normal(size=shape).astype("f"), name)
        )
    for node in [] if named else model.graph.node:
        node.ClearField("name")
    onnx.save(model, "float.onnx")
    return "float.onnx"


class OneImage(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([{"x": np.random.default_rng(1).normal(size=(1, 8, 96, 96)).astype("f")}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize(
    ("twin", "named"), [("QDQ", True), ("QDQ", False), ("QOperator", True), ("plain", True)]
)
def test_no_convolution_appears_in_a_twin_that_fuses_less(twin, named):
    model = inverted_residual(named)
    tercel("profile", model, "--runs", 1, "--threads", 1, "-o", "before.db")
    if twin != "plain":
        quantization.quantize_static(
            model, "twin.onnx", OneImage(), quant_format=quantization.QuantFormat[twin]
        )
    options = [model, "--no-optimize"] if twin == "plain" else ["twin.onnx"]
    tercel("profile", *options, "--runs", 1, "--threads", 1, "-o", "after.db")
    # Times that the test chooses: each step takes 1 us, and in the twin 2 us.
    for path, us in {"before.db": 1, "after.db": 2}.items():
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE steps SET median_us = ?1, p10_us = ?1, p90_us = ?1", [us])

    report = tercel_json("report", "after.db", "--against", "before.db")
    changes = report["comparison"]["changes"]
    paired = [change for change in changes if change["type"] not in ("QuantizeLinear", "DequantizeLinear")]
    assert {change["kind"] for change in paired} == {"slower"}
    assert any(len(change["nodes"]) >= 5 for change in paired)
    assert sum(change["after_us"] or 0 for change in changes) == report["total_us"]
