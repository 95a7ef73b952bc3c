"""A database is read whole, left as it was, and not trusted."""

import contextlib
import ctypes
import json
import os
import shutil
import sqlite3
import subprocess

import pytest

from support.command import error_of, tercel, tercel_json
from support.ge_info import LAYOUTS, write_table


@pytest.fixture
def path(tmp_path):
    return write_table(tmp_path / "capture" / "ge_info.db", "TaskInfo", LAYOUTS["2024-03"], [{}] * 300)


@contextlib.contextmanager
def after_running(path, script):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(script)
        yield


def run_script(path, script):
    with after_running(path, script):
        pass


def state_of(folder):
    return folder.stat().st_mtime_ns, {file.name: file.read_bytes() for file in folder.iterdir()}


def copy_in_mid_write(path, script):
    """What a writer leaves when it dies."""
    with after_running(path, script):
        return shutil.copytree(path.parent, path.parent.with_name("copy")) / path.name


@pytest.mark.parametrize("mode", ["DELETE", "PERSIST", "TRUNCATE", "WAL"])
def test_nothing_is_written_in_any_journal_mode(path, mode):
    run_script(path, f"PRAGMA journal_mode = {mode}; DELETE FROM TaskInfo WHERE rowid > 100")
    path.chmod(0o444)
    path.parent.chmod(0o555)
    before = state_of(path.parent)
    assert tercel_json("report", path)["tasks"] == 100
    assert state_of(path.parent) == before


def obey_permissions():
    """Root writes anywhere, unless it gives that up for the programs that it starts."""
    pr_capbset_drop, cap_dac_override = 24, 1
    ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0)


@pytest.mark.parametrize("has_log", [False, True])
def test_wal_mode_on_read_only_media(path, has_log):
    script = "PRAGMA journal_mode = WAL; DELETE FROM TaskInfo WHERE rowid > 100"
    copy = copy_in_mid_write(path, script)
    path = copy if has_log else path
    for file in path.parent.iterdir():
        file.chmod(0o444)
    path.parent.chmod(0o555)
    if subprocess.run(["test", "-w", path.parent], preexec_fn=obey_permissions).returncode == 0:
        pytest.skip("this process cannot give up writing")
    assert json.loads(tercel("report", path, "--json", preexec_fn=obey_permissions).stdout)["tasks"] == 100


@pytest.mark.parametrize("through_link", [False, True])
def test_rows_in_the_log_are_read(path, tmp_path, monkeypatch, through_link):
    copy = copy_in_mid_write(path, "PRAGMA journal_mode = WAL; INSERT INTO TaskInfo SELECT * FROM TaskInfo")
    link = tmp_path / "link.db"
    link.symlink_to(copy)
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    before = state_of(copy.parent)
    assert tercel_json("report", link if through_link else copy)["tasks"] == 600
    assert state_of(copy.parent) == before
    assert not any(temporary.iterdir())


def test_a_log_that_cannot_be_copied_is_not_ignored(path, tmp_path):
    copy = copy_in_mid_write(path, "PRAGMA journal_mode = WAL; DELETE FROM TaskInfo")
    result = tercel("report", copy, status=1, env=os.environ | {"TMPDIR": str(tmp_path / "missing")})
    assert "ge_info.db-wal" in result.stderr


def test_a_hot_journal_is_refused(path):
    script = "PRAGMA cache_size = 1; BEGIN; UPDATE TaskInfo SET op_name = hex(zeroblob(500))"
    assert "ge_info.db-journal shows a write that has not finished" in error_of(
        "report", copy_in_mid_write(path, script)
    )


@pytest.mark.parametrize("name", ["a?mode=rw.db", "a#b.db", "a%41 b.db", "性能.db", "file:a.db", ":memory:"])
def test_odd_names(path, monkeypatch, name):
    monkeypatch.chdir(path.parent)
    path.rename(name)
    assert tercel_json("report", name)["tasks"] == 300


def test_a_view_is_never_run(path):
    endless = "WITH RECURSIVE n(op_name) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n"
    run_script(path, f"DROP TABLE TaskInfo; CREATE VIEW TaskInfo AS {endless}")
    assert tercel_json("report", path)["tasks"] == 0


def test_a_computed_column_is_refused(path):
    run_script(path, "ALTER TABLE TaskInfo ADD COLUMN extra AS (hex(op_name))")
    assert "table 'TaskInfo' has a computed column" in error_of("report", path)


@pytest.mark.parametrize("damage", [lambda data: data[:-4096], lambda data: data[:-4096] + bytes(4096)])
def test_a_damaged_file(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    assert "ge_info.db: the database is damaged" in error_of("report", path)
