"""Small models of each operator and rewrite, from ONNX's suite and from the project's tests."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
import pytest

from support import suite

LARGEST_SEED = 6144
TESTS = Path(__file__).parents[1] / "tests"


def freeze_input(model: onnx.ModelProto, value: onnx.ValueInfoProto, tensor: onnx.TensorProto) -> None:
    """The fuzzer can change the values of an initializer, but not those of an input."""
    tensor.name = value.name
    model.graph.initializer.append(tensor)
    model.graph.input.remove(value)


def with_constant_inputs(case: suite.Case, keep_first: bool) -> onnx.ModelProto:
    model: onnx.ModelProto = case.model()
    for number, value in list(enumerate(suite.fed_inputs(model)))[keep_first:]:
        if value.type.HasField("tensor_type"):
            freeze_input(model, value, onnx.numpy_helper.from_array(case.inputs[number]))
    for output in model.graph.output:
        output.ClearField("type")
    return model


def kind_of(model: onnx.ModelProto) -> str:
    return str([(n.op_type, len(n.input), [(a.name, a.s) for a in n.attribute]) for n in model.graph.node])


def suite_models() -> Iterator[onnx.ModelProto]:
    """Two for each combination of operators and attributes."""
    seen: Counter[str] = Counter()
    for case in suite.all_cases():
        if "expanded" in case.name:
            continue
        kind = kind_of(case.model())
        seen[kind] += 1
        if seen[kind] <= 2:
            yield with_constant_inputs(case, keep_first=seen[kind] == 1)


def fitted_to_feeds(source: bytes, feeds: dict[str, Any]) -> onnx.ModelProto:
    """Integers become constants and floats get fixed shapes, so that the model runs on made-up inputs."""
    is_text = source.startswith(b"<")
    model = onnx.parser.parse_model(source.decode()) if is_text else onnx.load_from_string(source)
    for value in list(model.graph.input):
        array = feeds.get(value.name)
        if not isinstance(array, np.ndarray):
            continue
        tensor = onnx.numpy_helper.from_array(array)
        if array.dtype.kind == "f":
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(tensor.data_type, array.shape))
        else:
            freeze_input(model, value, tensor)
    return model


class RunRecorder:
    """A pytest plug-in that keeps the smallest model of each kind that the tests run."""

    def __init__(self) -> None:
        self.models: dict[str, onnx.ModelProto] = {}

    def record(self, source: bytes, feeds: dict[str, Any]) -> None:
        with contextlib.suppress(onnx.parser.ParseError):  # Ours reads more than ONNX's does.
            model = fitted_to_feeds(source, feeds)
            kind = kind_of(model) + str([tensor.dims[:2] for tensor in model.graph.initializer])
            self.models[kind] = min(self.models.get(kind, model), model, key=onnx.ModelProto.ByteSize)

    @pytest.fixture(autouse=True)
    def record_runs(self, monkeypatch: pytest.MonkeyPatch) -> None:
        import tercel  # The tests' conftest.py puts it on the path.

        record = self.record

        class RecordingSession(tercel.Session):
            def __init__(self, source: Any, *arguments: Any, **options: Any) -> None:
                super().__init__(source, *arguments, **options)
                self.unrecorded = source if isinstance(source, bytes) else b""

            def run(self, output_names: Any, input_feed: Any) -> Any:
                results = super().run(output_names, input_feed)
                if 0 < len(self.unrecorded) <= LARGEST_SEED:
                    record(self.unrecorded, input_feed)
                self.unrecorded = b""
                return results

        monkeypatch.setattr(tercel, "Session", RecordingSession)


def tested_models() -> list[onnx.ModelProto]:
    recorder = RunRecorder()
    arguments = ["-q", "--assert=plain", "--disable-warnings", str(TESTS / "ops"), str(TESTS / "optimize")]
    if pytest.main(arguments, plugins=[recorder]) != pytest.ExitCode.OK:
        raise SystemExit("error: the tests that give the fuzzer its seeds failed")
    return list(recorder.models.values())


def onnx_models() -> Iterator[onnx.ModelProto]:
    return (model for model in [*suite_models(), *tested_models()] if model.ByteSize() <= LARGEST_SEED)
