"""Extreme values in the integer inputs of ONNX's own cases give a result or an error, and harm no session."""

import numpy as np
import pytest

from support.confined import confined_python
from support.extreme_integers import divide_lowest, outlive_extremes
from support.suite import all_cases, known_failure

FAMILIES = (
    "center_crop_pad col2im constant_pad constantofshape cumsum dft div edge_pad expand gather maxunpool "
    "mod nllloss_NCd1 onehot reduce_sum_keepdims reflect_pad reshape resize_upsample_sizes "
    "reversesequence roialign scatter sce_mean_weight sequence_insert slice split squeeze stft "
    "tensorscatter tile top_k tril triu unsqueeze wrap_pad "
    "attention_4d_causal_nonpad bitshift groupedmatmul unpack "
)


def cases_of(family):
    named = [case for case in all_cases() if case.name.startswith(f"test_{family}")]
    return [case for case in named if "expanded" not in case.name and not known_failure(case)]


@pytest.fixture(scope="module")
def call_confined():
    with confined_python() as call:
        yield call


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("family", FAMILIES.split())
def test_a_session_outlives_extreme_integers(call_confined, family, optimize):
    assert call_confined(outlive_extremes, cases_of(family), optimize) > 0


@pytest.mark.parametrize("operator", ["Div", "Mod"])
@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_integer_division_never_raises_a_signal(call_confined, operator, dtype):
    by_zero, by_minus_one = call_confined(divide_lowest, operator, dtype, [0, -1])
    assert "divided by zero" in by_zero
    assert by_minus_one == (np.iinfo(dtype).min if operator == "Div" else 0)  # The quotient wraps.
