"""A session in other processes: pickled, forked, and on a Dask cluster."""

import copy
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import tercel
from support.command import DIGITS
from support.keras_files import archive_members, h5_bytes
from support.paths import PYTHON_DIR, ROOT
from support.slow_models import COUNTER, FILLER, FOR_EVER

SMALL, LARGE = 4, 300_000  # A session keeps up to 1 MiB of its model in memory.


def adder(size, addends=(1,)):
    weights = [numpy_helper.from_array(np.full(size, w, np.float32), f"w{i}") for i, w in enumerate(addends)]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [size]) for name in "xy")
    node = helper.make_node("Sum", ["x", *(weight.name for weight in weights)], ["y"])
    return helper.make_model(
        helper.make_graph([node], "g", [x], [y], weights),
        ir_version=9,
        opset_imports=[helper.make_opsetid("", 18)],
    )


def added_by(session):
    (y,) = session.run(None, {"x": np.zeros(session.get_inputs()[0].shape, np.float32)})
    return np.unique(y).item()


def repickled(session):
    """Twice, because a worker hands on what it was sent."""
    return pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(session))))


@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize("fate", ["deleted", "moved", "replaced"])
def test_a_session_pickles_after_its_file_has_gone(tmp_path, monkeypatch, size, fate):
    monkeypatch.chdir(tmp_path)
    onnx.save(adder(size), "model.onnx")
    onnx.save(adder(size, [2]), "other.onnx")
    session = tercel.Session("model.onnx")
    if fate == "deleted":
        os.remove("model.onnx")
    else:
        os.replace(*(("model.onnx", "other.onnx") if fate == "moved" else ("other.onnx", "model.onnx")))
    monkeypatch.chdir("/")
    assert added_by(repickled(session)) == 1


@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_file_that_is_overwritten_never_gives_other_answers(tmp_path, keeps_time):
    def overwritten(size):
        path = tmp_path / "model.onnx"
        onnx.save(adder(size), path)
        session, status = tercel.Session(path), path.stat()
        earlier = pickle.dumps(session)
        onnx.save(adder(size, [2]), path)
        if keeps_time:
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert added_by(session) == added_by(pickle.loads(earlier)) == 1
        return session

    assert added_by(repickled(overwritten(SMALL))) == 1
    large = overwritten(LARGE)
    with pytest.raises(tercel.Error, match=r"model\.onnx has been changed in place"):
        pickle.dumps(large)


@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_external_data_travels_along(tmp_path, size):
    options = {"save_as_external_data": True, "all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(adder(size, range(7)), tmp_path / "model.onnx", **options)
    session = tercel.Session(tmp_path / "model.onnx")
    for file in tmp_path.iterdir():
        file.unlink()
    assert added_by(repickled(session)) == 21


@pytest.mark.parametrize("is_folder", [False, True])
def test_keras_files_travel_along(tmp_path, is_folder):
    files = archive_members() if is_folder else {"model.h5": h5_bytes()}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    session = tercel.Session(tmp_path if is_folder else tmp_path / "model.h5")
    for name in files:
        (tmp_path / name).unlink()
    (x,) = session.get_inputs()
    feeds = {x.name: np.ones([1, *x.shape[1:]], np.float32)}
    assert repickled(session).run(None, feeds)[0].tolist() == session.run(None, feeds)[0].tolist()


def test_large_bytes_are_not_kept_in_memory():
    model = adder(LARGE)
    tracemalloc.start()
    content = bytearray(model.SerializeToString())
    session = tercel.Session(content)
    content.clear()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < LARGE
    assert added_by(repickled(session)) == 1


def test_a_session_closes_its_file(tmp_path):
    onnx.save(adder(LARGE), tmp_path / "model.onnx")
    before = len(os.listdir("/dev/fd"))
    tercel.Session(tmp_path / "model.onnx")
    assert len(os.listdir("/dev/fd")) <= before


def test_a_session_from_a_pipe_runs_but_does_not_pickle():
    reader, writer = os.pipe()
    os.write(writer, adder(SMALL).SerializeToString())
    os.close(writer)
    session = tercel.Session(f"/dev/fd/{reader}")
    os.close(reader)
    assert added_by(session) == 1
    with pytest.raises(tercel.Error, match="not a regular file"):
        pickle.dumps(session)


def test_options_are_pickled_too():
    with pytest.raises(tercel.CancelledError):
        repickled(tercel.Session(COUNTER, time_limit=0.01)).run(None, FOR_EVER)
    with pytest.raises(tercel.LimitExceededError):
        repickled(tercel.Session(FILLER, memory_budget=10_000)).run(None, {"n": [10_000]})


def test_a_pickle_of_the_first_release_loads():
    model = b'<ir_version: 9, opset_import: ["" : 18]> g (float[1] x) => (float[1] y) { y = Exp(x) }'
    function_and_class = b"ctercel._origin\nrestore_session\n(ctercel\nSession\n"
    options = b"(Vthreads\nI1\nVoptimize\nI01\nVmemory_budget\nI0\nVtime_limit\nF0.0\nd"
    stored = function_and_class + pickle.SHORT_BINBYTES + bytes([len(model)]) + model + options + b"tR."
    assert added_by(pickle.loads(stored)) == 1


def test_a_copy_keeps_its_class_and_attributes():
    class Named(tercel.Session):
        def __init__(self):
            super().__init__(adder(SMALL))
            self.name = "adder"

    copied = copy.deepcopy(Named())
    assert (type(copied), copied.name, added_by(copied)) == (Named, "adder", 1)


def status_in_child(check):
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1]


PRODUCT = '<ir_version: 9, opset_import: ["" : 18]> g (float[N, N] x) => (float[N, N] y) { y = MatMul(x, x) }'


def multiplies_right(session, n):
    return (session.run(None, {"x": np.ones((n, n), np.float32)})[0] == n).all()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_starts_workers_of_its_own_and_can_free_the_session():
    sessions = [tercel.Session(PRODUCT, threads=3) for _ in range(2)]

    def check():
        is_right = multiplies_right(sessions[0], 200)
        threads = len(os.listdir("/proc/self/task"))
        is_right_below = status_in_child(lambda: multiplies_right(sessions[0], 200)) == 0
        sessions.clear()
        return is_right and is_right_below and threads >= 3

    assert status_in_child(check) == 0
    assert multiplies_right(sessions[0], 200)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_while_other_threads_run_the_session():
    session = tercel.Session(PRODUCT, threads=2)
    done, results = threading.Event(), []

    def run_new_shapes():
        while not done.is_set():
            results.append(multiplies_right(session, 100 + len(results) % 100))

    runners = [threading.Thread(target=run_new_shapes) for _ in range(2)]
    for runner in runners:
        runner.start()
    statuses = [status_in_child(lambda: multiplies_right(session, 300)) for _ in range(20)]
    done.set()
    for runner in runners:
        runner.join()
    assert statuses == [0] * 20
    assert all(results)


def test_the_example_scores_over_multiprocessing_and_dask(tmp_path):
    table = np.loadtxt(DIGITS.with_name("held_out.csv"), np.float32, delimiter=",", skiprows=1)
    oracle = onnxruntime.InferenceSession(DIGITS)
    (scores,) = oracle.run(None, {oracle.get_inputs()[0].name: table[:, 1:].reshape(-1, 8, 8)})
    correct = (scores.argmax(axis=1) == table[:, 0]).sum()
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "digits" / "batch_scoring.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(PYTHON_DIR), "DASK_TEMPORARY_DIRECTORY": str(tmp_path)},
        text=True,
        timeout=300,
    )
    assert re.findall(r"(\w+): (\d+) of 200", output) == [
        ("multiprocessing", f"{correct}"),
        ("Dask", f"{correct}"),
    ]
