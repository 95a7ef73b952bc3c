"""Small models of each operator, from ONNX's suite and from the project's tests."""

import ast
import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import onnx
import onnx.parser

from support import suite
from support.random_graph import RandomGraph

LARGEST_SEED = 4096
TESTS = Path(__file__).parents[1] / "tests"
HEADER = '<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3, "com.microsoft" : 1]>'


def with_constant_inputs(case: Path, keep_first: bool) -> onnx.ModelProto:
    """The fuzzer can change the values of an initializer, but not those of an input."""
    model = onnx.load(case / "model.onnx")
    for number, value in list(enumerate(suite.fed_inputs(model)))[keep_first:]:
        if value.type.HasField("tensor_type"):
            tensor = onnx.load_tensor(case / "test_data_set_0" / f"input_{number}.pb")
            tensor.name = value.name
            model.graph.initializer.append(tensor)
            model.graph.input.remove(value)
    for output in model.graph.output:
        output.ClearField("type")
    return model


def suite_models() -> Iterator[onnx.ModelProto]:
    """Two for each combination of operators and attributes."""
    seen: Counter[str] = Counter()
    for case in suite.CASES:
        if "expanded" in case.name:
            continue
        nodes = onnx.load(case / "model.onnx").graph.node
        kind = str([(n.op_type, len(n.input), [(a.name, a.s) for a in n.attribute]) for n in nodes])
        seen[kind] += 1
        if seen[kind] <= 2:
            yield with_constant_inputs(case, keep_first=seen[kind] == 1)


def text_models() -> Iterator[onnx.ModelProto]:
    """Those that the tests spell out in one string."""
    for path in sorted([*TESTS.glob("ops/*.py"), *TESTS.glob("optimize/*.py")]):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and "=>" in node.value:
                with contextlib.suppress(onnx.parser.ParseError):
                    header = "" if "opset_import" in node.value else HEADER
                    yield onnx.parser.parse_model(header + node.value)


def onnx_models() -> Iterator[onnx.ModelProto]:
    graphs = [RandomGraph(seed).model("batch" if seed % 4 == 0 else "static") for seed in range(60)]
    models = [*suite_models(), *text_models(), *graphs]
    return (model for model in models if model.ByteSize() <= LARGEST_SEED)
