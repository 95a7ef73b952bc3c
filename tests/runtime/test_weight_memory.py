"""Weights and arenas large enough to be put on huge pages, and to have their file's pages dropped."""

import os
from pathlib import Path

import numpy as np
import onnx

import tercel
from support.blocks import Blocks
from support.oracle import random, run_oracle
from support.rewriting import make_model

IDS = np.array([0, 9000, 19999])


def large_model():
    """The table serves a Gather and a product, and the matrix two products."""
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


def test_a_table_in_blocks_that_is_also_the_output_is_held_once(tmp_path):
    weights, feeds = Blocks(512, 8000), {"ids": np.int64([7999, 3])}
    nodes = f"""table = Reshape(w, flat)
        e = com.microsoft.GatherBlockQuantized<block_size = 32>(table, ids, s)  y = {weights.call("e")}"""
    model = make_model(nodes, feeds, weights.constants | {"flat": np.int64([8000, 256])})
    held_once = sum(each.nbytes for each in weights.inputs)
    (tmp_path / "tied.onnx").write_bytes(model.SerializeToString())
    session = tercel.Session(tmp_path / "tied.onnx", memory_budget=held_once * 7 // 4)
    np.testing.assert_allclose(session.run(None, feeds)[0], run_oracle(model, feeds)[0], atol=1e-4)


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
