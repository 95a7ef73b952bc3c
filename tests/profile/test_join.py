import shlex
import subprocess

import pytest
from onnx import TensorProto, helper

from support.command import save_array, save_model, tercel, tercel_json
from support.paths import COMMAND
from support.reports import by_name, findings_in, report_on

TWO_INPUTS = """g (float[batch,3,height,8] image, float[batch,?] ids, float[2] fixed) => (a, b, c, d) {
    [conv1] t = Relu(image)
    [conv2] a = Neg(t)
    [embed] b = Abs(ids)
    [still] c = Abs(fixed)
    [find] d = NonZero(fixed)
}"""


def joined(rows, model=TWO_INPUTS):
    return report_on([{"state": "dynamic"} | row for row in rows], "--model", save_model(model))


def chain_of(names, input_name="x"):
    values = [input_name, *(f"v{i}" for i in range(len(names)))]
    nodes = [helper.make_node("Relu", [values[i]], [values[i + 1]], name) for i, name in enumerate(names)]
    first, last = (
        helper.make_tensor_value_info(v, TensorProto.FLOAT, ["n", 4]) for v in (input_name, values[-1])
    )
    return helper.make_model(
        helper.make_graph(nodes, "g", [first], [last]), opset_imports=[helper.make_opsetid("", 18)]
    )


def test_names_as_the_compiler_writes_them():
    expected = {
        "conv1": ["conv1"],
        "Div_3Mul_33Mul_3": ["Div_3", "Mul_33", "Mul_3"],
        "/a/Conv/a/Conv_1": ["/a/Conv", "/a/Conv_1"],
        "PartitionedCall_/a/Conv_Conv2D_1": ["/a/Conv"],
        "PartitionedCall_/a/Conv_1_Conv2D_32conv1": ["/a/Conv_1", "conv1"],
        "trans_TransData_263conv1": ["conv1"],
        "conv1_ascend_mbatch_batch_0": ["conv1"],
        "/a/Convfunction_graph_9//a/Conv_pass.1": ["/a/Conv"],
    }
    misses = ["conv10", "conv", "xconv1", "conv1_bn", "/a/Conv_2", "Mul_333", "trans_Cast_0", "conv1_Relu_2"]
    model = chain_of(["conv1", "0", "Div_3", "Mul_3", "Mul_33", "/a/Conv", "/a/Conv_1"])
    report = joined([{"name": name} for name in [*expected, *misses]], model)
    assert by_name(report, "nodes") == expected | {name: [] for name in misses}
    assert report["model"]["matched"] == len(expected)
    assert report["warnings"] == []


def test_few_matches_draw_a_warning():
    report = joined([{"name": name} for name in ("conv1", "other", "another")])
    assert "1 of 3 operators matched" in report["warnings"][0]


def test_causes():
    rows = [{"name": name} for name in ("conv2", "still", "find")] + [{"name": "embed", "state": "static"}]
    causes = by_name(joined(rows), "cause")
    assert causes == {
        "conv2": "the input dimensions 'batch' and 'height'",
        "still": None,
        "find": "the data that reaches node 'find' (NonZero)",
        "embed": None,
    }


def test_data_cannot_be_pinned():
    assert not joined([{"name": "find"}])["model"]["tercel_options"]


@pytest.mark.parametrize(
    ("rows", "sizes"),
    [
        ([("conv1", "5,3,7,8", "NCHW"), ("embed", "5,9", "ND")], "image:5,3,7,8;ids:5,9"),
        ([("conv2", "5,1,7,8,16", "NC1HWC0")], "image:5,3,7,8;ids:5,<size>"),
        ([("conv1", "5,3,7,8", "ND"), ("conv1", "5,3,6,8", "ND")], "image:5,3,<height>,8;ids:5,<size>"),
        ([("conv1", "5,3,7,8", "NHWC")], "image:<batch>,3,<height>,8;ids:<batch>,<size>"),
        ([("conv1", "5,4,7,8", "ND")], "image:<batch>,3,<height>,8;ids:<batch>,<size>"),
    ],
)
def test_sizes_come_from_the_profile_where_it_is_clear(rows, sizes):
    report = joined([{"name": n, "input_shapes": s, "input_formats": f} for n, s, f in rows])
    assert report["model"]["atc_options"] == f'--input_shape="{sizes}"'
    pins = [word for pin in sizes.split(";") for word in ("--shape", pin.replace(":", "="))]
    assert shlex.split(report["model"]["tercel_options"]) == pins
    assert report["model"]["atc_options"] in findings_in(report)["dynamic_undecided"]["next_step"]


@pytest.mark.parametrize("name", ["x", "input:0", 'it\'s $HOME; `a` "b"', "-x", "a=b"])
def test_the_printed_options_make_the_model_static(name):
    options = joined([{"name": "relu", "input_shapes": "6,4"}], chain_of(["relu"], name))["model"]
    command = f"{shlex.quote(str(COMMAND))} convert model.onnx pinned.onnx {options['tercel_options']}"
    subprocess.run(["sh", "-c", command], check=True)
    assert [op["state"] for op in tercel_json("inspect", "pinned.onnx", "--ops")["operators"]] == ["static"]
    echoed = subprocess.check_output(["sh", "-c", f"printf %s {options['atc_options']}"], text=True)
    assert echoed == f"--input_shape={name}:6,4"


def test_a_model_that_cannot_run_still_joins():
    model = chain_of(["before", "custom", "after"])
    model.graph.node[1].domain = "com.huawei"
    model.opset_import.append(helper.make_opsetid("com.huawei", 1))
    report = joined([{"name": node.name, "input_shapes": "6,4"} for node in model.graph.node], model)
    cause = "the input dimension 'n'"
    assert by_name(report, "cause") == {"before": cause, "custom": cause, "after": f"{cause}, probably"}
    assert report["model"]["tercel_options"] == "--shape x=6,4"


def test_our_own_run():
    model = save_model(chain_of(["first", "second"]))
    tercel("profile", model, "--no-optimize", "-i", save_array("x.npy", [[0] * 4] * 6), "-o", "run.db")
    alone = tercel_json("report", "run.db")
    assert by_name(alone, "nodes") == {"first": ["first"], "second": ["second"]}
    assert all("'x'" in cause or "'n'" in cause for cause in by_name(alone, "cause").values())
    match = tercel_json("report", "run.db", "--model", model)["model"]
    assert (match["matched"], match["tercel_options"]) == (2, "--shape x=6,4")
