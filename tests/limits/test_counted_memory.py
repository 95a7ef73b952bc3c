"""`inspect` and the budget count what a load takes, by the system's own measure."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.command import DIGIT_SAMPLES, DIGITS, error_of, save_model, tercel, tercel_json
from support.confined import OVER_BUDGET, UNDER_ASAN, filled, listed, model_file
from support.paths import COMMAND

# A child's peak starts at its parent's, so the command gets a small interpreter for a parent.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"""


def peak_resident_bytes(model, inputs):
    run = [COMMAND, "run", model, "-i", inputs, "-o", "y.npz", "--threads", "1"]
    return int(subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *run], timeout=120))


def model_over(x, nodes, **constants):
    np.save("x.npy", x)
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_tensor_value_info("v0", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)],
        [helper.make_empty_tensor_value_info(nodes[-1].output[0])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)]
    return save_model(helper.make_model(graph, opset_imports=opsets))


def quantised_convolutions():
    weights = {f"w{i}": np.full([256, 256, 3, 3], i + 1, np.int8) for i in range(48)}
    nodes = [
        helper.make_node(
            "QLinearConv", [f"v{i}", "s", "z", w, "s", "wz", "s", "z"], [f"v{i + 1}"], pads=[1] * 4
        )
        for i, w in enumerate(weights)
    ]
    x = np.ones([1, 256, 4, 4], np.uint8)
    return model_over(x, nodes, s=np.float32(1), z=np.uint8(0), wz=np.int8(0), **weights)


def forest():
    trees, size = 200, 1023
    ids, tree_ids = np.tile(np.arange(size), trees), np.repeat(np.arange(trees), size)
    is_leaf = ids >= size // 2
    lists = {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": ids,
        "nodes_featureids": ids % 4,
        "nodes_values": ids / size,
        "nodes_truenodeids": np.where(is_leaf, 0, 2 * ids + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, 2 * ids + 2),
        "target_treeids": tree_ids[is_leaf],
        "target_nodeids": ids[is_leaf],
        "target_ids": 0 * ids[is_leaf],
        "target_weights": ids[is_leaf] / size,
    }
    node = helper.make_node("TreeEnsembleRegressor", ["v0"], ["y"], domain="ai.onnx.ml", n_targets=1)
    for name, values in lists.items():
        kind = "floats" if values.dtype.kind == "f" else "ints"
        node.attribute.add(name=name, type=kind.upper(), **{kind: values.tolist()})
    modes = np.where(is_leaf, b"LEAF", b"BRANCH_LEQ").tolist()
    node.attribute.add(name="nodes_modes", type=onnx.AttributeProto.STRINGS, strings=modes)
    return model_over(np.ones([1, 4], np.float32), [node])


def many_nodes():
    nodes = [helper.make_node(["Softmax", "Tanh"][i % 2], [f"v{i}"], [f"v{i + 1}"]) for i in range(10_000)]
    return model_over(np.ones([1, 4], np.float32), nodes)


@pytest.mark.skipif(UNDER_ASAN, reason="ASan takes memory of its own")
@pytest.mark.parametrize("make", [quantised_convolutions, forest, many_nodes])
def test_the_count_is_near_the_resident_memory(make):
    model = make()
    counted = tercel_json("inspect", model)["peak_bytes"]
    measured = peak_resident_bytes(model, "x.npy") - peak_resident_bytes(DIGITS, DIGIT_SAMPLES)
    assert 0.7 * measured < counted < 1.4 * measured
    run = ["run", model, "-i", "x.npy", "--threads", 1, "--memory-budget"]
    assert OVER_BUDGET in error_of(*run, counted * 9 // 10)
    tercel(*run, counted * 11 // 10)


@pytest.mark.parametrize("dtype", [np.float16, np.int8])
def test_large_weights_stay_narrow(dtype):
    weights = np.ones([1024, 1024], dtype)
    cast = helper.make_node("Cast", ["h"], ["w"], to=TensorProto.FLOAT)
    widening = cast if dtype == np.float16 else helper.make_node("DequantizeLinear", ["h", "s"], ["w"])
    nodes = [widening, helper.make_node("MatMul", ["v0", "w"], ["v1"])]
    model = model_over(np.ones([1, 1024], np.float32), nodes, h=weights, s=np.float32(2))
    assert weights.nbytes <= tercel_json("inspect", model)["peak_bytes"] < 1.1 * weights.nbytes


@pytest.mark.skipif(UNDER_ASAN, reason="ASan writes an eighth of each allocation")
def test_without_a_budget_the_machine_is_the_limit():
    """The system would grant each output. None is ever written, as the time limit acts before a step."""
    sizes = re.findall(r"(?:MemTotal|SwapTotal): +(\d+)", Path("/proc/meminfo").read_text())
    floats = 1024 * sum(map(int, sizes)) // 4
    names = [f"y{i}" for i in range(12)]
    nodes = "".join(filled(name, floats // 10 + i) for i, name in enumerate(names))
    model = model_file(f"g () => ({listed(names)}) {{ {nodes} }}")
    assert "this machine or container has" in error_of("run", model, "--time-limit", 1e-9)
