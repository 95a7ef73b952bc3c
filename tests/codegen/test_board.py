"""Compiled models on emulated Cortex-Ms."""

from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.board import needs_board, run_on_board, run_probe, run_program
from support.command import error_of, save_model, tercel
from support.compare import assert_same
from support.integer_c import compile_net
from support.oracle import random, run_oracle

pytestmark = needs_board


class Network:
    """Each method adds nodes with seeded weights, and gives the name of the result."""

    def __init__(self):
        self.nodes, self.weights = [], []
        self.generator = np.random.default_rng(0)

    def add(self, op_type, *inputs, **attributes):
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [output], **attributes))
        return output

    def weight(self, *shape):
        values = self.generator.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def conv(self, x, channels, filters, kernel, stride=1):
        weights = self.weight(filters, channels, *kernel), self.weight(filters)
        pads = [size // 2 for size in kernel] * 2
        return self.add("Conv", x, *weights, pads=pads, strides=[stride] * len(kernel))

    def classifier(self, x, channels, classes, input_shape):
        features = self.add("Flatten", self.add("GlobalAveragePool", x))
        scores = self.add("Gemm", features, self.weight(classes, channels), self.weight(classes), transB=1)
        graph = helper.make_graph(
            self.nodes,
            "network",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(scores, TensorProto.FLOAT, [1, classes])],
            self.weights,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def conv1d():
    net = Network()
    x = net.add("Relu", net.conv("x", 6, 16, [5]))
    x = net.add("MaxPool", x, kernel_shape=[2], strides=[2])
    x = net.add("Relu", net.conv(x, 16, 30, [3]))
    return net.classifier(x, 30, 5, [1, 6, 50])


def resnet8():
    net = Network()
    x = net.add("Relu", net.conv("x", 3, 16, [3, 3]))
    for channels, filters, stride in [(16, 16, 1), (16, 32, 2), (32, 64, 2)]:
        y = net.add("Relu", net.conv(x, channels, filters, [3, 3], stride))
        y = net.conv(y, filters, filters, [3, 3])
        shortcut = x if stride == 1 else net.conv(x, channels, filters, [1, 1], stride)
        x = net.add("Relu", net.add("Add", y, shortcut))
    return net.classifier(x, 64, 10, [1, 3, 32, 32])


def check(model, *flags, **options):
    """Returns the probe's figures, after holding them to those that `compile` reports."""
    x = random([dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim])
    (expected,) = run_oracle(model, {"x": x})
    costs = compile_net(save_model(model))
    y, figures = run_probe("net.c", x, expected, *flags, **options)
    assert_same(y, expected, rtol=1e-4, atol=1e-4)
    assert figures["stack"] <= costs["stack_bytes"]
    return figures | costs


@pytest.mark.parametrize(("network", "core"), [(conv1d, "m0"), (conv1d, "m4"), (resnet8, "m4")])
def test_the_board_agrees_with_onnx_runtime(network, core):
    check(network(), core=core)


@pytest.mark.parametrize("network", [conv1d, resnet8])
def test_the_figures_cover_the_object_file(network):
    costs = compile_net(save_model(network()))
    run_program("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-O2", "-c", "net.c")
    text, data, bss = map(int, run_program("arm-none-eabi-size", "net.o").splitlines()[1].split()[:3])
    assert data + bss == costs["arena_bytes"]
    assert text <= costs["flash_bytes"] <= text + costs["code_bytes"] / 2


def test_the_input_counts_against_the_limit():
    """Its two largest tensors alone are 128 KB."""
    error = error_of("compile", save_model(resnet8()), "-o", ".", "--max-ram", "128k")
    assert "12,328 of inputs and outputs" in error


@pytest.mark.parametrize(("core", "flag"), [("m4", "-std=c99"), ("m55", "-std=c99"), ("m55", "-O3")])
def test_compiler_options_cost_no_instructions(core, flag):
    options = {"core": core, "qemu_options": ["-icount", "shift=7"]}
    usual, other = (check(conv1d(), *flags, **options)["instructions"] for flags in ([], [flag]))
    assert other <= 1.05 * usual


def test_the_self_test_passes_on_the_board():
    tercel("compile", save_model(conv1d()), "-o", "out", "--name", "net", "--self-test")
    assert run_on_board("out/net.c", "out/net_test.c") == "net: self-test passed\n"


def test_a_fault_ends_the_emulator():
    Path("main.c").write_text("int main(void) { __builtin_trap(); }\n")
    run_on_board("main.c", status=70)


def test_the_benchmark_counts_instructions_and_stack():
    Path("known.S").write_text(
        ".syntax unified\n.thumb\n.global net_run\n.thumb_func\nnet_run:\n"
        "sub sp, #400\nstr r0, [sp]\n.rept 1000\nnop\n.endr\nadd sp, #400\nbx lr\n"
    )
    _, figures = run_probe("known.S", random([1]), random([1]), qemu_options=["-icount", "shift=7"])
    assert figures["stack"] == 400
    assert 1004 <= figures["instructions"] <= 1010  # The call and the reading of the timer count too.
