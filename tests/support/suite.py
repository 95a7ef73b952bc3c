"""The node and simple cases of ONNX's backend suite, and their data."""

import warnings
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from support.compare import assert_same

KINDS = ("node", "simple")

READERS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
}


@dataclass
class Case:
    name: str
    kind: str
    binary: bytes
    inputs: list
    outputs: list
    rtol: float
    atol: float

    def model(self):
        """A copy that the caller may change."""
        return onnx.load_from_string(self.binary)

    def feeds(self):
        return dict(zip((value.name for value in fed_inputs(self.model())), self.inputs, strict=True))

    def check(self, results, where="output"):
        """As the suite's own runner does, which allows bfloat16 two units in the last place."""
        for i, (result, expected) in enumerate(zip(results, self.outputs, strict=True)):
            is_coarse = isinstance(expected, np.ndarray) and expected.dtype.name == "bfloat16"
            rtol = max(self.rtol, 2**-6) if is_coarse else self.rtol
            assert_same(result, expected, rtol, self.atol, f"{where}[{i}]")


@cache
def all_cases():
    """onnx computes its node cases when they are imported, which takes seconds."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.loader import load_model_tests

        cases = [_complete(case) for kind in KINDS for case in load_model_tests(kind=kind)]
    return sorted(cases, key=lambda case: case.name)


def fed_inputs(model):
    initialized = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in initialized]


def _complete(case):
    if case.model_dir:
        model = onnx.load(Path(case.model_dir) / "model.onnx")
        (data,) = Path(case.model_dir).glob("test_data_set_*")
        inputs = _read_values(data, "input", fed_inputs(model))
        outputs = _read_values(data, "output", model.graph.output)
    else:
        model = case.model
        ((inputs, outputs),) = case.data_sets
    values = ([_as_value(value) for value in role] for role in (inputs, outputs))
    return Case(case.name, case.kind, model.SerializeToString(), *values, case.rtol, case.atol)


def _as_value(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def _read_values(data_set, role, declarations):
    values = []
    for i, declaration in enumerate(declarations):
        message, convert = READERS[declaration.type.WhichOneof("value")]
        values.append(convert(message.FromString((data_set / f"{role}_{i}.pb").read_bytes())))
    return values


def read_known_failures():
    lines = (Path(__file__).parents[1] / "conformance" / "known_failures.txt").read_text().splitlines()
    entries = [line.partition(":") for line in lines if line.strip() and not line.startswith("#")]
    return [(pattern.strip(), reason.strip()) for pattern, _, reason in entries]


KNOWN_FAILURES = read_known_failures()


def known_failure(case):
    """Why the case is not expected to pass, or None."""
    return next((reason for pattern, reason in KNOWN_FAILURES if fnmatchcase(case.name, pattern)), None)
