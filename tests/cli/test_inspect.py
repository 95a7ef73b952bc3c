"""`tercel inspect`. The expected figures are worked out by hand."""

import pytest

from support.command import DIGITS, error_of, parse_model, save_model, tercel, tercel_json

DIGITS_PARAMETERS = 64 * 64 + 64 + 64 * 10 + 10
DIGITS_FLOPS = 2 * (64 * 64 + 64 * 10)


def test_an_open_batch_is_taken_as_1():
    summary = tercel_json("inspect", DIGITS)
    assert summary["inputs"] == [{"name": "image", "type": "tensor(float)", "shape": ["batch", 8, 8]}]
    assert summary["outputs"] == [{"name": "probabilities", "type": "tensor(float)", "shape": ["batch", 10]}]
    assert summary["opsets"] == {"ai.onnx": 18}
    assert (summary["parameters"], summary["weight_bytes"]) == (DIGITS_PARAMETERS, 4 * DIGITS_PARAMETERS)
    assert (summary["flops"], summary["open_dims_as_one"]) == (DIGITS_FLOPS, True)
    assert summary["types"] == {"Gemm": 2, "Flatten": 1, "Relu": 1, "Softmax": 1}
    assert summary["states"] == {"static": 0, "dynamic": 5, "unknown": 0}
    assert summary["causes"] == [{"cause": "the input dimension 'batch'", "count": 5, "pin": "--dim batch=N"}]
    assert summary["unsupported"] == []


def test_the_text_has_the_same_figures():
    text = tercel("inspect", DIGITS).stdout
    for part in ["float[batch, 10]", "4,810", "9.47 k", "18.8 KiB", "dimensions as 1", "--dim batch=N"]:
        assert part in text


@pytest.mark.parametrize(
    "pins", ["--dim batch=100", "--shape image=100,8,8", "--shape image=100,8,8 --dim batch=100"]
)
def test_pins_make_it_static(pins):
    summary = tercel_json("inspect", DIGITS, *pins.split())
    assert summary["states"] == {"static": 5, "dynamic": 0, "unknown": 0}
    assert (summary["flops"], summary["open_dims_as_one"]) == (100 * DIGITS_FLOPS, False)
    hidden_layer = 100 * 64 * 4
    assert hidden_layer <= summary["arena_bytes"] <= 3 * hidden_layer


def test_each_cause_has_the_option_that_pins_it():
    model = save_model("""g (float[N, 2] a, float[N, 2] b, float[?, 3] c, float[] d, float[4] e)
        => (float[] p, float[] q, float[] r, int64[] s) {
        p = Add(a, b)
        q = Identity(c)
        r = Identity(d)
        fixed = Identity(e)
        found = NonZero(fixed)
        s = Identity(found)
    }""")
    summary = tercel_json("inspect", model, "--ops")
    assert [(cause["pin"], cause["count"]) for cause in summary["causes"]] == [
        ("--dim N=N", 1),
        ("--shape c=N,3", 1),
        ("--shape d=N,...", 1),
        (None, 2),
    ]
    assert [op["name"] for op in summary["operators"] if op["state"] == "static"] == ["fixed"]
    assert summary["operators"][-1]["causes"] == ["the data that reaches node 'found' (NonZero)"]
    assert summary["arena_bytes"] is None


def test_a_function_call_is_one_operator_whatever_its_name():
    model = parse_model("""<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
        g (float[3, 3] x) => (float[3, 3] y) { cube = local.Cube(x) y = MatMul(cube, x) }
        <domain: "local", opset_import: ["" : 21]>
        Cube (a) => (c) { b = MatMul(a, a) c = MatMul(b, a) }""")
    for node in model.graph.node:
        node.name = "twin"
    operators = tercel_json("inspect", save_model(model), "--ops")["operators"]
    assert [(op["type"], op["flops"]) for op in operators] == [("local.Cube", 4 * 27), ("MatMul", 2 * 27)]


def test_costs_are_unknown_if_a_size_of_1_does_not_work():
    model = save_model("g (float[N] x) => (float[] y) <int64[2] s = {2, 3}> { y = Reshape(x, s) }")
    summary = tercel_json("inspect", model)
    assert (summary["flops"], summary["arena_bytes"]) == (None, None)
    assert "unknown" in tercel("inspect", model).stdout


def test_an_unsupported_model_is_still_described():
    model = save_model("""<ir_version: 10, opset_import: ["" : 21, "acme" : 1]>
        g (float[2] x) => (float[2] y) { a = Identity(x) b = acme.Foo(a) c = acme.Foo(b) y = acme.Bar(c) }""")
    summary = tercel_json("inspect", model)
    assert summary["states"] == {"static": 1, "dynamic": 0, "unknown": 3}
    assert [each["count"] for each in summary["unsupported"]] == [2, 1]
    assert summary["flops"] is None
    _, verdict = tercel("inspect", model).stdout.split("Tercel cannot run this model")
    assert "acme.Foo" in verdict
    assert "acme.Bar" in verdict


def test_an_unknown_dimension_is_refused():
    assert "did you mean 'batch'?" in error_of("inspect", DIGITS, "--dim", "bacth=1")


def test_a_huge_pool_is_not_prepared():
    """Its tables would take terabytes, so the arena stays unknown."""
    text = f"g (float[1, 3, {2**40}] x) => (y) {{ y = AveragePool<kernel_shape = [2]>(x) }}"
    summary = tercel_json("inspect", save_model(text))
    assert summary["outputs"][0]["shape"] == [1, 3, 2**40 - 1]
    assert summary["arena_bytes"] is None


@pytest.mark.parametrize("call", ["Conv(x, w)", "DeformConv(x, w, x)", "MatMul(w, x)", "Gemm(v, v, x)"])
def test_flops_are_unknown_without_a_rank(call):
    model = save_model(f"g (float[] x, float[1, 1, 2, 2] w, float[2] v) => (y) {{ y = {call} }}")
    assert tercel_json("inspect", model)["flops"] is None


def steps_of(text):
    operators = tercel_json("inspect", save_model(text), "--ops")["operators"]
    return {op["name"]: ([step["type"] for step in op["steps"]], op.get("near_miss", "")) for op in operators}


PRODUCT = "<float[2, 2] w = {1, 2, 3, 4}, float[2] b = {1, 2}> { p = MatMul(x, w) "


def test_fused_operators_share_a_step_and_folded_ones_have_none():
    model = save_model("g (float[3, 2] x) => (y) " + PRODUCT + "c = Neg(b)  s = Add(p, c)  y = Relu(s) }")
    steps = {op["name"]: op["steps"] for op in tercel_json("inspect", model, "--ops")["operators"]}
    product = [{"number": 1, "type": "MatMul"}]
    assert steps == {"p": product, "c": [], "s": product, "y": product}
    assert tercel("inspect", model, "--ops").stdout.count("1 MatMul") == 3


@pytest.mark.parametrize(
    ("outputs", "nodes", "reason"),
    [
        ("y, p", "y = Relu(p)", "is also read elsewhere"),
        ("y", "r = Relu(p)  y = Tanh(r)", "already ends in an activation"),
        ("y", "s = Add(p, x)  y = Add(s, x)", "already adds a residual"),
        ("y", "y = Sin(p)", "cannot apply this function"),
    ],
)
def test_a_near_miss_says_why_it_did_not_fuse(outputs, nodes, reason):
    text = f"g (float[3, 2] x) => ({outputs}) {PRODUCT} {nodes} }}"
    steps = steps_of(text)
    assert steps["p"] == (["MatMul"], "")
    assert steps["y"][0] != ["MatMul"]
    assert reason in steps["y"][1]
    assert f"y: {steps['y'][1]}" in tercel("inspect", save_model(text), "--ops").stdout


@pytest.mark.parametrize(
    ("outputs", "nodes", "reason"),
    [
        ("y, p", "s = MatMul(x, x)  p = Softmax(s)", "also read elsewhere"),
        ("y", "s = MatMul(x, x)  p = Softmax<axis = 1>(s)", "along the last axis"),
        ("y", "s = MatMul(x, x)  t = Tanh(s)  p = Softmax(t)", "at most scaled and masked"),
    ],
)
def test_attention_says_why_it_did_not_fuse(outputs, nodes, reason):
    steps = steps_of(f"g (float[2, 4, 4] x) => ({outputs}) {{ {nodes}  y = MatMul(p, x) }}")
    assert reason in steps["y"][1]


def test_a_gate_says_why_it_did_not_fuse():
    steps = steps_of("""g (float[1, 2, 5] x) => (y)
        <float[2, 2, 1] v = {1, 2, 3, 4}, float[1, 2, 2] w = {1, 2, 3, 4}>
        { c = Conv(x, v)  g = GlobalAveragePool(c)  m = Mul(c, g)  y = Conv(m, w) }""")
    assert "only a 1x1 convolution" in steps["y"][1]


def test_a_convolution_says_why_it_has_no_fast_kernel():
    steps = steps_of("g (float[1, 2, 5] x, float[3, 2, 3] w) => (y) { y = Conv(x, w) }")
    assert "not constant" in steps["y"][1]


def test_operators_on_the_plain_path_are_named():
    text = """g (double[N, 4, H, W] x, float[N, 4, H, W] f, double[3] few) => (slow, fast, small) {
        slow = Atan(x)  fast = Atan(f)  small = Atan(few) }"""
    operators = tercel_json("inspect", save_model(text), "--ops")["operators"]
    assert [op["name"] for op in operators if op.get("plain_path")] == ["slow"]
    assert "Atan: slow\n" in tercel("inspect", save_model(text)).stdout
