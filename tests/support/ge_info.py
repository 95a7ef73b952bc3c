"""Writes ge_info.db and ascend_task.db from the description of their layouts."""

import contextlib
import sqlite3
from pathlib import Path

NONE = 4294967295
_TENSORS = (
    "tensor_num input_formats input_data_types input_shapes output_formats output_data_types output_shapes"
)
_START = "model_id op_name stream_id task_id"
_MIDDLE = "op_state task_type op_type index_id thread_id timestamp batch_id"
_MIXED = f"{_START} block_dim mix_block_dim {_MIDDLE}"
_RENAMED = f"{_START} block_num mix_block_num {_MIDDLE} {_TENSORS} device_id context_id op_flag hashid"
LAYOUTS = {
    "2022-05": f"{_START} block_dim {_MIDDLE}",
    "2022-11 context": f"{_START} block_dim {_MIDDLE} context_id",
    "2022-11 mix": f"{_MIXED} context_id",
    "2023-08 device": f"{_MIXED} device_id context_id",
    "2023-08 tensors": f"{_MIXED} {_TENSORS} device_id context_id",
    "2023-09": f"{_MIXED} {_TENSORS} device_id context_id op_flag",
    "2024-03": f"{_MIXED} {_TENSORS} device_id context_id op_flag hashid",
    "2026-01": _RENAMED,
    "2026-06": f"{_RENAMED} grid_dim block_dim",
}
TENSOR_INFO = f"model_id stream_id task_id {_TENSORS} index_id timestamp batch_id"
ASCEND_TASK = "model_id index_id stream_id task_id context_id batch_id start_time duration host_task_type"

_IDS = {"model_id": 1, "index_id": 1, "stream_id": 2, "task_id": 0, "batch_id": 0, "context_id": NONE}
_DEFAULTS = _IDS | {
    "op_name": "op",
    "op_type": "Add",
    "op_state": "0",
    "task_type": "AI_CORE",
    "block_num": 8,
    "mix_block_num": 0,
    "device_id": 0,
    "thread_id": 77,
    "timestamp": 1,
    "tensor_num": 2,
    "start_time": 0,
    "duration": 1000,
}


def write_table(path, table, columns, rows):
    """Rows are dicts by today's column names. A text that they leave out is N/A."""
    columns = columns.split()
    renamed = {} if "block_num" in columns else {"block_dim": "block_num", "mix_block_dim": "mix_block_num"}
    keys = [renamed.get(column, column) for column in columns]
    types = ["NUMERIC" if isinstance(_DEFAULTS.get(key), int) else "TEXT" for key in keys]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(
            f"CREATE TABLE {table} ({', '.join(map(' '.join, zip(columns, types, strict=True)))})"
        )
        database.executemany(
            f"INSERT INTO {table} VALUES ({','.join('?' * len(keys))})",
            ([row.get(key, _DEFAULTS.get(key, "N/A")) for key in keys] for row in rows),
        )
    return path


def write_task_info(capture, rows, layout="2026-06"):
    return write_table(Path(capture, "host/sqlite/ge_info.db"), "TaskInfo", LAYOUTS[layout], rows)


def write_ascend_task(capture, rows, device=0):
    return write_table(
        Path(capture, f"device_{device}/sqlite/ascend_task.db"), "AscendTask", ASCEND_TASK, rows
    )
