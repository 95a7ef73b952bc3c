"""Nesting, rank and the expansion of functions."""

import json
from pathlib import Path

import pytest
from onnx import TensorProto, helper, load

from support.confined import confined, filled, graph, ints, listed, model_file, refusal_of, result_of
from support.keras_files import h5_bytes, layer, sequential

LOCAL = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>'
SEVEN = "Constant<value_float = 7.0>()"


def nested_loops(depth):
    """The main graph is the first level."""
    nodes = f"y{depth} = Neg(seven)"
    for level in range(depth, 1, -1):
        body = f"b (int64 i, bool c, x) => (c, y{level}) {{ {nodes} }}"
        nodes = f'y{level - 1} = Loop<body = {body}>(one, "", seven)'
    return graph(f"one = Constant<value_int = 1>() seven = {SEVEN} {nodes} y = Identity(y1)")


def nested_loops_in_binary(depth):
    model = helper.make_model(helper.make_graph([], "g", [], []))
    message = b""
    for _ in range(depth - 1):
        for field in (6, 5, 1):  # A graph in an attribute, in a node, in a graph.
            message = delimited(field, message)
    Path("deep.onnx").write_bytes(model.SerializeToString() + delimited(7, message))
    return Path("deep.onnx")


def delimited(field, payload):
    return bytes([field << 3 | 2]) + TensorProto(data_type=len(payload)).SerializeToString()[1:] + payload


def test_the_deepest_nesting_runs_in_both_syntaxes():
    confined("convert", model_file(nested_loops(64)), "deepest.onnx")
    assert "-7" in result_of(nested_loops(64))
    assert "-7" in result_of(Path("deepest.onnx"))


@pytest.mark.parametrize("depth", [65, 2000])
@pytest.mark.parametrize("nested", [nested_loops, nested_loops_in_binary])
def test_deeper_nesting_is_refused_in_both(nested, depth):
    assert "graphs and types are nested more than 64 deep" in refusal_of(nested(depth))


def test_deeply_nested_types():
    message = "graphs and types are nested more than 64 deep"
    assert message in refusal_of(f"g ({'seq(' * 2000}float{')' * 2000} x) => (x) {{}}")
    element = b""
    for _ in range(2000):
        element = delimited(4, delimited(1, element))  # A type in a sequence, in a type.
    model = helper.make_model(helper.make_graph([], "g", [], [])).SerializeToString()
    Path("deep.onnx").write_bytes(model + delimited(7, delimited(11, delimited(2, element))))
    assert message in refusal_of(Path("deep.onnx"))


def test_deep_json():
    deep = "[" * 100_000 + "]" * 100_000
    Path("deep.json").write_text(f'{{"layers": {deep}}}')
    Path("deep.h5").write_bytes(h5_bytes("[" * 30_000 + "]" * 30_000))
    for name in ("deep.json", "deep.h5"):
        assert "more than 128 levels deep" in refusal_of(Path(name))


def keras_refusal(config):
    Path("model.h5").write_bytes(h5_bytes(config))
    return refusal_of(Path("model.h5"))


def test_shared_keras_models_that_multiply_a_wide_call():
    source, x = layer("InputLayer", "x", batch_shape=[None, 3]), ["x", 0, 0]

    def calling(inner, *calls):
        layers = [source, inner | {"name": "i", "inbound_nodes": calls}]
        return layer("Model", "m", layers=layers, input_layers=x, output_layers=["i", len(calls) - 1, 0])

    wide = layer("Model", "m", layers=[source], input_layers=[x] * 1000, output_layers=x)
    model = calling(wide, [x] * 1000)
    for _ in range(8):
        model = calling(model, [x], [["i", 0, 0]])
    assert "more than 100000 calls of layers" in keras_refusal(model)


def test_a_shared_keras_layer_whose_constants_are_made_again_and_again():
    source, x = layer("InputLayer", "x", batch_shape=[None, 2**20]), ["x", 0, 0]
    norm = layer("LayerNormalization", "n", scale=False, center=False) | {"inbound_nodes": [[x]]}
    inner = layer("Model", "inner", layers=[source, norm], input_layers=x, output_layers=["n", 0, 0])
    inner["inbound_nodes"] = [[x]] + [[["inner", i, 0]] for i in range(999)]
    model = layer("Model", "m", layers=[source, inner], input_layers=x, output_layers=["inner", 999, 0])
    assert "shared layers are called so often" in keras_refusal(model)


def test_thousands_of_keras_inputs():
    """Each has an open size of its own."""
    layers = [layer("InputLayer", f"x{i}", batch_shape=[None, None]) for i in range(12_000)]
    ends = [[f"x{i}", 0, 0] for i in range(12_000)]
    config = json.dumps(layer("Model", "m", layers=layers, input_layers=ends, output_layers=ends))
    content = h5_bytes(weights={}, edit=lambda file: file.attrs.create("model_config", config))
    Path("model.h5").write_bytes(content)
    confined("convert", "model.h5", "model.onnx")
    assert len(load("model.onnx").graph.input) == 12_000


def test_keras_constants_that_no_weight_vouches_for():
    settings = {"scale": False, "center": False, "batch_input_shape": [None, 2**24]}
    layers = [layer("LayerNormalization", f"norm{i}", **settings) for i in range(100)]
    assert "more than 256 MB" in keras_refusal(sequential(layers))


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(" * 100_000, "more than 100 deep"),
        ("a{1001}", "at most 1000"),
        ("((a{999}){999}){999}", "100000 states"),
    ],
    ids=["groups", "repeats", "states"],
)
def test_a_regular_expression_that_is_too_large(pattern, message):
    nodes = f'x = Constant<value_string = "a">() y = RegexFullMatch<pattern = "{pattern}">(x)'
    assert message in refusal_of(graph(nodes))


ONES = listed([1] * 5000)
HIGH_RANKS = {
    "input": f"g (float[{ONES}] x) => (y) {{ y = Neg(x) }}",
    "initializer": f"g () => (y) <float[{ONES}] w = {{1}}> {{ y = Size(w) }}",
    "constant": graph(f"y = Constant<value = float[{ONES}] {{1}}>()"),
    "computed": graph(filled("s", 100_000, value="int64[1] {1}") + "y = ConstantOfShape(s)"),
    "doubled": graph(
        filled("v0", 1, 1, value="int64[1] {0}")
        + "".join(f"v{i + 1} = Gather(v{i}, v{i})\n" for i in range(40))
        + "y = Neg(v40)"
    ),
    "grown in a loop": graph(
        ints("v", 0) + 'y = Loop<body = b (int64 i, bool c, x) => (c, z) { z = Unsqueeze(x, v) }>("", "", v)'
    ),
}


@pytest.mark.parametrize("case", HIGH_RANKS)
def test_a_rank_beyond_64(case):
    assert "at most 64 axes" in refusal_of(HIGH_RANKS[case])


def test_a_rank_of_64():
    assert "-1" in result_of(graph(filled("x", *[1] * 64) + "y = Neg(x)"))


def nested_functions(levels, body, leaf="y = Neg(x)", argument="x"):
    """In `body`, {0} stands for the function of the next level down."""
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    calls = [body.format(f"local.F{level}") for level in range(levels)]
    functions = [f"{header} F{level} (x) => (y) {{ {nodes} }}" for level, nodes in enumerate([leaf, *calls])]
    return "\n".join([LOCAL, graph(f"{argument} = {SEVEN} y = local.F{levels}({argument})"), *functions])


def doubling_functions(levels, *leaf, **argument):
    """The leaf is called 2 ** levels times."""
    return nested_functions(levels, "t = {0}(x) y = {0}(t)", *leaf, **argument)


EXPANSIONS = {
    "nodes": doubling_functions(60),
    "attributes": doubling_functions(13, ints("unused", *[1] * 100_000) + "y = Neg(x)"),
    "subgraphs": doubling_functions(
        13,
        "y = If<then_branch = b () => (x) {"
        + "".join(f"v{i} = Neg(x) " for i in range(1000))
        + "}, else_branch = b () => (x) {}>(x)",
    ),
    "names": doubling_functions(1, f"y = Sum({listed(['x'] * 50_000)})", argument="n" * 100_000),
    "decompositions": doubling_functions(13, "y = MeanVarianceNormalization<axes = [0]>(x)").replace(
        SEVEN, "Constant<value_floats = [7.0]>()"
    ),
}


@pytest.mark.parametrize("case", EXPANSIONS)
def test_functions_that_expand_too_far(case):
    assert "far more nodes than the file has" in refusal_of(EXPANSIONS[case])


def test_functions_that_expand_to_thousands_of_nodes():
    assert "7" in result_of(doubling_functions(10))


@pytest.mark.parametrize("leaf", ["y = local.F0(x)", "y = local.F1(x)"])
def test_functions_that_recurse(leaf):
    assert "without end" in refusal_of(doubling_functions(1, leaf))


def test_functions_64_deep_and_no_deeper():
    assert "-7" in result_of(nested_functions(63, "y = {0}(x)"))
    assert "more than 64 deep" in refusal_of(nested_functions(64, "y = {0}(x)"))


def test_functions_and_graphs_count_towards_one_depth():
    branches = "then_branch = b () => (t) {{ t = {0}(x) }}, else_branch = b () => (x) {{}}"
    body = f"c = Cast<to = 9>(x) y = If<{branches}>(c)"
    assert "-7" in result_of(nested_functions(31, body))
    assert "more than 64 deep" in refusal_of(nested_functions(33, body))


def test_a_long_chain_needs_no_deep_stack():
    """Its nodes are in reverse order, so that sorting has to follow all of it."""
    steps = [f"v{i + 1} = Add(v{i}, v0)" for i in range(10_000)]
    Path("one.txt").write_text("1")
    text = "g (float[1] v0) => (v10000) {" + "\n".join(reversed(steps)) + "}"
    assert "10001" in result_of(text, "-i", "one.txt")


def test_the_shape_of_each_result_of_a_wide_split():
    count = 12_000
    split = f"{listed(f'p{i}' for i in range(count))} = Split<num_outputs = {count}>(x)\n"
    shapes = "".join(f"s{i} = Shape(p{i})\n" for i in range(count))
    total = f"all = Concat<axis = 0>({listed(f's{i}' for i in range(count))}) y = ReduceSum(all)"
    Path("x.txt").write_text(listed([1] * 3 * count))
    assert "36000" in result_of(
        f"g (float[{3 * count}] x) => (y) {{ {split} {shapes} {total} }}", "-i", "x.txt"
    )


def test_thousands_of_opset_imports_and_nodes():
    imports = listed(f'"a.domain.that.nobody.knows.{i}" : 1' for i in range(50_000))
    nodes = "".join(f"v{i + 1} = Add(v{i}, v0)\n" for i in range(10_000))
    header = f'<ir_version: 10, opset_import: ["" : 21, {imports}]>'
    assert "70007" in result_of(header + graph(f"v0 = {SEVEN} {nodes} y = Identity(v10000)"))


def test_thousands_of_references_to_the_attributes_of_a_function():
    count = 40_000
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    defaults = listed(f"a{i:05}: float = 7.0" for i in range(count))
    references = listed(f"b{i}: float = @a{count - 1}" for i in range(count))
    outer = f"{header} F <{defaults}> () => (y) {{ y = local.G<{references}>() }}"
    inner = f"{header} G () => (y) {{ y = {SEVEN} }}"
    text = "\n".join([LOCAL, graph("y = local.F()"), outer, inner])
    assert "far more nodes than the file has" in refusal_of(text)


def test_an_endless_line_of_data():
    Path("data.csv").write_text("1" * (17 << 20))
    model = model_file("g (float[N, 1] x) => (y) { y = Neg(x) }")
    assert "16 MB" in confined("eval", model, "data.csv", status=1)
