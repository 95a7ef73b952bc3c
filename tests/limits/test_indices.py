"""Extreme values in the integer inputs of ONNX's own cases give a result or an error, and harm no session."""

import contextlib

import numpy as np
import onnx
import pytest

import tercel
from support.oracle import with_header
from support.suite import CASES, fed_inputs, known_failure, read_values, tolerances

EXTREMES = (0, -1, 1000, -1000, 2**31 - 1, -(2**31), 2**62, 2**63 - 1, -(2**63))
FAMILIES = (
    "center_crop_pad col2im constant_pad constantofshape cumsum dft div edge_pad expand gather maxunpool "
    "mod nllloss_NCd1 onehot reduce_sum_keepdims reflect_pad reshape resize_upsample_sizes "
    "reversesequence roialign scatter sce_mean_weight sequence_insert slice split squeeze stft "
    "tensorscatter tile top_k tril triu unsqueeze wrap_pad "
)


def cases_of(family):
    named = [case for case in CASES if case.name.startswith(f"test_{family}")]
    return [case for case in named if "expanded" not in case.name and not known_failure(case)]


def with_extremes(feeds):
    for name, values in feeds.items():
        if not isinstance(values, np.ndarray) or values.dtype.kind != "i" or values.size == 0:
            continue
        for extreme in np.int64(EXTREMES).astype(values.dtype):
            for position in {0, values.size - 1}:
                changed = values.copy()
                changed.flat[position] = extreme
                yield feeds | {name: changed}


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("family", FAMILIES.split())
def test_a_session_outlives_extreme_integers(family, optimize):
    runs = 0
    for case in cases_of(family):
        model, data = onnx.load(case / "model.onnx"), case / "test_data_set_0"
        inputs = fed_inputs(model)
        feeds = dict(zip((each.name for each in inputs), read_values(data, "input", inputs), strict=True))
        session = tercel.Session(case / "model.onnx", threads=1, optimize=optimize, memory_budget=4 << 20)
        for changed in with_extremes(feeds):
            runs += 1
            with contextlib.suppress(tercel.Error):
                session.run(None, changed)
        rtol, atol = tolerances(case)
        result, expected = session.run(None, feeds)[0], read_values(data, "output", model.graph.output)[0]
        if isinstance(expected, list):
            result, expected = np.concatenate(result, None), np.concatenate(expected, None)
        np.testing.assert_allclose(result, expected, rtol, atol)
    assert runs > 0


@pytest.mark.parametrize("operator", ["Div", "Mod"])
@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_integer_division_never_raises_a_signal(operator, dtype):
    text = with_header(f"g ({dtype} a, {dtype} b) => (y) {{ y = {operator}(a, b) }}")
    session = tercel.Session(text.encode())
    lowest = np.iinfo(dtype).min

    def divide(divisor):
        return session.run(None, {"a": np.array(lowest, dtype), "b": np.array(divisor, dtype)})[0]

    with pytest.raises(tercel.Error, match="divided by zero"):
        divide(0)
    assert divide(-1) == (lowest if operator == "Div" else 0)  # The quotient wraps.
