"""ONNX's backend suite again, from text, and with less or more known at load."""

import onnx.printer
import pytest
from onnx import numpy_helper

import tercel
from support.suite import all_cases, fed_inputs, known_failure


def forget_inferred_shapes(graph):
    del graph.value_info[:]
    for output in graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")


def symbolic_sizes(graph, tensors, feeds):
    forget_inferred_shapes(graph)
    for value in tensors:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            dim.dim_param = f"{value.name}_{axis}"


def unknown_ranks(graph, tensors, feeds):
    forget_inferred_shapes(graph)
    for value in tensors:
        value.type.tensor_type.ClearField("shape")


def all_constant(graph, tensors, feeds):
    for value in tensors:
        graph.initializer.append(numpy_helper.from_array(feeds.pop(value.name), value.name))
        graph.input.remove(value)


def constant_after_the_first(graph, tensors, feeds):
    all_constant(graph, tensors[1:], feeds)


def from_text(graph, tensors, feeds):
    """The graph stays as it is."""


def check_variation(case, vary):
    model, feeds = case.model(), case.feeds()
    vary(model.graph, [value for value in fed_inputs(model) if value.type.HasField("tensor_type")], feeds)
    source = onnx.printer.to_text(model).encode() if vary is from_text else model.SerializeToString()
    for optimize in (False, True):
        case.check(tercel.Session(source, optimize=optimize).run(None, feeds), f"{optimize=}: output")


# One test for all cases, because pytest would take longer over thousands of tests than the cases do.
@pytest.mark.parametrize(
    "vary", [from_text, symbolic_sizes, unknown_ranks, constant_after_the_first, all_constant]
)
def test_every_case(vary):
    failures = []
    for case in all_cases():
        if known_failure(case) is None:
            try:
                check_variation(case, vary)
            except (AssertionError, tercel.Error) as error:
                failures.append(f"{case.name}: {error}")
    assert not failures, "\n".join(failures)
