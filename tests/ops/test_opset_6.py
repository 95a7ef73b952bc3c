"""Forms that neither oracle runs any more, against their successors in ONNX Runtime."""

import numpy as np
import pytest

import tercel
from support.compare import assert_same
from support.oracle import random, run_oracle
from support.rewriting import make_model


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "BatchNormalization<is_test = 1, momentum = 0.9>(x, v, v, v, v)",
            "BatchNormalization(x, v, v, v, v)",
        ),
        ("Gemm<broadcast = 1, transB = 1>(m, m, v)", "Gemm<transB = 1>(m, m, v)"),
        ("Add<broadcast = 1, axis = 1>(x, v)", "Add(x, column)"),
        ("PRelu(x, v)", "PRelu(x, column)"),
        ("Clip<min = -0.5, max = 0.25>(x)", None),
        ('Pad<mode = "reflect", pads = [0, 0, 1, 2, 0, 0, 2, 1]>(x)', None),
        ("Slice<starts = [1], ends = [3], axes = [2]>(x)", None),
        ("AveragePool<kernel_shape = [2, 2], pads = [1, 1, 1, 1]>(x)", None),
        ("InstanceNormalization(x, v, v)", None),
    ],
)
@pytest.mark.parametrize("optimize", [False, True])
def test_against_opset_7(old, new, optimize):
    v = random([3], low=0.5)
    feeds, constants = (
        {"x": random([2, 3, 4, 5])},
        {"v": v, "column": v[:, np.newaxis, np.newaxis], "m": random([3, 4])},
    )
    expected = run_oracle(make_model(f"y = {new or old}", feeds, constants, opset=7), feeds)
    model = make_model(f"y = {old}", feeds, constants, opset=6)
    assert_same(tercel.Session(model.SerializeToString(), optimize=optimize).run(None, feeds), expected)
