import re
from pathlib import Path

import numpy as np
import pytest

from support.board import WARNINGS, run_program
from support.command import save_model, tercel
from support.int8_networks import Network
from support.integer_c import compile_net
from support.oracle import random
from support.rewriting import make_model
from support.tflite_files import options

DENSE = """g (float[N, 3] x) => (float[N, 2] y) <float[3, 2] w = {0.375, -1, 2, 0.25, -0.5, 1.5}> {
    y = MatMul(x, w)
}"""


def compile_with_self_test(model, *options):
    tercel("compile", save_model(model), "-o", ".", "--name", "net", "--self-test", *options)


def run_self_test(*more, status=0, compiler=("cc", "-std=c99")):
    run_program(*compiler, *WARNINGS, "net.c", "net_test.c", *more, "-lm", "-o", "program")
    return run_program("./program", status=status)


def change_weight(value):
    source = Path("net.c").read_text()
    assert source.count("0.375f") == 1
    Path("net.c").write_text(source.replace("0.375f", value))


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-xc++")])
def test_it_passes(compiler):
    compile_with_self_test(DENSE)
    assert run_self_test(compiler=compiler) == "net: self-test passed\n"


@pytest.mark.parametrize("value", ["0.38f", "NAN", "INFINITY"])
def test_it_fails_when_a_weight_is_changed(value):
    compile_with_self_test(DENSE)
    change_weight(value)
    assert run_self_test(status=1) == "net: self-test FAILED\n"


def test_firmware_with_its_own_main_can_call_it():
    compile_with_self_test(DENSE)
    Path("main.c").write_text("int net_self_test(void);\nint main(void) { return 40 + net_self_test(); }\n")
    assert run_self_test("-DTERCEL_NO_MAIN", "main.c", status=40) == ""


def test_inputs_follow_the_stored_normalisation():
    compile_with_self_test(DENSE, "--mean", "1000,-50,0", "--std", "100,10,0.001")
    elements = re.search(r"input\[\] TERCEL_FLASH = \{(.*?)\}", Path("net_test.c").read_text(), re.DOTALL)[1]
    normalised = (np.array(elements.replace("f", "").split(","), float) - [1000, -50, 0]) / [100, 10, 0.001]
    assert np.all((normalised >= 0) & (normalised < 1))
    run_self_test()


def test_indices_integers_and_results_that_are_not_finite():
    compile_with_self_test(
        """g (float[4] x, int64[3] i) => (float[3] picked, float[4] nan, float[4] infinite, int64[3] same)
        <float zero = {0}> {
            picked = Gather(x, i)
            negative = Neg(x)
            nan = Sqrt(negative)
            infinite = Div(x, zero)
            same = Identity(i)
        }"""
    )
    run_self_test()


def saturated_floats():
    """A large bias decides the class, whatever the layers before it do."""
    shapes = {"a": [4, 2, 3], "b": [4, 4, 3], "c": [32, 3]}
    constants = {name: random(shape) for name, shape in shapes.items()} | {"bias": np.float32([0, 500, 0])}
    nodes = (
        "p = Conv(x, a)  r = Relu(p)  s = Conv(r, b)  f = Flatten(s)  g = Gemm(f, c, bias)  y = Softmax(g)"
    )
    return save_model(make_model(nodes, {"x": random([1, 2, 12])}, constants))


def saturated_bytes():
    network = Network(0, [1, 24, 5, 3])
    x = network.block(network.conv(network.input, 16, (3, 3)))
    network.model.gives(network.function("SOFTMAX", network.mean(x), options("Softmax", beta=500.0)))
    return network.finish()[0]


@pytest.mark.parametrize("make", [saturated_floats, saturated_bytes])
def test_it_fails_when_any_layer_is_zeroed(make):
    compile_net(make(), "--self-test")
    run_self_test()
    source = Path("net.c").read_text()
    arrays = list(re.finditer(r"_weights\[\d+\][^=]*= (\{[^}]*\})", source))
    assert len(arrays) == 3
    for array in arrays:
        Path("net.c").write_text(source[: array.start(1)] + "{0}" + source[array.end(1) :])
        run_self_test(status=1)
