"""What `tercel profile` says of each step. FLOPs and bytes are worked out by hand."""

import contextlib
import sqlite3
import time
from pathlib import Path

import numpy as np
import onnx
import onnx.numpy_helper
import pytest

from support.command import error_of, parse_model, save_array, save_model, tercel, tercel_json
from support.keras_files import archive_members


def model_of(text, **weight_shapes):
    model = parse_model(text)
    random = np.random.default_rng(0)
    for name, shape in weight_shapes.items():
        values = random.uniform(0.1, 1, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return save_model(model)


def steps_of(model, *arguments):
    """The rows of the saved run, each with its nodes, inputs and outputs."""
    tercel("profile", model, "--runs", 3, "--threads", 1, "-o", "run.db", *arguments)
    with contextlib.closing(sqlite3.connect("run.db")) as database:
        database.row_factory = sqlite3.Row
        rows = database.execute("SELECT * FROM steps ORDER BY step")
        steps = [dict(row, nodes=set(), input=[], output=[]) for row in rows]
        for row in database.execute("SELECT * FROM nodes"):
            steps[row["step"]]["nodes"].add(row["name"])
        for row in database.execute("SELECT * FROM tensors ORDER BY position"):
            steps[row["step"]][row["role"]].append(row["type"] and row["type"] + row["shape"])
    return steps


def column(steps, key):
    return [step[key] for step in steps]


def dense_layers(batch):
    text = f"""g (float[{batch}, 16] x) => (float[] y) {{
        a = MatMul(x, w1)  b = Add(a, bias)  c = Relu(b)  d = MatMul(c, w2)  y = MatMul(d, w3) }}"""
    return model_of(text, w1=[16, 32], bias=[32], w2=[32, 8], w3=[8, 4])


def test_dense_layers():
    steps = steps_of(dense_layers(2))
    assert column(steps, "nodes") == [{"a", "b", "c"}, {"d"}, {"y"}]
    assert {(step["type"], step["kernel"], step["dynamic_cause"]) for step in steps} == {
        ("MatMul", "gemm", None)
    }
    assert (steps[0]["input"], steps[0]["output"]) == (
        ["float[2,16]", "float[16,32]", "float[32]"],
        ["float[2,32]"],
    )
    assert column(steps, "flops") == [2 * 2 * 16 * 32, 2 * 2 * 32 * 8, 2 * 2 * 8 * 4]
    assert column(steps, "bytes") == [4 * (32 + 512 + 32 + 64), 4 * (64 + 256 + 16), 4 * (16 + 32 + 8)]
    assert column(steps, "live_bytes") == [4 * 64, 4 * (64 + 16), 4 * 16]


def test_the_plain_path_has_a_step_for_each_node():
    steps = steps_of(dense_layers(2), "--no-optimize")
    assert [(step["name"], step["kernel"]) for step in steps] == [(name, "plain") for name in "abcdy"]


def test_a_step_is_dynamic_until_its_dimension_is_pinned():
    model = dense_layers("batch")
    steps = steps_of(model, "-i", save_array("x.npy", np.ones([5, 16])))
    assert set(column(steps, "dynamic_cause")) == {"the input dimension 'batch'"}
    assert steps[0]["flops"] == 2 * 5 * 16 * 32
    text = tercel("profile", model, "--runs", 1).stdout
    assert (text.count("--shape x=1,16"), "made-up inputs" in text, "atc" in text.split()) == (1, True, False)
    assert set(column(steps_of(model, "--dim", "batch=5"), "dynamic_cause")) == {None}


def test_causes_read_as_one_phrase():
    model = model_of("g (float[a, b, c] x) => (int64[] y) { y = NonZero(x) }")
    [step] = steps_of(model)
    assert step["dynamic_cause"] == (
        "the input dimensions 'a', 'b' and 'c', and the data that reaches node 'y' (NonZero)"
    )


@pytest.mark.parametrize(
    ("equation", "shapes", "multiply_adds"),
    [
        ("bij,bjk->bik", [[2, 3, 4], [2, 4, 5]], 2 * 3 * 4 * 5),
        ("...j,jk", [[2, 3, 4], [4, 5]], 2 * 3 * 4 * 5),
        ("ij,jk->k", [[3, 4], [4, 5]], 4 * 5),  # The sum over i needs no product.
        ("ij,jk,kl->il", [[2, 3], [3, 4], [4, 5]], 2 * 3 * 4 + 2 * 4 * 5),
        ("ii->", [[3, 3]], 0),
    ],
)
def test_an_einsum_counts_its_products(equation, shapes, multiply_adds):
    names = "pqr"[: len(shapes)]
    inputs = ", ".join(f"float{shape} {name}" for shape, name in zip(shapes, names, strict=True))
    model = model_of(f'g ({inputs}) => (y) {{ y = Einsum<equation = "{equation}">({", ".join(names)}) }}')
    assert sum(column(steps_of(model), "flops")) == 2 * multiply_adds
    assert tercel_json("inspect", model)["flops"] == 2 * multiply_adds


def test_the_times_agree_with_each_other_and_with_the_clock():
    start = time.perf_counter()
    report = tercel_json("profile", dense_layers(64), "--runs", 5000, "--threads", 2)
    elapsed_us = (time.perf_counter() - start) * 1e6
    run = report["run"]
    assert (run["runs"], run["threads"]) == (5000, 2)
    assert 0 < run["runs"] / 4 * run["median_us"] < elapsed_us
    assert min(run["peak_gflops"], run["peak_gbytes_per_second"]) > 0
    for step in report["operators"]:
        assert 0 < step["p10_us"] <= step["median_us"] <= step["p90_us"]
        assert step["median_us"] <= run["median_us"]
        assert step["share_of_peak"] >= 0.9 * step["flops"] / (run["peak_gflops"] * 1e3 * step["median_us"])


def least_times(model):
    """In microseconds, what each step's share of the peak is taken from. They do not depend on its time."""
    run = tercel_json("profile", model, "--runs", 1, "--threads", 1, "-o", "run.db")["run"]
    with contextlib.closing(sqlite3.connect("run.db")) as database:
        return run, dict(database.execute("SELECT name, share_of_peak * median_us FROM steps"))


def test_a_step_that_overwrites_its_input_is_held_against_that_memory_once():
    _, least = least_times(
        save_model("""g (float[64, 64] x) => (float[] y) {
        [apart] a = Sin(x)
        b = Softmax(a)
        [in_place] c = Neg(b)
        y = Softmax(c)
    }""")
    )
    assert least["in_place"] <= 0.501 * least["apart"]


def test_weights_that_no_cache_keeps_are_held_against_main_memory():
    text = "g (float[1, 64] x) => (float[] y) { [small] a = MatMul(x, w)  b = Relu(a)  y = MatMul(b, v) }"
    run, least = least_times(model_of(text, w=(64, 1024), v=(1024, 16384)))
    assert least["small"] >= 0.99 * 64 * 1024 * 4 / (run["peak_gbytes_per_second"] * 1e3)


def test_runs_must_be_positive():
    assert "--runs" in error_of("profile", dense_layers(1), "--runs", 0, status=2)


def test_steps_that_run_in_bands_are_one():
    text = """g (float[1, 8, 96, 96] x) => (float[] y) {
        a = Conv(x, w1)  b = Relu(a)  c = Conv<group = 64, pads = [1, 1, 1, 1]>(b, w2)  y = Conv(c, w3) }"""
    steps = steps_of(model_of(text, w1=[64, 8, 1, 1], w2=[64, 1, 3, 3], w3=[4, 64, 1, 1]))
    assert column(steps, "type") == ["Transpose", "Conv", "Transpose"]
    chain, pixels, weights = steps[1], 96 * 96, 64 * 8 + 64 * 9 + 4 * 64
    assert (chain["name"], chain["kernel"], chain["nodes"]) == ("a", "bands", set("abcy"))
    assert chain["input"] == ["float[1,96,96,8]", "float[64,8,1,1]", "float[64,1,3,3]", "float[4,64,1,1]"]
    assert chain["output"] == ["float[1,96,96,4]"]
    assert (chain["flops"], chain["bytes"]) == (2 * pixels * weights, 4 * (pixels * (8 + 4) + weights))
    assert chain["live_bytes"] == 4 * pixels * (8 + 4)


FUSIONS = {
    "Conv": """g (float[1, 4, 8, 8] x) => (float[] y) <int64[8] pads = {0, 0, 1, 1, 0, 0, 1, 1}> {
        a = Pad(x, pads)  b = Conv(a, w)  c = BatchNormalization(b, v, v, v, v)
        d = Sigmoid(c)  y = Mul(c, d) }""",
    "Gelu": """g (float[8] x) => (float[] y) <float root = {1.4142135}, float one = {1}, float half = {0.5}> {
        a = Div(x, root)  b = Erf(a)  c = Add(b, one)  d = Mul(x, c)  y = Mul(d, half) }""",
    "LayerNormalization": """g (float[2, 4] x) => (float[] y)
        <int64[1] last = {-1}, float two = {2}, float tiny = {0.00001}> {
        a = ReduceMean(x, last)  b = Sub(x, a)  c = Pow(b, two)  d = ReduceMean(c, last)  e = Add(d, tiny)
        f = Sqrt(e)  h = Div(b, f)  y = Mul(h, v) }""",
    "Attention": """g (float[2, 6, 8] x) => (float[] y) <float scale = {0.25}> {
        a = Transpose<perm = [0, 2, 1]>(x)  b = MatMul(x, a)  c = Mul(b, scale)  d = Softmax(c)
        y = MatMul(d, x) }""",
    "Elementwise": "g (float[4096] x) => (float[] y) { a = Relu(x)  b = Tanh(x)  y = Add(a, b) }",
}


@pytest.mark.parametrize("kind", FUSIONS)
def test_a_fused_step_names_all_of_its_nodes(kind):
    [step] = [s for s in steps_of(model_of(FUSIONS[kind], w=[4, 4, 3, 3], v=[4])) if s["type"] == kind]
    assert step["nodes"] == {node.output[0] for node in parse_model(FUSIONS[kind]).graph.node}


def test_only_what_moves_is_counted():
    text = """g (int64[3] i, float[24] x) => (float[] y) <int64[1] flat = {24}> {
        rows = Gather(table, i)  view = Reshape(rows, flat)  square = Mul(x, x)
        y = Concat<axis = 0>(view, square, x) }"""
    steps = steps_of(model_of(text, table=[1000, 8]))
    # The first two parts of the Concat are computed in their places.
    assert {step["name"]: step["bytes"] for step in steps} == {
        "rows": 3 * 8 + 2 * 96,
        "square": 2 * 96,
        "y": 2 * 96,
    }


def test_steps_whose_shapes_depend_on_data():
    text = """g (float[6] x) => (float[] y) <int64[1] flat = {-1}> {
        a = Relu(x)  found = NonZero(a)  view = Reshape(found, flat)  y = Cast<to = 1>(view) }"""
    steps = steps_of(model_of(text), "-i", save_array("x.npy", [1, -1, 2, 0, 3, 4]))
    assert column(steps, "kernel") == ["vector", "plain", "view", "vector"]
    assert column(steps, "dynamic_cause") == [None] + 3 * ["the data that reaches node 'found' (NonZero)"]
    assert column(steps, "output") == [["float[6]"], ["int64[1,4]"], ["int64[4]"], ["float[4]"]]
    assert column(steps, "bytes") == [24 + 24, 24 + 32, 8, 32 + 16]  # The view reads only its new shape.
    assert column(steps, "live_bytes") == [24, 24 + 32, 32, 32 + 16]


def test_a_loop_is_one_step_of_unknown_cost():
    text = """g (int64 n, float[4] x) => (float[4] y) {
        y = Loop(n, , x) <body = body (int64 i, bool go, float[4] before) => (bool on, float[4] after) {
            on = Identity(go)  after = Add(before, x) }> }"""
    [loop] = steps_of(model_of(text))
    assert (loop["type"], loop["kernel"], loop["flops"], loop["share_of_peak"]) == (
        "Loop",
        "subgraph",
        None,
        None,
    )


def test_sequences_and_strings():
    text = (
        """g (int64[2] x) => (seq(string[2]) y) { words = Cast<to = 8>(x)  y = SequenceConstruct(words) }"""
    )
    cast, sequence = steps_of(model_of(text), "-i", save_array("x.npy", [7, 1234], np.int64))
    assert (cast["output"], cast["bytes"], cast["dynamic_cause"]) == (["string[2]"], 16 + len("71234"), None)
    assert (sequence["output"], sequence["bytes"]) == ([None], 0)
    assert "(SequenceConstruct)" in sequence["dynamic_cause"]


def test_a_model_without_steps():
    assert steps_of(model_of("g (float[2] x) => (float[2] y) { y = Identity(x) }")) == []


def test_an_error_in_a_run_names_the_type_that_the_model_has():
    model = model_of("g (float[1, 4, H, W] x) => (float[] y) { y = Conv(x, w) }", w=[4, 4, 3, 3])
    assert "node 'y' (Conv)" in error_of("profile", model)
    model = model_of("g (float[1, K] x) => (float[] y) { y = Gemm(x, w) }", w=[4, 4])
    assert "node 'y' (Gemm)" in error_of("profile", model)


def test_no_output_replaces_a_file_of_an_unzipped_keras_model():
    Path("net").mkdir()
    members = archive_members()
    for name, content in members.items():
        Path("net", name).write_bytes(content)
    for name, content in members.items():
        assert "also an input" in error_of("profile", "net", "--runs", 1, "--csv", f"net/{name}")
        assert Path("net", name).read_bytes() == content


def test_no_output_replaces_external_weights():
    model = dense_layers(2)
    tercel("profile", model, "--runs", 1, "-o", "run.db")
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="weights")
    before = Path("weights").read_bytes()
    assert "would replace" in error_of("profile", model, "-o", "weights", status=2)
    assert "also an input" in error_of("profile", model, "--csv", "weights")
    assert "also an input" in error_of("report", "run.db", "--model", model, "--html", "weights")
    assert Path("weights").read_bytes() == before
