"""Streams over state that the user names, against loops written with NumPy."""

import threading
import time

import numpy as np
import onnxruntime
import pytest

import tercel
from support.oracle import random, with_header

TOTAL = with_header(
    "g (float[N, 2] x, float[N, 2] total) => (float[N, 2] y, float[N, 2] next)"
    "{ next = Add(total, x) y = Neg(next) }"
)
STATE = {"total": "next"}


@pytest.mark.parametrize("as_list", [False, True])
def test_the_state_follows_the_batch_of_the_first_step(as_list):
    stream = tercel.Session(TOTAL).stream(state=STATE)
    assert ([each.name for each in stream.get_inputs()], [each.name for each in stream.get_outputs()]) == (
        ["x"],
        ["y"],
    )
    for batch in (3, 1):
        steps = random([4, batch, 2])
        results = [stream.run(None, {"x": x.tolist() if as_list else x})[0] for x in steps]
        np.testing.assert_allclose(results, -steps.cumsum(axis=0), atol=1e-6)
        stream.reset()


def test_state_can_be_read_and_replaced_by_name():
    stream, x = tercel.Session(TOTAL).stream(STATE), np.float32([[1, 2]])
    (saved,) = stream.run(["next"], {"x": x})
    saved *= 10
    assert stream.run(None, {"x": x})[0].tolist() == [[-2, -4]]
    assert stream.run(None, {"x": x, "total": saved})[0].tolist() == [[-11, -22]]
    assert stream.run(None, {"x": x})[0].tolist() == [[-12, -24]]


def test_a_cache_by_hugging_faces_names_starts_empty_and_grows():
    model = """g (float[batch, 2, new, 3] x, float[batch, 2, past, 3] "past_key_values.0.key")
      => (y, "present.0.key") {
        "present.0.key" = Concat<axis = 2>("past_key_values.0.key", x)  y = Identity("present.0.key") }"""
    session = tercel.Session(with_header(model))
    assert len(session.get_inputs()) == 2
    stream, parts = session.stream(), [random([2, 2, length, 3]) for length in (4, 1, 1, 1, 2)]
    for count, x in enumerate(parts, 1):
        np.testing.assert_array_equal(stream.run(None, {"x": x})[0], np.concatenate(parts[:count], axis=2))


def test_a_default_is_the_starting_value():
    model = "g (float[2] x, float[2] total, float[2] gain) => (y, next)"
    model += "<float[2] total = {5, 6}, float[2] gain = {2, 3}>"
    stream = tercel.Session(with_header(model + "{ next = Add(total, x) y = Mul(next, gain) }")).stream(STATE)
    assert [stream.run(None, {"x": np.float32([1, 1])})[0].tolist() for _ in range(2)] == [[12, 21], [14, 24]]


@pytest.mark.parametrize("dims", [{}, {"N": 3}])
def test_convert_stores_the_state(dims, tmp_path):
    tercel.convert(TOTAL, tmp_path / "total.onnx", state=STATE, mean=1, scale=2, dims=dims)
    assert tercel.inspect(tmp_path / "total.onnx")["state"] == [{"input": "total", "output": "next"}]
    session, x = tercel.Session(tmp_path / "total.onnx"), random([3, 2])
    stream = session.stream()
    np.testing.assert_allclose(
        [stream.run(None, {"x": x})[0] for _ in range(2)], [2 - 2 * x, 4 - 4 * x], atol=1e-6
    )
    for engine in (session, onnxruntime.InferenceSession(tmp_path / "total.onnx")):
        np.testing.assert_allclose(engine.run(None, {"x": x})[1], x - 1, atol=1e-6)
        np.testing.assert_allclose(engine.run(None, {"x": x, "total": x})[1], 2 * x - 1, atol=1e-6)


def test_pinning_a_batch_repeats_the_starting_value(tmp_path):
    tercel.convert(TOTAL, tmp_path / "open.onnx", state=STATE)
    tercel.convert(tmp_path / "open.onnx", tmp_path / "pinned.onnx", dims={"N": 3})
    x = random([3, 2])
    np.testing.assert_array_equal(tercel.Session(tmp_path / "pinned.onnx").run(None, {"x": x})[0], -x)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"totl": "next"}, "no input 'totl'.*did you mean 'total'"),
        ({"total": "last"}, "no output 'last'"),
        ({"total": "next", "x": "next"}, "two states"),
        ({"total": "count"}, "one type and shape"),
    ],
)
def test_state_that_cannot_be(state, message, tmp_path):
    model = TOTAL.replace("y,", "y, count,").replace("}", "count = Size(x) }")
    with pytest.raises(ValueError, match=message):
        tercel.Session(model).stream(state)
    with pytest.raises(ValueError, match=message):
        tercel.convert(model, tmp_path / "model.onnx", state=state)


def test_a_second_thread_is_refused():
    model = """g (float[1] x) => (y) <int64 n = {1000000000000}, bool yes = {1}> {
      y = Loop<body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) {
        d = Identity(c) w = Sin(v) }>(n, yes, x) }"""
    session, errors = tercel.Session(with_header(model)), []
    stream = session.stream()

    def step():
        try:
            stream.run(None, {"x": np.float32([1])})
        except tercel.Error as error:
            errors.append(str(error))

    threads = [threading.Thread(target=step) for _ in range(2)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        time.sleep(0.01)
        if errors:
            session.cancel()
    assert "another thread" in errors[0]
