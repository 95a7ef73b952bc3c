"""Whole captures, built from the description of their layout."""

import json
import shutil
from pathlib import Path

import pytest

from support import dbg
from support.ascend import EPOCH_US, write_kernel_details, write_op_summary, write_unified_database
from support.command import error_of, save_model, tercel_json
from support.ge_info import write_ascend_task, write_task_info
from support.reports import by_name, findings_in

PROF = "PROF_000001_20250109154803123_ABCDEF"
OUTPUT = f"{PROF}/mindstudio_profiler_output"
ROWS = [{"name": name, "start_us": EPOCH_US + 100 * i} for i, name in enumerate("abc")]


def test_framework_folder_counts_each_task_once(tmp_path):
    capture = tmp_path / "rank0_ascend_pt"
    files = [
        write_kernel_details(capture / "ASCEND_PROFILER_OUTPUT/kernel_details.csv", ROWS),
        write_op_summary(capture / OUTPUT / "op_summary_20250109154900.csv", ROWS),
        write_unified_database(capture / "ASCEND_PROFILER_OUTPUT/ascend_mindspore_profiler_0.db", ROWS),
        write_unified_database(capture / PROF / "msprof_20250109154900.db", ROWS),
    ]
    for best in files:
        report = tercel_json("report", capture)
        assert (report["tasks"], report["source"]["files"]) == (3, [str(best.relative_to(capture))])
        best.unlink()
    assert "found no tasks" in error_of("report", capture)


def test_slices_of_the_latest_export_are_joined(tmp_path):
    for time, duration in (("20250109154900", 1), ("20250110090000", 7)):
        for k, row in enumerate(ROWS):
            path = tmp_path / OUTPUT / f"op_summary_slice_{k}_{time}.csv"
            write_op_summary(path, [row | {"duration_us": duration}])
    assert tercel_json("report", tmp_path / PROF)["total_us"] == 21


def test_devices_come_from_folders_and_cores_from_info_json(tmp_path):
    for n in (0, 1):
        rows = [row | {"blocks": 1, "duration_us": 90} for row in ROWS]
        write_op_summary(tmp_path / f"device_{n}/summary/op_summary_{n}_1.csv", rows, without=["device"])
        info = {"DeviceInfo": [{"id": n, "ai_core_num": 37, "aiv_num": 74}]}
        (tmp_path / f"device_{n}/info.json.{n}").write_text(json.dumps(info))
        (tmp_path / f"device_{n}/info.json.{n}.done").write_text("filesize:1")
    report = tercel_json("report", tmp_path)
    assert (report["tasks"], len(report["source"]["files"]), report["warnings"]) == (6, 4, [])
    assert findings_in(report)["idle_cores"]["at_stake_us"] == pytest.approx(6 * 90 * 36 / 37, abs=0.01)


def test_several_captures_add_up_but_a_copy_does_not(tmp_path):
    for rank in (0, 1):
        path = tmp_path / f"rank{rank}_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv"
        write_kernel_details(path, [row | {"device": rank} for row in ROWS])
    shutil.copytree(tmp_path / "rank0_ascend_pt", tmp_path / "backup")
    (tmp_path / "loop").symlink_to(tmp_path)
    report = tercel_json("report", tmp_path)
    assert (report["tasks"], report["warnings"]) == (6, ["left out 3 tasks that another file has too"])


def test_ge_info_gives_the_states_that_an_old_csv_lacks(tmp_path):
    write_op_summary(tmp_path / "device_0/summary/op_summary_0_1.csv", ROWS, without=["state"])
    states = [("a", "0"), ("b", "1"), ("c", "0"), ("c", "1")]
    write_task_info(tmp_path, [{"op_name": name, "op_state": state} for name, state in states])
    operators = tercel_json("report", tmp_path)["operators"]
    assert {o["name"]: o["state"] for o in operators} == {"a": "static", "b": "dynamic", "c": "unknown"}


def test_dbg_adds_no_tasks(tmp_path):
    write_op_summary(tmp_path / OUTPUT / "op_summary_20250109154900.csv", ROWS, without=["state"])
    (tmp_path / PROF / "host/data").mkdir(parents=True)
    (tmp_path / PROF / "host/data/net.dbg").write_bytes(dbg.dbg_file(dbg.operator(dbg.field(0, "a"))))
    report = tercel_json("report", tmp_path)
    assert (report["tasks"], report["states"]["static"], len(report["dbg"])) == (3, 1, 1)


def test_original_names_in_a_dbg_join_fused_operators_to_the_model(tmp_path):
    model = save_model("g (float[4] x) => (y) { [first] t = Relu(x)  [second] u = Neg(t)  [b] y = Abs(u) }")
    write_op_summary(tmp_path / OUTPUT / "op_summary_20250109154900.csv", ROWS)
    fused = dbg.operator(dbg.field(0, "a"), dbg.field(2, dbg.sized("first"), dbg.sized("second")))
    described = tmp_path / PROF / "host/data/net.dbg"
    described.parent.mkdir(parents=True)
    described.write_bytes(dbg.dbg_file(fused))
    report = tercel_json("report", PROF, "--model", model)
    assert by_name(report, "nodes") == {"a": ["first", "second"], "b": ["b"], "c": []}
    assert report["model"]["matched"] == 2
    assert by_name(tercel_json("report", described, "--model", model), "nodes") == {"a": ["first", "second"]}


def test_damaged_slice_is_an_error_unless_another_source_will_do(tmp_path):
    write_op_summary(tmp_path / OUTPUT / "op_summary_slice_0_20250109154900.csv", ROWS[:1])
    write_op_summary(tmp_path / OUTPUT / "op_summary_slice_1_20250109154900.csv", [{"duration_us": "x"}])
    assert "op_summary_slice_1_20250109154900.csv:2:" in error_of("report", tmp_path)
    write_unified_database(tmp_path / PROF / "msprof_20250109154900.db", ROWS)
    report = tercel_json("report", tmp_path)
    assert report["tasks"] == 3
    assert "passed over" in report["warnings"][0]


def test_inputs_stay_as_they_are(tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.iterdir()}

    write_unified_database(tmp_path / "msprof_20250109154900.db", ROWS, wal=True)
    before = contents()
    for mode in (0o555, 0o755):
        tmp_path.chmod(mode)
        assert tercel_json("report", tmp_path)["tasks"] == 3
        assert contents() == before


def test_task_time_is_used_unless_ge_info_has_times(tmp_path):
    (tmp_path / OUTPUT).mkdir(parents=True)
    (tmp_path / OUTPUT / "task_time_20250109154900.csv").write_text(
        "kernel_name,kernel_type,stream_id,task_id,task_time(us),task_start(us),task_stop(us)\na,AI_CORE,2,0,7,1,8\n"
    )
    write_task_info(tmp_path / PROF, [{"op_name": "a", "op_state": "1"}])
    (operator,) = tercel_json("report", tmp_path)["operators"]
    assert (operator["total_us"], operator["state"], operator["type"]) == (7, "dynamic", None)
    write_ascend_task(tmp_path / PROF, [{"duration": 7000}])
    (operator,) = tercel_json("report", tmp_path)["operators"]
    assert (operator["total_us"], operator["type"]) == (7, "Add")


def test_a_copied_database_does_not_repeat_its_collectives(tmp_path):
    rows = [*ROWS, {"name": "hcom_x", "core": "HCCL", "duration_us": 500}]
    for copy in ("a", "b"):
        write_unified_database(tmp_path / "captures" / copy / "msprof_1.db", rows)
    report = tercel_json("report", write_op_summary("later.csv", rows), "--against", "captures")
    assert report["comparison"]["total_us"] == report["total_us"] == 530


@pytest.mark.parametrize("without", [(), ("device",)])
def test_captures_with_one_device_number_have_their_own_timelines(without):
    for host, offset in {"host0": 0, "host1": 3_600_000_000}.items():
        rows = [{"name": name, "start_us": EPOCH_US + offset + 10 * i} for i, name in enumerate("abc")]
        write_kernel_details(f"captures/{host}/kernel_details.csv", rows, without)
    report = tercel_json("report", "captures", "--trace", "trace.json")
    assert (report["total_us"], report["elapsed_us"], report["busy_us"], report["findings"]) == (
        60,
        30,
        30,
        [],
    )
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert [e["args"]["name"].split(" of ")[1] for e in events if e["name"] == "process_name"] == [
        "host0",
        "host1",
    ]
