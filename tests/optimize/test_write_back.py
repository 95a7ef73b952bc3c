"""An analysed or simplified graph as standard ONNX again, judged by ONNX's checker and ONNX Runtime."""

import numpy as np
import onnx
import onnx.parser
import onnx.printer
import pytest
from onnx import helper

import tercel
from support.compare import assert_same
from support.oracle import IR_VERSION, random, run_oracle, with_header
from support.quantized_networks import FORMATS, network_feeds, quantized_network
from support.rewriting import make_model
from support.suite import all_cases, known_failure
from tercel import _core

STAGES = pytest.mark.parametrize("simplified", [False, True])


def written_back(model, simplified=True):
    result = onnx.load_from_string(_core.written_back(model.SerializeToString(), simplified))
    onnx.checker.check_model(result, full_check=True)
    return result


def passes_in_onnxruntime(case, binary):
    model = onnx.load_from_string(binary)
    model.ir_version = min(model.ir_version, IR_VERSION)
    try:
        case.check(run_oracle(model, case.feeds()))
    except Exception:
        return False
    return True


def check_case(case):
    """Most cases are the same after either stage, and are then checked once."""
    for binary in {_core.written_back(case.binary, simplified) for simplified in (False, True)}:
        onnx.checker.check_model(binary, full_check=True)
        case.check(tercel.Session(binary, 1, False).run(None, case.feeds()))
        is_as_good = passes_in_onnxruntime(case, binary) or not passes_in_onnxruntime(case, case.binary)
        assert is_as_good, "ONNX Runtime passes only the original"


# One test for all cases, because pytest would take longer over thousands of tests than the cases do.
def test_every_case_of_the_suite():
    failures = []
    for case in all_cases():
        if known_failure(case) is None:
            try:
                check_case(case)
            except Exception as error:
                failures.append(f"{case.name}: {error}")
    assert not failures, "\n".join(failures)


@STAGES
@pytest.mark.parametrize("form", FORMATS)
def test_quantized_networks(form, simplified):
    model, feeds = onnx.load_from_string(quantized_network(form, True)), network_feeds()
    [expected] = run_oracle(model, feeds)
    result = written_back(model, simplified)
    assert [opset.domain for opset in result.opset_import] == [""]
    assert_same(run_oracle(result, feeds), [expected], rtol=0, atol=0.02 * np.abs(expected).max())


def beside_a_newer_node(nodes, opset):
    """com.microsoft's Gelu becomes the standard's, of a newer opset than the model's."""
    feeds = {"x": random([2, 4, 3, 5])}
    constants = {
        "v": random([4], low=0.5),
        "two": random([2]),
        "up": [1.0, 1, 2, 1.7],
        "down": [1, 1, 0.7, 0.5],
    }
    constants |= {"none": np.float32([]), "sizes": [2, 4, 4, 7], "i": [[[[1, 0]]]], "u": [[[[5.0, 6]]]]}
    constants |= {
        "grid": random([2, 2, 2, 2]),
        "box": [[0.2, 0.3, 3, 2]],
        "image": [1],
        "hot": [1, -1, 2],
        "n": 3,
    }
    constants |= {"mixed": [1, 1, 2, 0.5], "off_on": [0.0, 1.0]}
    return make_model(f"{nodes} z = com.microsoft.Gelu(x)", feeds, constants, "y, z", opset=opset), feeds


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (7, 'y = Upsample <scales = [1.0, 1.0, 2.0, 3.0], mode = "linear"> (x)'),
        (7, "y = BatchNormalization <spatial = 1> (x, v, v, v, v)"),
        (9, "y = Upsample(x, up)"),
        (9, "y = Slice <starts = [1, -2], ends = [3, 9], axes = [1, 3]> (x)"),
        (9, "y, places = TopK <k = 2> (x)"),
        (9, "y, mask = Dropout <ratio = 0.3> (x)"),
        (9, "y = Scatter <axis = 3> (x, i, u)"),
        (10, "y = Resize(x, down)"),
        (10, 'y = Resize <mode = "linear"> (x, up)'),
        (10, "y = Clip <min = -0.2> (x)"),
        (10, "y = Pad <pads = [0, 0, 1, 2, 0, 1, 0, 1], value = 3.0> (x)"),
        (11, "y = Resize(x, none, none, sizes)"),
        (11, "y = Softmax(x)"),
        (11, "y = LogSoftmax <axis = 3> (x)"),
        (11, "y = Hardmax <axis = -2> (x)"),
        (11, "a = Unsqueeze <axes = [0, 2]> (x) b = Squeeze <axes = [2]> (a) y = ReduceSum <axes = [1]> (b)"),
        (11, "a, y = Split <axis = 1, split = [1, 3]> (x)"),
        (12, "y = LayerNormalization <axis = 0> (v, v)"),
        (13, "a, y = Split <axis = 1> (x)"),
        (13, "a = ReduceMean <axes = [-1], keepdims = 0> (x) y = ReduceMax(a)"),
        (15, "y = RoiAlign <output_height = 2, output_width = 2> (x, box, image)"),
        (16, 'y = GridSample <mode = "bicubic"> (x, grid)'),
        (17, "y = DFT(grid)"),
        (18, "y = GroupNormalization <num_groups = 2> (x, two, two)"),
    ],
)
def test_old_nodes_are_upgraded(opset, nodes):
    model, feeds = beside_a_newer_node(nodes, opset)
    result = written_back(model, simplified=False)
    assert [(each.domain, each.version) for each in result.opset_import] == [("", 21)]
    assert_same(run_oracle(result, feeds), run_oracle(model, feeds))


@pytest.mark.parametrize(
    ("opset", "nodes", "expected"),
    [
        (4, "y = Reshape <shape = [2, -1]> (x)", lambda x, _: x.reshape(2, -1)),
        (3, "y = Concat(x, x)", lambda x, _: np.concatenate([x, x], 1)),
        (6, "y = Mul <broadcast = 1, axis = 1> (x, v)", lambda x, v: x * v[:, None, None]),
        (6, "y = Sub <broadcast = 1, axis = 0> (x, x)", lambda x, _: x - x),
        (6, "y = Dropout <is_test = 1> (x)", lambda x, _: x),
        (9, "y = OneHot(hot, n, off_on)", lambda *_: np.float32([[0, 1, 0], [0, 0, 0], [0, 0, 1]])),
    ],
)
def test_nodes_older_than_onnxruntime_are_upgraded(opset, nodes, expected):
    model, feeds = beside_a_newer_node(nodes, opset)
    [v] = [onnx.numpy_helper.to_array(each) for each in model.graph.initializer if each.name == "v"]
    assert_same(run_oracle(written_back(model, simplified=False), feeds)[0], expected(feeds["x"], v))


@pytest.mark.parametrize(
    ("nodes", "opset", "written"),
    [
        ("y = Relu(x)", 11, 11),
        ("s = Sigmoid(x) y = Mul(x, s)", 11, 21),
        ("s = Sigmoid(x) y = Mul(x, s)", 25, 24),
        ("y = SimplifiedLayerNormalization(x, x)", 17, 23),
    ],
)
def test_the_opset_is_no_newer_than_the_nodes_need(nodes, opset, written):
    feeds = {"x": random([5])}
    model = make_model(nodes, feeds, {}, opset=opset)
    result = written_back(model)
    assert [each.version for each in result.opset_import] == [written]
    assert_same(run_oracle(result, feeds), run_oracle(model, feeds))


def test_a_node_that_cannot_be_upgraded_is_named():
    model, _ = beside_a_newer_node("y = Resize(x, mixed)", 10)
    with pytest.raises(tercel.Error, match=r"node 'y' \(Resize\) is of opset 10.*some axes grow.*export"):
        written_back(model)


@STAGES
def test_subgraphs_and_functions(simplified):
    text = """<ir_version: 8, opset_import: ["" : 12, "local" : 1]>
        g (float[N, 3] x, bool c) => (y) <float[3] w = {1, 2, 3}> {
          a = local.twice(x)  b = local.twice(a)
          y = If(c) <then_branch = t () => (p) { p = ReduceSum <axes = [0], keepdims = 0> (b) },
                     else_branch = e () => (q) { k = Constant <value = float {2}> () q = Mul(w, k) }> }
        <domain: "local", opset_import: ["" : 12]> twice (v) => (r) { [sum] r = Add(v, v) }"""
    result, x = written_back(onnx.parser.parse_model(text), simplified), random([2, 3])
    assert_same(run_oracle(result, {"x": x, "c": np.array(True)}), [4 * x.sum(0)])
    assert_same(run_oracle(result, {"x": x, "c": np.array(False)}), [np.float32([2, 4, 6])])


def test_metadata_and_declarations_are_kept():
    text = """g (float[batch, 2] x) => (float[batch, 2] y) <float[batch, 2] inner, float[batch, 2] same>
        { k = Constant <value = float[2] {1, 2}> () [shift] inner = Add(x, k)
          same = Identity(inner) y = Relu(same) }"""
    model = onnx.parser.parse_model(with_header(text, 13))
    model.producer_name, model.model_version, model.doc_string = "maker", 7, "About the model"
    model.graph.doc_string, model.graph.input[0].doc_string = "About the graph", "About x"
    helper.set_model_props(model, {"labels": "yes,no"})
    result = written_back(model)
    assert [node.op_type for node in result.graph.node] == ["Add", "Relu"]
    assert result.graph.node[0].name == "shift"
    assert [each.name for each in result.graph.initializer] == ["k"]
    assert list(result.graph.value_info) == [model.graph.value_info[0]]
    for each in (model, result):
        for field in ("node", "initializer", "value_info"):
            each.graph.ClearField(field)
    assert onnx.printer.to_text(result) == onnx.printer.to_text(model)
    assert (result.graph.doc_string, result.graph.input) == (model.graph.doc_string, model.graph.input)
