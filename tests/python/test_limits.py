"""All that ends a run early: cancel, the time limit, the memory budget and Ctrl-C."""

import contextlib
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tercel
from support.oracle import with_header
from support.slow_models import COUNTER, FILLER, FOR_EVER, SLOW_CLASSIFIER


def test_cancel_ends_the_runs_in_progress_and_no_later_one():
    session = tercel.Session(COUNTER)
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(session.run, None, FOR_EVER) for _ in range(2)]
        while not all(run.done() for run in runs):
            session.cancel()
            time.sleep(0.01)
    assert [type(run.exception()) for run in runs] == [tercel.CancelledError] * 2
    assert session.run(None, {"n": 5}) == [5]


def test_the_time_limit_is_for_each_run():
    session = tercel.Session(COUNTER, time_limit=0.3)
    with pytest.raises(tercel.CancelledError, match=r"time limit of 0\.3 s"):
        session.run(None, FOR_EVER)
    assert session.run(None, {"n": 5}) == [5]


def test_the_memory_budget():
    session = tercel.Session(FILLER, memory_budget=1 << 20)
    with pytest.raises(tercel.LimitExceededError, match="budget") as caught:
        session.run(None, {"n": [1 << 20]})
    assert isinstance(caught.value, MemoryError)
    assert session.run(None, {"n": [1000]})[0].shape == (1000,)


@pytest.mark.parametrize("options", [{"memory_budget": -1}, {"time_limit": -1}, {"time_limit": np.nan}])
def test_a_bad_limit(options):
    with pytest.raises(ValueError, match="0 for none"):
        tercel.Session(FILLER, **options)


@contextlib.contextmanager
def sigint_soon(handler=signal.default_int_handler):
    before = signal.signal(signal.SIGINT, handler)
    timer = threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, before)


def assert_interrupted(work):
    """Each `work` has a time limit of a minute, so that a fault fails the test and does not hang it."""
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), sigint_soon():
        work()
    assert time.monotonic() - start < 30


@pytest.mark.parametrize("n", [2**62, np.array(2**62)], ids=["number", "array"])
def test_ctrl_c_stops_a_run_and_the_session_goes_on(n):
    session = tercel.Session(COUNTER, time_limit=60)
    session.run(None, {"n": np.array(1)})
    assert_interrupted(lambda: session.run(None, {"n": n}))
    assert session.run(None, {"n": 5}) == [5]


def test_ctrl_c_stops_a_run_that_writes_straight_into_arrays():
    steps = "\n".join(f"y{i + 1} = MatMul(y{i}, x)" for i in range(1000))
    model = f"g (float[N, N] x) => (float[N, N] y1000) {{ y0 = Relu(x) {steps} }}"
    session = tercel.Session(with_header(model), threads=2, time_limit=60)
    large = {"x": np.zeros((2000, 2000), np.float32)}
    for _ in range(2):  # The second run finds the plan of the first.
        assert_interrupted(lambda: session.run(None, large))
    assert session.run(None, {"x": np.eye(2, dtype=np.float32)})[0].tolist() == [[1, 0], [0, 1]]


def test_ctrl_c_stops_profile():
    session = tercel.Session(COUNTER, time_limit=60)
    assert_interrupted(lambda: tercel.profile(session, FOR_EVER))


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_evaluate(threads):
    data = (np.ones((10_000, 2)), np.arange(10_000) % 2)
    assert_interrupted(lambda: tercel.evaluate(SLOW_CLASSIFIER, data, threads=threads, time_limit=60))


def test_a_signal_handler_may_use_the_session():
    session = tercel.Session(COUNTER, time_limit=60)
    results = []

    def handler(*_):
        results.extend(session.run(None, {"n": 3}))
        session.cancel()

    with pytest.raises(tercel.CancelledError, match="cancelled"), sigint_soon(handler):
        session.run(None, FOR_EVER)
    assert results == [3]


def test_plans_that_are_dropped_give_their_memory_back_to_the_budget():
    """The tables of the 64 plans that are kept take 2 MB, and those of all 500 would take 15."""
    model = with_header("g (float[1, 1, N] x) => (y) { y = MaxPool<kernel_shape = [2]>(x) }")
    session = tercel.Session(model, threads=1, memory_budget=4 << 20)
    for length in range(1000, 1500):
        x = np.arange(length, dtype=np.float32).reshape(1, 1, -1)
        np.testing.assert_array_equal(session.run(None, {"x": x})[0], x[..., 1:])
