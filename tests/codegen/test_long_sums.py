"""Compiled sums of very many terms, against NumPy in float64."""

import numpy as np
import pytest

from support.command import tercel
from support.firmware import run_compiled
from support.rewriting import make_model

TERMS = 100_000
CONSTANTS = {"w": np.ones([TERMS, 1], np.float32), "k": np.ones([1, 1, 1], np.float32) / 2}


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("y = ReduceSum(x)", TERMS / 10),
        ("y = MatMul(x, w)", TERMS / 10),
        ("t = Transpose<perm = [0, 2, 1]>(x) y = MatMul(x, t)", TERMS / 100),
        ("c = Conv(x, k) y = GlobalAveragePool(c)", 0.05),
        ("y = LpNormalization<p = 1>(x)", 1 / TERMS),
    ],
)
def test_equal_terms(tmp_path, nodes, expected):
    x = np.full([1, 1, TERMS], 0.1, np.float32)
    constants = {name: value for name, value in CONSTANTS.items() if f", {name})" in nodes}
    (tmp_path / "m.onnx").write_bytes(make_model(nodes, {"x": x}, constants).SerializeToString())
    tercel("compile", tmp_path / "m.onnx", "-o", tmp_path, "--name", "net")
    (y,) = run_compiled(tmp_path, [x], [x if "Lp" in nodes else x[..., :1]])
    np.testing.assert_allclose(y, expected, rtol=1e-6)
