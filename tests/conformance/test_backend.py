"""ONNX's backend suite, through `tercel.backend`. Choose cases by name: `-k "test_conv and plain"`."""

from fnmatch import fnmatchcase

import numpy as np
import onnx
import pytest

import tercel
import tercel.backend
from support.compare import assert_same, assert_same_layout
from support.oracle import run_oracle
from support.suite import KINDS, KNOWN_FAILURES, all_cases, known_failure
from tercel._errors import InternalError


def run_case(case, optimize):
    return tercel.backend.prepare(case.model(), optimize=optimize).run(case.inputs)


def in_float64(case):
    """The reference evaluator's result, with all floats widened."""
    narrow = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)
    model = case.model()
    for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
        if attribute.name == "to" and attribute.i in narrow:
            attribute.i = onnx.TensorProto.DOUBLE
        if attribute.t.data_type in narrow:
            attribute.t.CopyFrom(
                onnx.numpy_helper.from_array(np.float64(onnx.numpy_helper.to_array(attribute.t)))
            )
    feeds = {name: np.float64(x) if x.dtype.kind == "f" else x for name, x in case.feeds().items()}
    return run_oracle(model, feeds, "reference")


def check_evidence(case, results, evidence):
    for result, expected in zip(results, case.outputs, strict=True):
        assert_same_layout(result, expected)
    if evidence == "random":
        return
    with pytest.raises(AssertionError):
        case.check(results)
    if evidence == "onnxruntime":
        assert_same(results, run_oracle(case.model(), case.feeds()))
    elif evidence == "as written":
        assert_same(results, run_oracle(case.model(), case.feeds(), "reference"))
    else:
        (exact,) = in_float64(case)
        assert np.linalg.norm(results[0] - exact) < np.linalg.norm(case.outputs[0] - exact)


def check_known_failure(case, optimize, reason):
    evidence = reason.partition(":")[0]
    if evidence in ("random", "rounding", "onnxruntime", "as written"):
        check_evidence(case, run_case(case, optimize), evidence)
        return
    with pytest.raises(tercel.Error, match=case.model().graph.node[-1].op_type) as caught:
        run_case(case, optimize)
    assert not isinstance(caught.value, InternalError)


@pytest.mark.parametrize("optimize", [False, True], ids=["plain", "optimized"])
@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_case(case, optimize):
    reason = known_failure(case)
    if reason is not None and not (optimize and reason.startswith("as written")):
        check_known_failure(case, optimize, reason)
        pytest.xfail(reason)
    try:
        results = run_case(case, optimize)
    except tercel.Error as error:
        # The message says all, and pytest is slow to format a traceback.
        raise pytest.fail.Exception(f"{type(error).__name__}: {error}", pytrace=False) from None
    case.check(results)


def test_the_suite_is_complete():
    assert {case.kind for case in all_cases()} == set(KINDS)


def test_each_known_failure_names_a_case_and_a_reason():
    for pattern, reason in KNOWN_FAILURES:
        assert reason, f"{pattern} has no reason"
        assert any(fnmatchcase(case.name, pattern) for case in all_cases()), f"{pattern} matches no case"
