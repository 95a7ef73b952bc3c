"""CSVs and unified databases, built from the description of their formats."""

import contextlib
import json
import sqlite3

import pytest

from support.ascend import write_kernel_details, write_op_summary, write_unified_database
from support.command import error_of, tercel_json
from support.confined import confined

ROWS = [
    {"name": "a,b", "start_us": "1736408883704643.212", "duration_us": "53.741", "input_shapes": "2,3;;4"},
    {"name": "c", "start_us": "1736408883704801.157", "duration_us": "6.54", "state": "dynamic", "blocks": 8},
]
HEADER = "Name,Start Time(us),Duration(us),Block Dim\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "capture"


@pytest.mark.parametrize("write", [write_kernel_details, write_op_summary, write_unified_database])
def test_times_keep_their_nanoseconds(write, file):
    report = tercel_json("report", write(file, ROWS))
    assert (report["total_us"], report["elapsed_us"]) == (60.281, 164.485)
    assert [(o["name"], o["state"], o["blocks"], o["input_shapes"]) for o in report["operators"]] == [
        ("a,b", "static", 24, "2,3;;4"),
        ("c", "dynamic", 8, "16,256"),
    ]


def test_old_files_have_unknown_states(tmp_path):
    csv = write_op_summary(tmp_path / "a.csv", ROWS, without=["state"])
    for path in (csv, write_unified_database(tmp_path / "a.db", ROWS, newest=False)):
        report = tercel_json("report", path)
        assert report["states"] == {"static": 0, "dynamic": 0, "unknown": 2}
        assert report["operators"][1]["blocks"] == 8


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Run 1\n\nName;Start Time(us);Duration(us);Block Num\r\na;10,5;1.234,5;8\r\n;;;\r\n", "utf-8-sig"),
        ('name\tstart time (\u00b5s)\tduration (ms)\tblock dim\na\t"10.5\t"\t1.2345\t8.0', "utf-16"),
        ("Name,Start Time(ns),Duration(us),Block Dim,Block Num\ra,10500,1.2345E+3,N/A,8\r", "utf-8"),
        (HEADER.replace(",", ";") + "a;1736408883704643.212\t;1234,500;8\n", "utf-8"),
        (f'{HEADER}{HEADER}"two\nlines",1,1234.4996,8,,\n', "utf-8"),
    ],
)
def test_dialects(text, encoding, file):
    file.write_bytes(text.encode(encoding))
    (operator,) = tercel_json("report", file)["operators"]
    assert (operator["total_us"], operator["blocks"]) == (1234.5, 8)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            f"{HEADER}a,1736408883704643.2,5,1\nb,1.73641E+15,5,1\n",
            "rounded them, to '1.73641E+15' on line 3",
        ),
        (HEADER + "".join(f"a,17364088837046{i // 2}0,2.5,1\n" for i in range(10)), "to 15 digits"),
        ("Op Name,Task Start Time,Task Duration(us)\na,1000,5\n", "has no unit"),
    ],
)
def test_doubtful_start_times_are_unknown(text, cause, file):
    file.write_text(text)
    report = tercel_json("report", file)
    assert report["elapsed_us"] is None
    assert cause in report["warnings"][0]


def test_short_row_keeps_only_its_time(file):
    file.write_text("Name,Duration(us),Wait Time(us),Block Dim,Mix Block Dim\na,5,24,48\n")
    report = tercel_json("report", file)
    assert (report["total_us"], report["operators"][0]["blocks"]) == (5, None)
    assert "line 2" in report["warnings"][0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,1,soon,1", "column 'Duration(us)' has 'soon'"),
        ("a,-1,1,1", "column 'Start Time(us)' has '-1'"),
        ("a,1,1e30,1", "column 'Duration(us)' has '1e30'"),
        ("a,9e15,9e15,1", "column 'Duration(us)' has '9e15'"),
        ("a,1,1,1.5", "column 'Block Dim' has '1.5'"),
        (",,1,", "column 'Start Time(us)' has '', but should have a time or N/A; if the row is a sum"),
        ("a,1,53.", "the row has 3 cells, but the header has 4"),
        ("a,b,1,1,1", "the row has 5 cells"),
        ('"a,1,1,1\nb,1,1,1', "a quote is never closed"),
    ],
)
def test_bad_row_is_located(row, message, file):
    file.write_text(f"{HEADER}a,1.5,1,1\n{row}\n")
    assert f"{file}:3: {message}" in error_of("report", file)


@pytest.mark.parametrize("duration", ["", "N/A", "NA", "#N/A"])
def test_a_task_without_a_duration_is_noted(duration, file):
    file.write_text(f"{HEADER}a,1,5,1\nb,9,{duration},1\n")
    report = tercel_json("report", file)
    assert (report["tasks"], report["total_us"]) == (2, 5)
    assert "the duration is missing in 1 row, first on line 3" in report["warnings"][0]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Accelerator Core,Start Time(us),Duration(us)\na,AI_CORE,1,5\nTotal,,,5\n",
        "Op Name,Op Type,Task Duration(us)\na,vector,5\nb,cube,2\nTotal,,7\n",
    ],
)
def test_a_labelled_sum_is_no_task(text, file):
    file.write_text(text)
    assert "a sum of the others" in error_of("report", file)


def test_a_long_run_of_empty_cells_is_read_at_once(file):
    file.write_text("Name,Duration(us)\na,5" + "," * 500_000)
    assert json.loads(confined("report", file, "--json"))["total_us"] == 5


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"\x00\x01\x02"])
def test_other_files_are_refused(content, file):
    file.write_bytes(content)
    assert "is not a profile" in error_of("report", file)


def test_op_statistic_has_counts_but_no_medians(file):
    file.write_text(
        "OP Type,Core Type,Count,Total Time(us),Min Time(us),Avg Time(us),Max Time(us),Ratio(%)\n"
        "Cast,AI_CORE,3,9,1,3,6,90\nCast,AI_CPU,1,1,1,1,1,10\n"
    )
    report = tercel_json("report", file)
    assert (report["tasks"], report["total_us"], report["elapsed_us"]) == (2, 10, None)
    assert (report["states"]["unknown"], report["types"][0]["tasks"]) == (2, 4)
    assert report["findings"][0]["evidence"][0].startswith("4 tasks took 10.0 us")
    assert [(o["tasks"], o["min_us"], o["median_us"], o["max_us"]) for o in report["operators"]] == [
        (3, 1, None, 6),
        (1, 1, None, 1),
    ]
    file.write_text(file.read_text() + "Total,,4,10,2,4,7,100\n")
    assert "a sum of the others" in error_of("report", file)


def test_misspelt_state_is_refused(file):
    assert "'OP State' has 'Static.'" in error_of("report", write_op_summary(file, [{"state": "Static."}]))


@pytest.mark.parametrize("newest", [True, False])
def test_communication_in_a_database_is_neither_counted_nor_idle(newest, file):
    rows = [{}, {"core": "HCCL", "duration_us": 5000}, {}]
    report = tercel_json("report", write_unified_database(file, rows, newest))
    assert (report["tasks"], report["total_us"], report["busy_us"]) == (2, 20, 5020)
    assert "1 communication operator of 5000.000 us" in report["warnings"][0]


def altered(file, statement):
    with contextlib.closing(sqlite3.connect(write_unified_database(file, ROWS))) as database:
        database.executescript(statement)
    return file


def test_a_long_string_that_many_rows_name_is_read_once(file):
    script = """
        UPDATE STRING_IDS SET value = hex(zeroblob(1000000)) WHERE value IN ('c', 'ND');
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
        INSERT INTO COMPUTE_TASK_INFO SELECT COMPUTE_TASK_INFO.* FROM COMPUTE_TASK_INFO, n
    """
    assert json.loads(confined("report", altered(file, script), "--json"))["total_us"] == 60.281


def test_each_execution_of_an_operator_counts(file):
    assert tercel_json("report", altered(file, "INSERT INTO TASK SELECT * FROM TASK"))["tasks"] == 4


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("DROP TABLE COMPUTE_TASK_INFO", "has no table COMPUTE_TASK_INFO"),
        ("ALTER TABLE TASK RENAME endNs TO stop", "table TASK has no column endNs"),
        ("UPDATE TASK SET endNs = 5", "endNs 5 for 'a,b'"),
    ],
)
def test_damaged_database(statement, message, file):
    assert message in error_of("report", altered(file, statement))


def test_na_is_unknown_in_every_column(file):
    keys = ["step", "device", "task_id", "stream", "type", "state", "core", "blocks", "mix_blocks"]
    keys += ["input_shapes", "input_types", "input_formats"]
    spelt = [
        write_op_summary(file.with_name(name), [dict.fromkeys(keys, na)])
        for name, na in (("a", "NA"), ("b", "N/A"))
    ]
    short, long = (tercel_json("report", path)["operators"] for path in spelt)
    assert short == long
    assert [short[0][key] for key in ("total_us", "type", "blocks", "input_shapes")] == [10, None, None, None]


def test_op_basic_info(tmp_path):
    (tmp_path / "OpBasicInfo.csv").write_text(
        "Op Name,Op Type,Task Duration(us),Block Dim,Mix Block Dim,Device Id,Pid,Current Freq,Rated Freq,\n"
        "my_kernel_0,vector,12.500000,8,NA,0,100,1800,1800,\n"
    )
    for path, kind in ((tmp_path / "OpBasicInfo.csv", "OpBasicInfo.csv"), (tmp_path, "Ascend folder")):
        report = tercel_json("report", path)
        assert (report["source"]["kind"], report["tasks"], report["total_us"]) == (kind, 1, 12.5)


def test_task_time_counts_kernels_and_copies_but_not_waits(file):
    file.write_text(
        "Device_id,kernel_name,kernel_type,stream_id,task_id,task_time(us),task_start(us),task_stop(us)\n"
        "0,my_kernel,AI_VECTOR_CORE,2,1,12.500,5000.000\t,5012.500\t\n"
        "0,N/A,EVENT_WAIT,3,1,20.000,5000.000\t,5020.000\t\n"
        "0,N/A,NOTIFY_WAIT_SQE,4,1,900.000,5000.000\t,5900.000\t\n"
        "0,Reduce_TBE,COMMUNICATION,5,1,2.000,5014.000\t,5016.000\t\n"
        "0,N/A,MEMCPY_ASYNC,2,2,4.000,5020.000\t,5024.000\t\n"
    )
    report = tercel_json("report", file)
    assert report["source"]["kind"] == "task_time.csv"
    assert (report["total_us"], report["elapsed_us"], report["busy_us"]) == (16.5, 24, 18.5)
    assert [(o["name"], o["core"], o["type"], o["total_us"]) for o in report["operators"]] == [
        ("my_kernel", "AI_VECTOR_CORE", None, 12.5),
        ("MEMCPY_ASYNC", "MEMCPY_ASYNC", None, 4),
    ]
    assert "waits, events and markers: 2 tasks of 920 us" in report["warnings"][0]


def collective_and_kernels():
    """As msprof lists them: a whole collective, and again as the kernel that carries it out."""
    return [
        {"name": "mm", "start_us": 0, "duration_us": 10},
        {"name": "hcom_allReduce__503_0_1", "core": "HCCL", "start_us": 10, "duration_us": 100},
        {"name": "AivKernel", "core": "COMMUNICATION", "start_us": 10, "duration_us": 100},
        {"name": "allgatherAicpuKernel", "core": "AI_CPU", "start_us": 110, "duration_us": 60},
        {"name": "hcom_allGather__503_1_1", "core": "HCCL", "start_us": 120, "duration_us": 40},
        {"name": "mm", "start_us": 170, "duration_us": 10},
    ]


@pytest.mark.parametrize("without", [(), ("start_us",), ("device",)])
def test_a_collective_counts_once_in_a_csv(without, file):
    report = tercel_json("report", write_op_summary(file, collective_and_kernels(), without))
    assert (report["tasks"], report["total_us"]) == (4, 160)
    assert report["busy_us"] == report["elapsed_us"]


def test_a_kernel_counts_if_its_collective_has_no_row(file):
    kernel = {"name": "AivKernel", "core": "COMMUNICATION", "duration_us": 1}
    rows = [*collective_and_kernels(), kernel | {"start_us": 160}, kernel | {"start_us": 20, "device": 1}]
    assert tercel_json("report", write_op_summary(file, rows))["total_us"] == 162


@pytest.mark.parametrize("newest", [True, False])
def test_a_collective_counts_once_in_a_database(newest, file):
    parts = [
        {"core": core, "start_us": 20} for core in ("COMMUNICATION", "HCCL_AI_CPU", "WRITE_BACK", "INVALID")
    ]
    write_unified_database(file, collective_and_kernels() + parts, newest)
    assert tercel_json("report", file)["total_us"] == 20
    csv = write_op_summary("a.csv", collective_and_kernels())
    comparison = tercel_json("report", csv, "--against", file)["comparison"]
    assert (comparison["total_us"], comparison["after_us"], comparison["changes"]) == (160, 160, [])
