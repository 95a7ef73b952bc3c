import json
import re
from pathlib import Path

import pytest

from support.ascend import write_op_summary
from support.command import tercel_json
from support.reports import findings_in, report_on, write_run


def stakes(report):
    return [(each["kind"], each["at_stake_us"], each["operators"]) for each in report["findings"]]


def report_with_cores(rows, cube, vector):
    write_op_summary("PROF_1/mindstudio_profiler_output/op_summary_20250101000000.csv", rows)
    Path("PROF_1/device_0").mkdir()
    info = {"DeviceInfo": [{"id": 0, "ai_core_num": cube, "aiv_num": vector}]}
    Path("PROF_1/device_0/info.json.0").write_text(json.dumps(info))
    return tercel_json("report", "PROF_1")


def test_a_healthy_capture_has_no_findings():
    assert report_on([{"duration_us": 100}] * 3)["findings"] == []


def test_nothing_is_drawn_from_unknown_values():
    unknown = dict.fromkeys(("type", "core", "state", "input_shapes", "input_types", "input_formats"))
    rows = [unknown | {"name": name, "blocks": 0, "duration_us": 500} for name in ("Cast", "MatMul")]
    assert report_on(rows)["findings"] == []


def test_findings_are_ranked_and_explained():
    report = report_on(
        [
            {"name": "index", "type": "Index", "core": "AI_CPU", "input_types": "DOUBLE", "duration_us": 30},
            {"name": "cast", "type": "Cast", "input_types": "FLOAT", "duration_us": 70},
            {"name": "hcom_allReduce__1_0_1", "core": "HCCL", "duration_us": 900},
        ]
    )
    assert stakes(report) == [("conversions", 70, ["cast"]), ("ai_cpu", 30, ["index"])]
    assert report["findings"][0]["evidence"] == [
        "1 task of 1 operator took 70.0 us, 70.0% of the compute time: Cast 70.0 us",
        "cast (70.0 us): FLOAT to FLOAT16",
    ]
    assert "Index of DOUBLE" in report["findings"][1]["evidence"][1]


def advice_in(report, kind):
    return findings_in(report)[kind]["next_step"]


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ({"type": "Mul"}, []),
        ({"type": "Mul", "input_types": "FLOAT;DOUBLE"}, ["DOUBLE"]),
        ({"type": "Cast", "output_types": "UINT64"}, ["UINT64"]),
        ({"type": "Index", "input_types": "FLOAT;INT64"}, ["INT64", "Index"]),
    ],
)
def test_advice_on_the_ai_cpu_fits_the_evidence(row, named):
    advice = advice_in(report_on([{"core": "AI_CPU"} | row]), "ai_cpu")
    assert re.findall(r"DOUBLE|U?INT64|Index\w*|NonZero", advice) == named


@pytest.mark.parametrize(
    ("kind", "named"), [("Cast", "Cast"), ("TransDataRNN", "TransData"), ("ConfusionTransposeD", "Transpose")]
)
def test_advice_on_conversions_fits_the_evidence(kind, named):
    report = report_on([{"type": kind, "duration_us": 0.822}])
    assert re.findall(r"For (\w+)", advice_in(report, "conversions")) == [named]
    assert "took 822 ns" in report["findings"][0]["evidence"][0]


@pytest.mark.parametrize(("name", "has_graph"), [("aclnnAdd_AddAiCore_Add", False), ("/layer/Add", True)])
def test_only_a_graph_is_sent_to_its_model(name, has_graph):
    report = report_on([{"name": name, "step": n, "input_shapes": str(n)} for n in (1, 2)])
    assert ("--model" in advice_in(report, "dynamic_shapes")) == has_graph


def test_three_kinds_of_dynamic_operator():
    calls = [("varied", 1, "8"), ("varied", 2, "9"), ("once", 1, "8")]
    calls += [("steady", step, shape) for step in (1, 2) for shape in "89"]
    report = report_on([{"name": n, "step": s, "input_shapes": i, "state": "dynamic"} for n, s, i in calls])
    assert stakes(report) == [
        ("dynamic_launches", 40, ["steady"]),
        ("dynamic_shapes", 20, ["varied"]),
        ("dynamic_undecided", 10, ["once"]),
    ]
    assert "8 and 9" in findings_in(report)["dynamic_shapes"]["evidence"][1]


@pytest.mark.parametrize(
    "row",
    [
        {"core": "AI_CPU", "type": "GetNext"},
        {"core": "AI_CPU", "name": "allreduceAicpuKernel"},
        {"core": "HCCL_AI_CPU"},
        {"type": "BroadcastTo"},
        {"type": "Conv2DTranspose"},
        {"name": "trans_TransData_1conv", "type": "Conv2D"},
        {"type": "Cast", "duration_us": 9},
    ],
)
def test_near_misses_of_fall_backs_and_conversions(row):
    assert report_on([{"duration_us": 1000}, {"duration_us": 500} | row])["findings"] == []


@pytest.mark.parametrize(
    ("core", "blocks", "duration", "at_stake"),
    [
        ("AI_CORE", 6, 96, 72),
        ("AI_CORE", 25, 96, 46),
        ("MIX_AIC", 18, 96, 24),
        ("AI_VECTOR_CORE", 24, 96, 48),
        ("AI_CORE", 19, 96, None),
        ("AI_CORE", 48, 96, None),
        ("AI_CORE", 241, 96, None),
        ("AI_CORE", 0, 96, None),
        ("AI_CORE", 6, 19, None),
        ("DSA_SQE", 1, 96, None),
    ],
)
def test_idle_cores(core, blocks, duration, at_stake):
    report = report_with_cores([{"core": core, "blocks": blocks, "duration_us": duration}], 24, 48)
    assert stakes(report) == ([("idle_cores", at_stake, ["op"])] if at_stake else [])


def test_without_vector_cores_their_tasks_use_the_ai_cores():
    report = report_with_cores([{"core": "AI_VECTOR_CORE", "blocks": 2, "duration_us": 80}], "8", "0")
    assert stakes(report) == [("idle_cores", 60, ["op"])]


def test_without_a_core_count_only_single_blocks_are_reported():
    rows = [{"name": f"in{blocks}", "blocks": blocks, "duration_us": 100} for blocks in (1, 2, 48)]
    assert stakes(report_on(rows)) == [("single_core", None, ["in1"])]
    assert report_on(rows[:1])["findings"] == []


@pytest.mark.parametrize(
    ("shapes", "more", "complaint"),
    [
        ("64,100;100,64", {}, "input 0 has an inner axis of 100, not a multiple of 16"),
        ("64,1024;1024,1040", {}, "input 1 has an inner axis of 1040, not a multiple of 256"),
        ("64,48;48,64", {"input_types": "INT8;INT8"}, "not a multiple of 32"),
        ("100,1024;1024,1280;1001", {}, None),
        ("64,64;64,1040", {}, None),
        ("64,4096,64;64,64,4096", {}, None),
        ("64,64;64,1", {}, None),
        ("64,-1;-1,64", {}, None),
        ("64,100;100,64", {"input_formats": "FRACTAL_NZ;FRACTAL_NZ"}, None),
        ("64,100;100,64", {"input_types": None}, None),
        ("64,100;100,64", {"duration_us": 19}, None),
        ("64,100;100,64", {"type": "Mul"}, None),
    ],
)
def test_unaligned_matrix_multiplies(shapes, more, complaint):
    row = {"type": "MatMulV2", "input_types": "FLOAT16;FLOAT16", "input_formats": "ND;ND", "duration_us": 50}
    report = report_on([row | {"input_shapes": shapes} | more])
    assert stakes(report) == ([("unaligned_matmul", 50, ["op"])] if complaint else [])
    assert not complaint or complaint in report["findings"][0]["evidence"][1]


def test_idle_gaps_are_per_device():
    spans = [("a", 0, 0, 1), ("b", 0, 110, 2), ("c", 0, 125, 2), ("d", 0, 155, 2)]
    rows = [{"name": n, "device": d, "start_us": s, "step": i} for n, d, s, i in spans]
    report = report_on([*rows, {"name": "elsewhere", "device": 1, "start_us": 0, "duration_us": 200}])
    assert stakes(report) == [("idle_gaps", 120, ["b", "d"])]
    summary, longest, _ = report["findings"][0]["evidence"]
    assert "Device 0" in summary
    assert "100 us of that lies between iterations" in summary
    assert longest == "100 us between a and b, starting at 10 us"
    assert report["findings"][0]["gaps"] == [
        {"device": 0, "start_us": 10, "duration_us": 100},
        {"device": 0, "start_us": 135, "duration_us": 20},
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [{"start_us": 0}, {"start_us": 5, "duration_us": 500, "core": "HCCL"}, {"start_us": 500}],
        [{"start_us": 19 * n} for n in range(9)],
        [{"start_us": 0, "duration_us": 1000}, {"start_us": 1040}],
        [{"start_us": 0, "device": 0}, {"start_us": 10**6, "device": 1}],
    ],
)
def test_what_is_not_idleness(rows):
    assert report_on(rows)["findings"] == []


def test_findings_of_our_own_runs():
    steps = [
        {"name": "good", "median_us": 500, "share_of_peak": 0.25},
        {"name": "plain", "median_us": 60, "kernel": "plain", "share_of_peak": 0.01},
        {"name": "tiny_plain", "median_us": 1, "kernel": "plain"},
        {"name": "slow", "median_us": 100, "share_of_peak": 0.1},
        {"name": "tiny_slow", "median_us": 19, "share_of_peak": 0.1},
        {"name": "loop", "median_us": 90, "share_of_peak": None, "dynamic_cause": "input 'x' axis 0"},
    ]
    report = tercel_json("report", write_run("run.db", steps))
    assert stakes(report) == [
        ("below_roofline", 90, ["slow"]),
        ("plain_path", 60, ["plain"]),
        ("dynamic_steps", None, ["loop"]),
    ]
    assert "input 'x' axis 0" in report["findings"][2]["evidence"][1]


@pytest.mark.parametrize(
    ("cause", "pins", "allocates"),
    [
        ("the input dimension 'a'", True, False),
        ("the data that reaches node 'the input ' (NonZero)", False, True),
        ("input 'x' axis 0, and the data that reaches node 'n' (NonZero)", True, True),
    ],
)
def test_advice_on_dynamic_steps_fits_their_causes(cause, pins, allocates):
    run = write_run("run.db", [{"name": "a", "median_us": 1, "dynamic_cause": cause}])
    advice = advice_in(tercel_json("report", run), "dynamic_steps")
    assert ("--shape" in advice, "allocates" in advice) == (pins, allocates)


@pytest.mark.parametrize(("flops", "word"), [(0, "little to gain"), (10**6, "larger batch")])
def test_advice_on_the_roofline_fits_the_step(flops, word):
    run = write_run("run.db", [{"name": "a", "median_us": 50, "share_of_peak": 0.1, "flops": flops}])
    advice = advice_in(tercel_json("report", run), "below_roofline")
    assert re.findall("little to gain|larger batch|--threads", advice) == [word]
