import pytest

import tercel
from support.ascend import write_op_summary
from support.command import error_of, tercel_json
from support.ge_info import LAYOUTS, TENSOR_INFO, write_ascend_task, write_table, write_task_info

TENSORS = {
    "input_shapes": '";8,16"',
    "input_data_types": "FLOAT;DT_BF16",
    "input_formats": "FORMAT_ND;NC1HWC0:1",
    "output_shapes": '""',
    "output_data_types": "FLOAT",
    "output_formats": "NULL",
}


def column_of(report, key):
    return {op["name"]: op[key] for op in report["operators"]}


def timed(capture, tasks, executions, layout="2026-06"):
    write_ascend_task(capture, executions)
    return tercel_json("report", write_task_info(capture, tasks, layout))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout(tmp_path, layout):
    first = {"op_name": "mm", "op_type": "MatMul", "task_type": "MIX_AIC", "block_num": 20, "block_dim": "32"}
    rows = [first | TENSORS, {"op_name": "nz", "task_id": 1, "op_state": 1}]
    if "input_shapes" not in LAYOUTS[layout]:
        write_table(tmp_path / "host/sqlite/ge_info.db", "TensorInfo", TENSOR_INFO, rows[:1])
    report = timed(tmp_path, rows, [{"duration": 2500}, {"task_id": 1, "start_time": 3000}], layout)

    assert (report["tasks"], report["total_us"], report["elapsed_us"], report["warnings"]) == (2, 3.5, 4, [])
    assert column_of(report, "state") == {"mm": "static", "nz": "dynamic"}
    expected = {"name": "mm", "type": "MatMul", "core": "MIX_AIC", "blocks": 20, "total_us": 2.5}
    expected |= {"input_shapes": ";8,16", "input_types": "FLOAT;BF16", "input_formats": "ND;NC1HWC0:1"}
    expected |= {"output_shapes": "", "output_types": "FLOAT", "output_formats": "NULL"}
    assert {key: report["operators"][0][key] for key in expected} == expected
    assert column_of(report, "input_shapes")["nz"] is None


def test_states_without_times(tmp_path):
    states = [("a", "0"), ("a", "0"), ("b", "1"), ("c", "N/A"), ("d", None), ("e", "2")]
    path = write_task_info(tmp_path, [{"op_name": name, "op_state": state} for name, state in states])
    report = tercel_json("report", path)
    assert report["states"] == {"static": 2, "dynamic": 1, "unknown": 3}
    assert column_of(report, "tasks") == {"a": 2, "b": 1, "c": 1, "d": 1, "e": 1}
    assert (report["total_us"], report["warnings"]) == (None, [])
    profile = tercel.Profile(path)
    assert (profile.static_operators(), profile.dynamic_operators()) == (["a"], ["b"])


@pytest.mark.parametrize(
    ("table", "warning"), [("StepInfo", "no table TaskInfo"), ("TaskInfo", "TaskInfo is empty")]
)
def test_a_missing_or_empty_table_is_not_all_dynamic(tmp_path, table, warning):
    report = tercel_json("report", write_table(tmp_path / "ge_info.db", table, LAYOUTS["2024-03"], []))
    assert (report["tasks"], report["operators"], report["findings"]) == (0, [], [])
    assert any(warning in text for text in report["warnings"])


def test_a_table_without_names(tmp_path):
    path = write_table(tmp_path / "ge_info.db", "TaskInfo", "stream_id task_id", [{}])
    assert "ge_info.db: table TaskInfo has no column op_name" in error_of("report", path)


def test_a_static_row_has_many_executions(tmp_path):
    runs = [{"index_id": n, "start_time": n * 10_000, "duration": n * 1000} for n in (1, 2, 3)]
    others = [{"start_time": -1, "duration": -1}, {"task_id": 9, "host_task_type": "MEMCPY_ASYNC"}]
    report = timed(tmp_path, [{"index_id": 0}], runs + others)
    assert (report["tasks"], report["total_us"], report["elapsed_us"], report["warnings"]) == (3, 6, 23, [])


def test_a_row_that_never_ran_is_kept_without_a_time(tmp_path):
    tasks = [{"op_name": "ran"}, {"op_name": "lost", "task_id": 1}]
    report = timed(tmp_path, tasks, [{}, {"task_id": 1, "start_time": -1}])
    assert column_of(report, "total_us") == {"ran": 1, "lost": None}
    assert any("a time for 1 task" in text for text in report["warnings"])


@pytest.mark.parametrize("key", ["stream_id", "task_id", "batch_id", "context_id", "model_id", "index_id"])
def test_each_id_tells_rows_apart(tmp_path, key):
    tasks = [{"op_name": "a", key: 5}, {"op_name": "b", key: 6}]
    runs = [{key: 6, "duration": 1000}, {key: 5, "duration": 2000}, {key: 6, "duration": 4000}]
    assert column_of(timed(tmp_path, tasks, runs), "total_us") == {"a": 2, "b": 5}


def test_reused_ids_pair_in_the_order_of_time(tmp_path):
    tasks = [{"op_name": "late", "timestamp": 9}, {"op_name": "early", "timestamp": 3}]
    runs = [{"start_time": 100, "duration": 1000}, {"start_time": 5000, "duration": 2000}]
    assert column_of(timed(tmp_path, tasks, runs), "total_us") == {"early": 1, "late": 2}


def test_reused_ids_that_do_not_pair_are_not_guessed(tmp_path):
    report = timed(
        tmp_path, [{"op_name": "a"}, {"op_name": "b"}], [{"start_time": n * 1000} for n in range(3)]
    )
    (op,) = report["operators"]
    assert (op["name"], op["type"], op["tasks"], op["total_us"]) == (None, "Add", 3, 3)
    assert any("for 3 tasks, several rows have the same ids" in text for text in report["warnings"])


def test_many_rows_with_the_same_ids_take_no_quadratic_time(tmp_path):
    report = timed(tmp_path, [{}] * 20_000, [{"start_time": n * 1000} for n in range(20_001)], "2022-05")
    assert (report["tasks"], report["total_us"]) == (20_001, 20_001)


@pytest.mark.parametrize("whole_folder", [False, True])
def test_several_devices(tmp_path, whole_folder):
    path = write_task_info(tmp_path, [{"op_name": "a", "device_id": 2}, {"op_name": "b", "device_id": 10}])
    write_ascend_task(tmp_path, [{"duration": 1000}], device=2)
    write_ascend_task(tmp_path, [{"duration": 2000}], device=10)
    report = tercel_json("report", tmp_path if whole_folder else path)
    assert column_of(report, "total_us") == {"a": 1, "b": 2}
    assert len(report["source"]["files"]) == 3


def test_times_are_found_from_a_bare_name_and_through_links(tmp_path, monkeypatch):
    path = write_task_info(tmp_path / "capture", [{}])
    write_ascend_task(tmp_path / "capture", [{}])
    (tmp_path / "link.db").symlink_to(path)
    assert tercel_json("report", tmp_path / "link.db")["total_us"] == 1
    path.symlink_to(path.rename(tmp_path / "stored"))
    monkeypatch.chdir(path.parent)
    assert tercel_json("report", path.name)["total_us"] == 1


def test_old_shapes_belong_to_their_own_iteration(tmp_path):
    path = write_task_info(tmp_path, [{"op_name": f"op{n}", "index_id": n} for n in (1, 2, 3)], "2022-11 mix")
    write_table(
        path,
        "TensorInfo",
        f"{TENSOR_INFO} context_id",
        [{"index_id": n, "input_shapes": f'"{n},4"'} for n in (2, 1)],
    )
    assert column_of(tercel_json("report", path), "input_shapes") == {"op1": "1,4", "op2": "2,4", "op3": None}


def test_times_without_their_table(tmp_path):
    write_table(tmp_path / "device_0/sqlite/ascend_task.db", "Other", "task_id", [])
    report = tercel_json("report", write_task_info(tmp_path, [{}]))
    assert (report["tasks"], report["total_us"]) == (1, None)
    assert any("no table AscendTask" in text for text in report["warnings"])


@pytest.mark.parametrize("times", [{"duration": -5}, {"start_time": -2}, {"start_time": 2**63 - 1}])
def test_impossible_times(tmp_path, times):
    write_ascend_task(tmp_path, [{}, times])
    assert "ascend_task.db: row 2 of AscendTask" in error_of("report", write_task_info(tmp_path, [{}]))


@pytest.mark.parametrize("communication", ["COMMUNICATION", "HCCL"])
def test_totals_have_the_rows_that_msprof_exports(tmp_path, communication):
    """The rule is that of op_summary_assembler.cpp."""
    kinds = [("mm", "AI_CORE"), ("back", "WRITE_BACK"), ("bad", "INVALID"), ("helper", "HCCL_AI_CPU")]
    kinds += [("Reduce_TBE", communication), ("allReduceAivKernel", communication)]
    tasks = [{"op_name": name, "task_type": kind, "task_id": n} for n, (name, kind) in enumerate(kinds)]
    runs = [{"task_id": n, "start_time": n * 20_000, "duration": 20_000} for n in range(len(kinds))]
    report = timed(tmp_path, [*tasks, {"task_type": "INVALID", "task_id": 99}], runs)
    assert column_of(report, "total_us") == {"mm": 20, "allReduceAivKernel": 20}
    assert (report["total_us"], report["busy_us"], report["findings"]) == (40, 120, [])
    (warning,) = report["warnings"]
    assert "5 tasks of 80.0 us" in warning

    rows = [
        {"name": "mm", "duration_us": 20},
        {"name": "hcom_allReduce__1_0_1", "core": "HCCL", "duration_us": 90},
    ]
    csv = write_op_summary(tmp_path / "a.csv", rows)
    comparison = tercel_json("report", tmp_path / "host/sqlite/ge_info.db", "--against", csv)["comparison"]
    assert (comparison["total_us"], comparison["after_us"], comparison["changes"]) == (20, 20, [])
