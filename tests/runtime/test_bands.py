"""Chains of steps over images larger than any level 2 cache. band_chain_test.cpp checks that they form."""

import numpy as np
import pytest

import tercel
from support.compare import assert_same
from support.oracle import random, run_oracle
from support.rewriting import make_model

WIDE = 96


def check_chain(nodes, x_shape, weights, outputs="y"):
    feeds = {"x": random(x_shape)}
    constants = {name: random(shape) / np.float32(2) for name, shape in weights.items()}
    model = make_model(nodes, feeds, constants, outputs)
    expected = run_oracle(model, feeds)
    for threads in (1, 2):
        session = tercel.Session(model.SerializeToString(), threads)
        for _ in range(2):
            assert_same(session.run(None, feeds), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kernel", "window"),
    [
        (3, "pads = [1, 1, 1, 1]"),
        (3, "strides = [2, 2], pads = [0, 0, 1, 1]"),
        (5, "strides = [2, 1], pads = [2, 2, 2, 2]"),
        (3, "dilations = [3, 2], pads = [4, 0, 1, 2]"),
        (2, "strides = [3, 3]"),
        (3, "pads = [5, 1, 4, 1], strides = [2, 2]"),
    ],
)
def test_expand_depthwise_project(kernel, window):
    nodes = f"""e = Conv(x, expand) r = Relu(e) d = Conv<group = {WIDE}, {window}>(r, filters)
                s = HardSwish(d) y = Conv(s, project)"""
    weights = {"expand": [WIDE, 8, 1, 1], "filters": [WIDE, 1, kernel, kernel], "project": [12, WIDE, 1, 1]}
    check_chain(nodes, [3, 8, 61, 37], weights)


def test_a_residual_at_the_end():
    nodes = f"""e = Conv(x, expand) d = Conv<group = {WIDE}, pads = [1, 1, 1, 1]>(e, filters)
                p = Conv(d, project) y = Add(p, x)"""
    weights = {"expand": [WIDE, 8, 1, 1], "filters": [WIDE, 1, 3, 3], "project": [8, WIDE, 1, 1]}
    check_chain(nodes, [2, 8, 75, 41], weights)


def test_a_residual_in_the_middle():
    nodes = f"d = Conv<group = {WIDE}, pads = [1, 1, 1, 1]>(x, filters) s = Add(d, x) y = Conv(s, project)"
    check_chain(nodes, [2, WIDE, 75, 41], {"filters": [WIDE, 1, 3, 3], "project": [8, WIDE, 1, 1]})


@pytest.mark.parametrize(
    "pool",
    [
        "MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>",
        "MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>",
        "AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1>",
        "AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1>",
    ],
)
@pytest.mark.parametrize("pads", [0, 2])
def test_a_stem_and_its_pool(pool, pads):
    nodes = f"c = Conv<strides = [2, 2], pads = {[pads] * 4}>(x, w) y = {pool}(c)"
    check_chain(nodes, [2, 3, 150, 81], {"w": [WIDE, 3, 5, 5]})


def test_several_windows_and_groups():
    nodes = """a = Conv<pads = [1, 1, 1, 1]>(x, first) b = Conv<group = 12, pads = [1, 0, 1, 0]>(a, second)
               c = MaxPool<kernel_shape = [3, 1]>(b) y = Conv<strides = [2, 2]>(c, third)"""
    weights = {"first": [WIDE, 2, 3, 3], "second": [WIDE, 8, 3, 1], "third": [5, WIDE, 1, 1]}
    check_chain(nodes, [1, 2, 400, 16], weights)


def test_a_result_with_another_reader_stays_whole():
    check_chain(
        "e = Conv(x, expand) y = Conv(e, project) z = GlobalMaxPool(e)",
        [1, 8, 80, 80],
        {"expand": [WIDE, 8, 1, 1], "project": [8, WIDE, 1, 1]},
        outputs="y, z",
    )


def test_a_reader_that_takes_the_lines_for_planes():
    # The Transposes cancel, and at a width of 1 the lines of both steps are equally long.
    nodes = "e = Conv(x, expand) t = Transpose<perm = [0, 2, 3, 1]>(e) y = Conv(t, across)"
    check_chain(nodes, [256, 8, 4, 1], {"expand": [512, 8, 1, 1], "across": [2, 4, 1, 3]})
