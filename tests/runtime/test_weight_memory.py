"""Weights and arenas large enough to be put on huge pages, and to have their file's pages dropped."""

import os
from pathlib import Path

import numpy as np
import onnx

import tercel
from support.oracle import random

IDS = np.array([0, 9000, 19999])


def large_model():
    """The table is both copied and packed, and the matrix is packed twice."""
    table, matrix = random([20000, 67]), random([67, 1000])
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 18]>
        large (int64[3] ids) => (float[3, 20000] tied, float[3, 1000] a, float[3, 1000] b) {
            rows = Gather (table, ids)
            tied = Gemm <transB = 1> (rows, table)
            a = MatMul (rows, matrix)
            positive = Relu (rows)
            b = MatMul (positive, matrix)
        }""")
    for name, array in {"table": table, "matrix": matrix}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    rows = table[IDS].astype(np.float64)
    return model.SerializeToString(), [rows @ table.T, rows @ matrix, rows.clip(0) @ matrix]


def assert_gives(session, expected):
    for output, wanted in zip(session.run(None, {"ids": IDS}), expected, strict=True):
        np.testing.assert_allclose(output, wanted, atol=1e-4)


def test_a_session_outlives_its_file(tmp_path):
    content, expected = large_model()
    path = tmp_path / "large.onnx"
    path.write_bytes(content)
    session = tercel.Session(path)
    path.write_bytes(b"")
    assert_gives(session, expected)


def test_the_bytes_of_a_caller_are_left_alone():
    content, expected = large_model()
    before = bytearray(content)
    assert_gives(tercel.Session(content), expected)
    assert content == before


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def test_the_memory_of_one_huge_input_is_given_back():
    session = tercel.Session(b"""<ir_version: 8, opset_import: ["" : 18]> g (float[N, 1] x) => (y) {
        row = Transpose (x)  table = Sub (x, row)  y = ReduceMax (table) }""")
    assert session.run(None, {"x": np.arange(6000, dtype=np.float32)[:, None]})[0] == 5999
    while_huge = resident_megabytes()
    for _ in range(12):
        assert session.run(None, {"x": np.float32([[1], [4]])})[0] == 3
    assert resident_megabytes() < while_huge - 100
