"""A damaged profile gives a report, or an error that names the file."""

import random
from pathlib import Path

import pytest

import tercel
from support import dbg
from support.ascend import write_kernel_details, write_op_summary

ROWS = [
    {"name": "a,b", "type": "MatMul", "duration_us": "53.741", "input_shapes": "2,3;3,5"},
    {"name": "a,b", "type": "Cast", "core": "AI_CPU", "state": "dynamic", "step": 2},
]
TOTALS = b"OP Type,Core Type,Count,Total Time(us),Min Time(us),Max Time(us)\nCast,AI_CORE,3,9.5,1,6\n"
PIECES = [b"", b"\0", b"\xff" * 4, b'"', b",", b";", b"\n", b"-", b"e99", b"9" * 19]


def dbg_content():
    operator = dbg.operator(
        dbg.field(dbg.NAME, "fused"),
        dbg.field(dbg.ORIGINAL_NAMES, dbg.sized("conv"), dbg.sized("relu")),
        dbg.records(dbg.INPUTS, dbg.input_record(dbg.shapes([1, 3]))),
        dbg.records(dbg.OUTPUTS, dbg.output_record(dbg.shape([1, 5]))),
        dbg.records(dbg.WORKSPACES, dbg.workspace_record(0, 16, 32)),
        dbg.records(dbg.MEMORY, dbg.memory_record(1, 2, 3, 4, 10)),
    )
    return dbg.dbg_file(operator, operator)


CONTENTS = {
    "kernel_details.csv": lambda: Path(write_kernel_details("whole.csv", ROWS)).read_bytes(),
    "op_summary.csv": lambda: Path(write_op_summary("whole.csv", ROWS)).read_bytes(),
    "op_statistic.csv": lambda: TOTALS,
    "net.dbg": dbg_content,
}


def damaged(content, generator):
    for _ in range(generator.randint(1, 3)):
        at = generator.randrange(len(content))
        piece = generator.choice([generator.randbytes(1), generator.choice(PIECES)])
        content = content[:at] + piece + content[at + generator.choice([len(piece), 1]) :]
    return content


@pytest.mark.parametrize("name", CONTENTS)
def test_random_damage(name):
    content, generator = CONTENTS[name](), random.Random(0)
    counts, errors = [], []
    for _ in range(100):
        Path(name).write_bytes(damaged(content, generator))
        try:
            report = tercel.report(name)
        except tercel.Error as error:
            errors.append(str(error))
        else:
            counts.append((report["tasks"], sum(report["states"].values())))
    assert counts
    assert errors
    assert all(tasks == by_state for tasks, by_state in counts)
    assert [error for error in errors if name not in error] == []
