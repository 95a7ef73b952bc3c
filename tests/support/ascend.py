"""Builds Ascend captures from the description of their formats.

A row is a dict with any keys of `DEFAULTS`. Without `start_us`, it starts as the one before it ends.
"""

import contextlib
import csv
import sqlite3
from decimal import Decimal
from pathlib import Path

EPOCH_US = 1_736_408_883_000_000
DEFAULTS = {
    "step": 1,
    "device": 0,
    "task_id": None,
    "stream": 2,
    "name": "op",
    "type": "Add",
    "state": "static",
    "core": "AI_CORE",
    "start_us": None,
    "duration_us": 10,
    "blocks": 24,
    "mix_blocks": 0,
    "input_shapes": "16,256",
    "input_types": "FLOAT16",
    "input_formats": "ND",
    "output_shapes": "16,256",
    "output_types": "FLOAT16",
    "output_formats": "ND",
}
_HEADINGS = (
    "Step Id,Device_id,Task ID,Stream ID,Name,Type,OP State,Accelerator Core,Start Time(us),Duration(us),"
    "Block Dim,Mix Block Dim,Input Shapes,Input Data Types,Input Formats,Output Shapes,Output Data Types,"
    "Output Formats"
)
KERNEL_DETAILS = dict(zip(DEFAULTS, _HEADINGS.split(","), strict=True))
OP_SUMMARY = KERNEL_DETAILS | {
    "step": "Infer ID",
    "name": "Op Name",
    "type": "OP Type",
    "core": "Task Type",
    "start_us": "Task Start Time(us)",
    "duration_us": "Task Duration(us)",
}


def _completed(rows):
    end = Decimal(EPOCH_US)
    for number, given in enumerate(rows):
        assert given.keys() <= DEFAULTS.keys()
        row = DEFAULTS | {"task_id": number, "start_us": end} | given
        with contextlib.suppress(ArithmeticError):
            end = Decimal(str(row["start_us"])) + Decimal(str(row["duration_us"]))
        for key in ("input_shapes", "output_shapes"):
            if row[key] not in (None, "N/A"):
                row[key] = f'"{row[key]}"'
        yield {key: "N/A" if value is None else value for key, value in row.items()}


def _new_file(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(path)


def write_kernel_details(path, rows, without=(), headings=KERNEL_DETAILS):
    """`without` names the keys whose columns are left out. None is written as N/A."""
    keys = [key for key in headings if key not in without]
    with _new_file(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(headings[key] for key in keys)
        for row in _completed(rows):
            writer.writerow(f"{row[key]}\t" if key == "start_us" else row[key] for key in keys)
    return path


def write_op_summary(path, rows, without=()):
    return write_kernel_details(path, rows, without, OP_SUMMARY)


def write_unified_database(path, rows, newest=True, wal=False):
    """An msprof_*.db, in the newest layout or the oldest. Rows whose core is HCCL are communication."""
    strings = {}

    def string(text):
        return strings.setdefault(text, len(strings))

    def insert(table, **cells):
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(f'{c} INTEGER' for c in cells)})")
        database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(cells))})", [*cells.values()])

    with contextlib.closing(sqlite3.connect(_new_file(path))) as database, database:
        database.execute(f"PRAGMA journal_mode = {'WAL' if wal else 'MEMORY'}")
        database.execute("PRAGMA synchronous = OFF")
        for number, row in enumerate(_completed(rows)):
            start = int(Decimal(str(row["start_us"])) * 1000)
            times = {"startNs": start, "endNs": start + int(Decimal(str(row["duration_us"])) * 1000)}
            name, kind = string(row["name"]), string(row["type"])
            if row["core"] == "HCCL":
                device = {"deviceId": row["device"]} if newest else {}
                insert("COMMUNICATION_OP", opName=name, opType=kind, **times, **device)
                continue
            ids = {"deviceId": row["device"], "streamId": row["stream"], "taskId": row["task_id"]}
            insert("TASK", **times, **ids, globalTaskId=number, taskType=string("KERNEL_AICORE"))
            info = {"name": name, "globalTaskId": number, "opType": kind, "taskType": string(row["core"])}
            for side in ("input", "output"):
                for column, key in {"Shapes": "shapes", "DataTypes": "types", "Formats": "formats"}.items():
                    info[side + column] = string(row[f"{side}_{key}"])
            if newest:
                info |= {"blockNum": row["blocks"], "mixBlockNum": row["mix_blocks"]}
                info |= {"opState": string(row["state"]), "blockDim": string("N/A")}
            else:
                info |= {"blockDim": row["blocks"], "mixBlockDim": row["mix_blocks"]}
            insert("COMPUTE_TASK_INFO", **info)
        database.execute("CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT)")
        database.executemany("INSERT INTO STRING_IDS VALUES (?, ?)", [(n, s) for s, n in strings.items()])
    return path
