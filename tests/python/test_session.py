"""Making a session, what it says of its model, and the forms of a call."""

import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

import tercel
import tercel.keras_lite
import tercel.ort
from support.compare import assert_same
from support.oracle import random, with_header
from tercel import _core

TEXT = with_header("""
    g (float[N] a, float[N] b) => (float[M] forth, float[M] back) {
        forth = Concat<axis = 0>(a, b)
        back = Concat<axis = 0>(b, a)
    }""")
BINARY = onnx.parser.parse_model(TEXT).SerializeToString()
FEEDS = {"a": np.float32([1, 2]), "b": np.float32([3, 4])}
FORTH, BACK = np.float32([1, 2, 3, 4]), np.float32([3, 4, 1, 2])


@pytest.fixture
def session():
    return tercel.Session(BINARY)


def test_the_public_names():
    classes = ["CancelledError", "Error", "LimitExceededError", "Profile", "Session", "Stream"]
    functions = ["compare", "convert", "evaluate", "profile", "quantize", "report"]
    assert tercel.__all__ == [*classes, "__version__", *functions]
    assert all(part.isdigit() for part in tercel.__version__.split("."))


@pytest.mark.parametrize("module", [tercel.ort, tercel.keras_lite], ids=lambda module: module.__name__)
def test_no_name_is_public_by_accident(module):
    assert [name for name in vars(module) if not name.startswith("_") and name not in module.__all__] == []


@pytest.mark.parametrize("content", [BINARY, TEXT.encode()], ids=["binary", "text"])
@pytest.mark.parametrize("form", [bytes, bytearray, memoryview])
def test_a_model_in_memory(form, content):
    assert_same(tercel.Session(form(content)).run(None, FEEDS), [FORTH, BACK])


def test_a_model_in_a_strided_view():
    doubled = np.frombuffer(BINARY, np.uint8).repeat(2).tobytes()
    assert_same(tercel.Session(memoryview(doubled)[::2]).run(None, FEEDS), [FORTH, BACK])


def test_a_session_outlives_the_bytes_of_its_model():
    weights = random([1000])
    model = onnx.parser.parse_model(
        with_header("g (float[N] x) => (float[M] y) { y = Concat<axis = 0>(x, w) }")
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    content = bytearray(model.SerializeToString())
    session = tercel.Session(content)
    content[:] = bytes(len(content))
    assert_same(session.run(None, {"x": weights}), [np.r_[weights, weights]])


@pytest.mark.parametrize("name", ["model.onnx", "modèle 模型.onnx", "not-utf8-\udcff.onnx"], ids=ascii)
def test_a_model_in_a_file(name, tmp_path):
    path = tmp_path / name
    path.write_bytes(BINARY)
    for form in (path, str(path)):
        assert_same(tercel.Session(form, threads=2, optimize=False).run(None, FEEDS), [FORTH, BACK])


def test_convert(tmp_path):
    (tmp_path / "in.onnxtxt").write_text(TEXT)
    _core.convert(tmp_path / "in.onnxtxt", tmp_path / "out.onnx")
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["Concat", "Concat"]


def test_each_simd_target_runs(simd_target):
    a, b = random([67]), random([67])
    assert_same(tercel.Session(BINARY).run(None, {"a": a, "b": b}), [np.r_[a, b], np.r_[b, a]])


def test_inputs_and_outputs_are_described_as_in_onnx_runtime():
    text = """
        g (float[N, ?, 3] a, int64 b, bool[] c, seq(double[2]) d, optional(float[2]) e, map(string, float) f)
          => (float[N, ?, 3] a2, int64 b2, bool[] c2, seq(double[2]) d2) {
            a2 = Identity(a)
            b2 = Identity(b)
            c2 = Identity(c)
            d2 = Identity(d)
        }"""
    model = onnx.parser.parse_model(with_header(text)).SerializeToString()

    def described(session):
        return [(spec.name, spec.type, spec.shape) for spec in session.get_inputs() + session.get_outputs()]

    assert described(tercel.Session(model)) == described(onnxruntime.InferenceSession(model))


def test_a_description_prints_its_fields(session):
    assert repr(session.get_inputs()[0]) == "ValueSpec(name='a', type='tensor(float)', shape=['N'])"


def test_a_warning_about_the_model_is_a_python_warning():
    with pytest.warns(UserWarning, match="999"):
        tercel.Session(
            with_header("g (float x) => (float y) { y = Identity(x) }", opset=999).encode(),
            allow_newer_opset=True,
        )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (None, [FORTH, BACK]),
        ([], [FORTH, BACK]),
        (["back"], [BACK]),
        (["back", "forth", "back"], [BACK, FORTH, BACK]),
        (("back", "forth"), [BACK, FORTH]),
        (["".join(["for", "th"])], [FORTH]),
    ],
)
def test_outputs_by_name(session, names, expected):
    assert_same(session.run(names, FEEDS), expected)


def test_keywords_and_any_mapping(session):
    assert_same(session.run(output_names=["forth"], input_feed=MappingProxyType(FEEDS)), [FORTH])


@pytest.mark.parametrize("names", [None, ["back"], ["back", "forth"], ["back", "back"]])
def test_repeated_calls_give_fresh_results(session, names):
    expected = [{"forth": FORTH, "back": BACK}[name] for name in names or ["forth", "back"]]
    runs = [session.run(names, {name: x * scale for name, x in FEEDS.items()}) for scale in range(5)]
    for scale, results in enumerate(runs):
        assert_same(results, [x * scale for x in expected])
        assert len(results) == 1 or not np.shares_memory(*results)


def test_a_repeated_call_is_still_checked():
    text = "g (float[3] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }"
    session = tercel.Session(with_header(text).encode())
    x = np.float32([5, 6, 7])
    for index in range(3):
        assert_same(session.run(None, {"x": x, "i": np.int64([index])}), [x[[index]]])
        with pytest.raises(ValueError, match="Gather"):
            session.run(None, {"x": x, "i": np.int64([3])})
        with pytest.raises(ValueError, match="must hold"):
            session.run(None, {"x": x.view(np.int32), "i": np.int64([0])})


def test_many_threads_share_a_session(session):
    def work(size):
        a = np.arange(size, dtype=np.float32)
        for _ in range(20):
            assert_same(session.run(None, {"a": a, "b": -a}), [np.r_[a, -a], np.r_[-a, a]])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [3, 500, 3, 70, 2000, 500]))


def test_other_python_threads_go_on_during_a_run(session):
    # The interpreter is told never to take the GIL away, so only a run can let the other thread in.
    feeds = {"a": np.ones(500_000, np.float32), "b": np.ones(500_000, np.float32)}
    session.run(None, feeds)
    gate, passed = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: passed.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        deadline = time.monotonic() + 10
        while not passed and time.monotonic() < deadline:
            session.run(None, feeds)
        assert passed
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize(
    ("model", "kind", "message"),
    [
        ("/no/such/model.onnx", FileNotFoundError, "/no/such/model.onnx"),
        ("/", OSError, "folder"),
        ("a\0b", ValueError, "null character"),
        (BINARY[:-9], ValueError, "byte"),
        (b"g (float x) =>", ValueError, "1:"),
        (
            with_header("g (float x) => (float y) { y = NoSuchOp(x) }").encode(),
            NotImplementedError,
            "NoSuchOp",
        ),
        (3, TypeError, "a path or bytes, not int"),
        (None, TypeError, "not NoneType"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_bad_model(model, kind, message):
    with pytest.raises(kind, match=message) as caught:
        tercel.Session(model)
    assert isinstance(caught.value, tercel.Error)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (type(caught.value), str(caught.value))


def test_a_negative_thread_count():
    with pytest.raises(ValueError, match="-1"):
        tercel.Session(BINARY, threads=-1)


@pytest.mark.parametrize(
    ("names", "feeds", "kind", "words"),
    [
        (None, {"a": FORTH}, ValueError, ["'b'"]),
        (None, {"a": FORTH, "c": FORTH}, ValueError, ["'c'", "b"]),
        (None, FEEDS | {"c": FORTH}, ValueError, ["'c'"]),
        (None, FEEDS | {"b": np.float64([1, 2])}, ValueError, ["'b'", "float", "double"]),
        (None, FEEDS | {"b": np.float32([[1, 2]])}, ValueError, ["'b'", "[N]", "[1, 2]"]),
        (None, FEEDS | {"b": None}, ValueError, ["'b'"]),
        (None, FEEDS | {"b": {1: 2.0}}, ValueError, ["'b'", "map"]),
        (None, FEEDS | {"b": np.zeros(2, "datetime64[s]")}, ValueError, ["'b'", "float", "datetime64"]),
        (None, FEEDS | {"b": object()}, ValueError, ["'b'", "float", "object"]),
        (["total"], FEEDS, ValueError, ["'total'", "forth"]),
        ("forth", FEEDS, TypeError, ["a list of names"]),
        ([0], FEEDS, TypeError, ["name", "int"]),
        (None, {0: FORTH}, TypeError, ["name", "int"]),
        (None, [FORTH, FORTH], TypeError, ["dict", "list"]),
    ],
)
def test_a_bad_call_says_what_was_expected(session, names, feeds, kind, words):
    with pytest.raises(kind) as caught:
        session.run(names, feeds)
    assert isinstance(caught.value, tercel.Error)
    for word in words:
        assert word in str(caught.value)
    assert_same(session.run(None, FEEDS), [FORTH, BACK])
