"""Seeded int8 networks as C, against TensorFlow Lite Micro, bit for bit."""

from pathlib import Path

import numpy as np
import pytest

from support.board import needs_board, run_program
from support.int8_networks import LAYERS, Network
from support.integer_c import CORES, check_on_core, compile_net, in_micro, on_host, run_self_test
from support.tflite_files import ints, options


def check(network, *options, cores=(), flags=()):
    """The self-test holds the arithmetic on the desk to the C's."""
    content, rows = network.finish()
    expected = in_micro(content, rows)
    assert len(np.unique(expected)) > 2, "the network is saturated"
    costs = compile_net(content, "--self-test", *options)
    np.testing.assert_array_equal(on_host(rows, expected), expected)
    run_self_test()
    for core in cores:
        check_on_core(core, rows, expected, costs, *flags)
    return costs


def side_by_side(seed, names, repeats):
    """Each layer has the input to itself, so that none hides another's error."""
    network = Network(seed, [1, 7, 6, 12])
    network.gives(*(LAYERS[name](network, network.input) for name in names for _ in range(repeats)))
    return network


@pytest.mark.parametrize("name", LAYERS)
def test_each_kind_of_layer(name):
    check(side_by_side(0, [name], 8))


@needs_board
@pytest.mark.parametrize("core", CORES)
def test_all_kinds_on_a_core(core):
    check(side_by_side(1, LAYERS, 2), cores=[core])


@needs_board
@pytest.mark.parametrize("flags", [["-Os"], ["-O1", "-fno-omit-frame-pointer", "-ffixed-r9"]])
def test_the_assembly_under_options_that_leave_few_registers(flags):
    check(side_by_side(2, ["conv", "depthwise", "dense"], 4), cores=["m4", "m55"], flags=flags)


def chain(seed):
    network = Network(seed, [1, *np.random.default_rng(seed).integers([20, 1, 1], [50, 14, 9])])
    x = network.input
    for _ in range(6):
        kind = network.generator.choice(["conv", "depthwise", "pointwise", "pool", "block", "leaky relu"])
        x = network.block(x) if kind == "block" else LAYERS[kind](network, x)
    network.gives(network.mean(x) if seed % 2 else x)
    return network


@pytest.mark.parametrize("seed", range(10))
def test_layers_that_roll(seed):
    check(chain(seed))


def wide_chain():
    network = Network(3, [1, 24, 5, 3])
    x = network.conv(network.input, 32, (3, 3))
    network.gives(network.mean(network.block(network.block(x))))
    return network


def test_a_limit_on_ram_is_met_at_a_cost_in_speed():
    usual = check(wide_chain())
    assert usual["arena_bytes"] < 2 * 24 * 5 * 32
    limit = usual["ram_bytes"] - 1500
    assert check(wide_chain(), "--max-ram", limit)["ram_bytes"] <= limit


@pytest.mark.parametrize("reader", [(1, 1), (3, 3)])
@pytest.mark.parametrize("padding", ["same", "valid"])
def test_dead_channels_go_without_changing_a_bit(reader, padding):
    def costs(dead):
        network = Network(5, [1, 9, 8, 4])
        x = network.conv(network.input, 32, (1, 1), dead=dead, activation=1)
        x = network.depthwise(x, (3, 3), padding=padding, activation=1)
        network.gives(network.conv(x, 6, reader, padding=padding))
        return check(network)

    assert costs(dead=24)["multiply_adds"] < 0.85 * costs(dead=0)["multiply_adds"]


def test_the_header_gives_scales_and_classes():
    network = Network(0, [1, 4, 4, 3])
    x = network.model.op(
        "RESHAPE", [network.input, ints([1, 48])], out=network.model.like(network.input, [1, 48])
    )
    network.model.gives(network.function("SOFTMAX", x, options("Softmax", beta=1.0)))
    compile_net(network.finish()[0])
    Path("main.c").write_text("""#include "net.h"
        int main(void) {
          int8_t x[NET_INPUT_SIZE] = {0};
          x[29] = 100;
          return NET_OUTPUT_SCALE == 1.0f / 256 && NET_OUTPUT_ZERO_POINT == -128 ? net_classify(x) : 0;
        }""")
    run_program("cc", "main.c", "net.c", "-o", "main")
    run_program("./main", status=29)


@pytest.mark.parametrize(("threshold", "least"), [([], 0), (["--threshold", "0.7"], 52)])
def test_a_threshold_is_in_real_numbers(threshold, least):
    network = Network(0, [1, 1])
    network.model.gives(network.function("LOGISTIC", network.input))
    compile_net(network.finish()[0], "--labels", "no,yes", *threshold)
    Path("main.c").write_text(f"""#include "net.h"
        int main(void) {{
          for (int i = -128; i < 128; ++i) {{
            int8_t x = (int8_t)i, y;
            net_run(&x, &y);
            if (net_classify(&x) != (y >= {least})) return 1;
          }}
        }}""")
    run_program("cc", "main.c", "net.c", "-o", "main")
    run_program("./main")
