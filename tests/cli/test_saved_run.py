"""The SQLite file that `tercel profile -o` saves and `tercel report` reads."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from support.command import DIGITS, error_of, tercel, tercel_json

VERSION_1 = Path(__file__).with_name("saved_run_v1.sql").read_text()


def version_1(change=""):
    with contextlib.closing(sqlite3.connect("v1.db")) as database:
        database.executescript(VERSION_1 + change)
    return "v1.db"


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def test_version_1_is_read_whole():
    report = tercel_json("report", version_1())
    assert (report["source"]["title"], report["tasks"], report["total_us"]) == ("net.onnx", 2, 32.75)
    assert report["run"] == {
        "threads": 4,
        "runs": 250,
        "median_us": 33.5,
        "peak_gflops": 90,
        "peak_gbytes_per_second": 20.5,
    }
    keys = ["name", "type", "kernel", "state", "nodes", "median_us", "p10_us", "p90_us"]
    keys += ["flops", "bytes", "share_of_peak", "live_bytes"]
    assert [[step[key] for key in keys] for step in report["operators"]] == [
        ["dense", "MatMul", "gemm", "static", ["dense", "relu"], 20.25, 19.5, 24, 1024, 2240, 0.25, 128],
        ["repeat", "Loop", "subgraph", "dynamic", ["repeat"], 12.5, 11, 15, None, 392, None, 384],
    ]
    assert report["operators"][1]["cause"] == "the data that reaches node 'repeat' (Loop)"


def test_a_saved_run_has_the_schema_of_version_1_and_reads_back():
    live = tercel_json("profile", DIGITS, "--runs", 3, "-o", "run.db")
    saved = tercel_json("report", "run.db", "--model", DIGITS)
    for key in ["run", "operators", "states", "findings"]:
        assert saved[key] == live[key]
    schema = "SELECT t.name, c.* FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY 1, 2"
    old = version_1()
    for sql in [schema, "PRAGMA application_id", "PRAGMA user_version"]:
        assert query("run.db", sql) == query(old, sql)


def test_columns_and_tables_that_are_added_later_are_ignored():
    path = version_1("ALTER TABLE steps ADD COLUMN joules REAL; CREATE TABLE notes (text);")
    assert tercel_json("report", path)["tasks"] == 2


def test_a_newer_version_is_refused():
    assert "v1.db: the run was saved in version 2" in error_of(
        "report", version_1("PRAGMA user_version = 2;")
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 0", "version 0"),
        ("DROP TABLE nodes", "'nodes' is missing"),
        ("DELETE FROM run", "'run' is empty"),
        ("INSERT INTO run SELECT * FROM run", "more than one row"),
        ("ALTER TABLE steps DROP COLUMN kernel", "no column 'kernel'"),
        ("DELETE FROM steps WHERE step = 0", "lacks step 0"),
        ("DELETE FROM steps WHERE step = 1", "should have 2 rows, but has 1"),
        ("UPDATE steps SET median_us = -1", "median_us is not a number"),
        ("UPDATE steps SET median_us = 1e999", "median_us is not a number"),
        ("UPDATE steps SET median_us = 9e14", "times that add up"),
        ("UPDATE steps SET bytes = 'many'", "bytes is not a whole number"),
        ("UPDATE nodes SET step = 2 WHERE step = 1", "step is not a whole number from 0 to 1"),
        ("UPDATE tensors SET role = role || 's'", "role is not input or output"),
        ("UPDATE tensors SET type = 'real'", "type is not an element type"),
        ("UPDATE tensors SET shape = '[1,]'", "shape is not a list"),
    ],
)
def test_damage_is_named(change, message):
    error = error_of("report", version_1(change))
    assert "v1.db: the saved run is damaged" in error
    assert message in error


def test_a_file_that_is_cut_short():
    path = Path(version_1())
    path.write_bytes(path.read_bytes()[:-4096])
    assert "v1.db" in error_of("report", path)


def test_the_run_replaces_neither_the_model_nor_another_output():
    Path("digits.onnx").write_bytes(DIGITS.read_bytes())
    assert "would replace" in error_of("profile", "digits.onnx", "-o", "./digits.onnx", status=2)
    assert Path("digits.onnx").read_bytes() == DIGITS.read_bytes()
    assert "same" in error_of("profile", "digits.onnx", "-o", "same", "--csv", "same")
    tercel("profile", "digits.onnx", "--runs", 1, "-o", "run.db", "--csv", "run.csv")
