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


@pytest.mark.parametrize("duration", ["", "N/A"])
def test_a_task_without_a_duration_is_noted(duration, file):
    file.write_text(f"{HEADER}a,1,5,1\nb,9,{duration},1\n")
    report = tercel_json("report", file)
    assert (report["tasks"], report["total_us"]) == (2, 5)
    assert "the duration is missing in 1 row, first on line 3" in report["warnings"][0]


def test_a_labelled_sum_is_no_task(file):
    file.write_text("Name,Accelerator Core,Start Time(us),Duration(us)\na,AI_CORE,1,5\nTotal,,,5\n")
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
