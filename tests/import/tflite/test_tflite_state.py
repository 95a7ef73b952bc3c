"""Variables, control flow and recurrent operators."""

import numpy as np
import pytest

import tercel
from support.oracle import random
from support.tflite_files import RESOURCE, Builder, check, check_steps, ints, options


def handle(graph, name):
    return graph.op(
        "VAR_HANDLE", [], options("VarHandle", container="", sharedName=name), graph.tensor(RESOURCE)
    )


def read(graph, variable, shape):
    return graph.op("READ_VARIABLE", [variable], out=graph.tensor(shape=shape))


def add(graph, a, b):
    return graph.op("ADD", [a, b], options("Add"))


def with_variables(**starts):
    model = Builder()
    init = model.subgraph()
    for name, start in starts.items():
        value = init.op("FILL", [ints([3]), np.float32(start)], out=init.tensor(shape=[3]))
        init.op("ASSIGN_VARIABLE", [handle(init, name), value], out=[])
    model.op("CALL_ONCE", [], options("CallOnce", initSubgraphIndex=init.index), [])
    return model


def sequence_for(model, count=5):
    draw = lambda like: random(like.shape, like.dtype, *((-128, 128) if like.dtype == np.int8 else ()))  # noqa: E731
    return [{name: draw(array) for name, array in model.feeds.items()} for _ in range(count)]


def test_reads_and_assignments_take_effect_in_order(tmp_path):
    model = with_variables(total=2, fixed=5, scratch=0)
    x, total, scratch = model.input(random([3])), handle(model, "total"), handle(model, "scratch")
    before = read(model, total, [3])
    model.op("ASSIGN_VARIABLE", [total, add(model, before, x)], out=[])
    model.op("ASSIGN_VARIABLE", [scratch, x], out=[])
    after = add(
        model,
        add(model, read(model, total, [3]), read(model, handle(model, "fixed"), [3])),
        read(model, scratch, [3]),
    )
    content = check(model, [before, after], tmp_path)
    check_steps(content, sequence_for(model))
    assert [output.name for output in tercel.Session(content).get_outputs()][2:] == ["total_next"]


def test_if_with_a_variable(tmp_path):
    model = with_variables(total=1)
    x, flag = model.input(random([3])), model.input(np.array([True]))
    adds, keeps = model.subgraph(), model.subgraph()
    given, total = adds.input(random([3])), handle(adds, "total")
    adds.op("ASSIGN_VARIABLE", [total, add(adds, read(adds, total, [3]), given)], out=[])
    adds.gives(adds.op("NEG", [given]))
    keeps.gives(keeps.op("TILE", [keeps.input(random([3])), ints([2])]))
    y = model.op(
        "IF",
        [flag, x],
        options("If", thenSubgraphIndex=adds.index, elseSubgraphIndex=keeps.index),
        model.like(x),
    )
    content = check(model, [y, read(model, handle(model, "total"), [3])], tmp_path)
    check_steps(content, sequence_for(model, 8))


@pytest.mark.parametrize("trips", [0, 3])
def test_while_with_a_growing_value_weights_and_a_variable(trips, tmp_path):
    model = with_variables(total=1)
    weights = random([3, 3])
    samples = [ints(0), ints(trips), random([1, 3]), weights]
    condition, body = model.subgraph(), model.subgraph()
    condition.gives(
        condition.op("LESS", [condition.input(each) for each in samples][:2], out=condition.tensor(bool))
    )
    count, limit, rows, matrix = (body.input(each) for each in samples)
    last = body.op(
        "STRIDED_SLICE", [rows, ints([-1]), ints([0]), ints([1])], options("StridedSlice", endMask=1)
    )
    row = body.op("FULLY_CONNECTED", [last, matrix, None], options("FullyConnected"))
    total = handle(body, "total")
    body.op(
        "ASSIGN_VARIABLE",
        [total, add(body, read(body, total, [3]), body.op("RESHAPE", [row, ints([3])]))],
        out=[],
    )
    body.gives(
        add(body, count, ints(1)),
        limit,
        body.op("CONCATENATION", [rows, row], options("Concatenation")),
        matrix,
    )
    inputs = [
        model.constant(samples[0]),
        model.input(samples[1]),
        model.input(samples[2]),
        model.constant(weights),
    ]
    settings = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    results = model.op("WHILE", inputs, settings, [model.like(each) for each in inputs])
    content = check(model, [results[0], results[2], read(model, handle(model, "total"), [3])], tmp_path)
    check_steps(content, [model.feeds] * 3)


@pytest.mark.parametrize(
    "features",
    ["", "cell_clip time_major", "coupled peephole", "projection peephole proj_clip", "normalized", "relu"],
)
def test_float_lstm(features, tmp_path):
    model, units = Builder(), 5
    width = 3 if "projection" in features else units

    def gates(shape, wanted=True, count=4):
        return [
            random(shape) if wanted and (i > 0 or "coupled" not in features) else None for i in range(count)
        ]

    inputs = [model.input(random([6, 2, 4] if "time_major" in features else [2, 6, 4]))]
    inputs += [
        *gates([units, 4]),
        *gates([units, width]),
        *gates([units], "peephole" in features, 3),
        *gates([units]),
    ]
    inputs += [random([width, units]), random([width])] if "projection" in features else [None, None]
    inputs += [model.tensor(shape=[2, size], isVariable=True) for size in (width, units)]
    inputs += gates([units], "normalized" in features)
    settings = options(
        "UnidirectionalSequenceLSTM",
        fusedActivationFunction=1 if "relu" in features else 4,
        cellClip=0.4 * ("cell_clip" in features),
        projClip=0.5 * ("proj_clip" in features),
        timeMajor="time_major" in features,
    )
    content = check(
        model, [model.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, settings)], tmp_path, tolerance=1e-4
    )
    check_steps(content, sequence_for(model, 2), tolerance=1e-4)


def test_int8_lstm(tmp_path):
    model, hidden = Builder(), (1 / 128, 0)
    scales = [0.004, 0.005, 0.006, 0.007]
    inputs = [model.input(random([1, 6, 4], np.int8, -128, 128), (0.02, 5))]
    inputs += [
        model.constant(random([5, depth], np.int8, -127, 128), (s, 0)) for depth in (4, 5) for s in scales
    ]
    inputs += (
        [None] * 3
        + [model.constant(random([5], np.int32, -5000, 5000), (0.02 * s, 0)) for s in scales]
        + [None] * 2
    )
    inputs += [
        model.tensor(np.int8, [1, 5], hidden, isVariable=True),
        model.tensor(np.int16, [1, 5], (2**-12, 0), isVariable=True),
    ]
    settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=4, cellClip=10)
    y = model.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs + [None] * 4, settings, model.tensor(np.int8, q=hidden)
    )
    between = [model.tensor(shape=[0]) for _ in range(4)] + [model.tensor(np.int8, [0], hidden)]
    model.graph.operators[0].intermediates = [each.index for each in between]
    check_steps(check(model, [y], tmp_path, steps=1), sequence_for(model, 3), steps=2)


def test_float_svdf(tmp_path):
    model = Builder()
    inputs = [
        model.input(random([2, 5])),
        random([6, 5]),
        random([6, 4]),
        random([3]),
        model.tensor(shape=[2, 24], isVariable=True),
    ]
    y = model.op("SVDF", inputs, options("SVDF", rank=2, fusedActivationFunction=1))
    check_steps(check(model, [y], tmp_path), sequence_for(model, 6))


def test_int8_svdf(tmp_path):
    model = Builder()
    inputs = [
        model.input(random([2, 5], np.int8, -128, 128), (0.01, 3)),
        model.constant(random([6, 5], np.int8, -127, 128), (0.008, 0)),
        model.constant(random([6, 4], np.int16, -9000, 9000), (1e-4, 0)),
        model.constant(random([3], np.int32, -90000, 90000), (2e-8, 0)),
        model.tensor(np.int16, [2, 24], (2e-4, 0), isVariable=True),
    ]
    y = model.op(
        "SVDF",
        inputs,
        options("SVDF", rank=2, fusedActivationFunction=1),
        model.tensor(np.int8, q=(0.03, -10)),
    )
    check_steps(check(model, [y], tmp_path, steps=1), sequence_for(model, 6), steps=1)
