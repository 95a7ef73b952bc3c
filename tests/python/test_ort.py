"""The same code, run against ONNX Runtime and against its stand-in."""

import os
import pickle
import queue
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest

import tercel
import tercel.ort
from support.board import run_program
from support.command import DIGIT_SAMPLES, DIGITS, parse_model
from support.compare import assert_same
from support.paths import PYTHON_DIR
from support.slow_models import COUNTER, FOR_EVER

MODEL = onnx.parser.parse_model("""
    <ir_version: 9, opset_import: ["" : 18], producer_name: "me", domain: "org.example", model_version: 7,
     doc_string: "Adds", metadata_props: ["größe" : "2", "b" : ""]>
    adder (float[N, 2] x, float[2] w) => (float[N, 2] y, int64[2] size) <float[2] w = {10, 20}> {
        y = Add(x, w)
        size = Shape(x)
    }""").SerializeToString()
FEED = {"x": np.float32([[1, 2]])}
CPU = "CPUExecutionProvider"


@pytest.fixture(params=[onnxruntime, tercel.ort], ids=lambda module: module.__name__)
def ort(request):
    return request.param


def on_both(use):
    return use(tercel.ort), use(onnxruntime)


@pytest.mark.parametrize("level", onnxruntime.GraphOptimizationLevel.__members__)
def test_a_typical_script(level):
    def classify(ort):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 2
        options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
        options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
        session = ort.InferenceSession(path_or_bytes=DIGITS, sess_options=options, providers=[CPU])
        assert session.get_session_options().intra_op_num_threads == 2
        feed = {session.get_inputs()[0].name: np.load(DIGIT_SAMPLES)}
        names = [output.name for output in session.get_outputs()]
        return session.run(output_names=names, input_feed=feed, run_options=ort.RunOptions())

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_same(*on_both(classify))


@pytest.mark.parametrize("names", [None, [], ["size", "y"], ("y",)])
@pytest.mark.parametrize("feed", [FEED, FEED | {"w": np.float32([5, 6])}, {"x": [[1.0, 2.0]]}])
def test_run(names, feed):
    assert_same(*on_both(lambda ort: ort.InferenceSession(MODEL).run(names, feed)))


def test_descriptions():
    def describe(ort):
        session = ort.InferenceSession(MODEL, None, [(CPU, {})])
        meta = session.get_modelmeta()
        values = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
        assert isinstance(values[0][0], ort.NodeArg)
        assert CPU in ort.get_available_providers()
        return (
            [[(value.name, value.type, value.shape) for value in group] for group in values],
            {name: getattr(meta, name) for name in dir(onnxruntime.ModelMetadata) if name[0] != "_"},
            (session.get_providers(), session.get_provider_options(), ort.get_device()),
        )

    actual, expected = on_both(describe)
    assert actual == expected


@pytest.mark.parametrize("name", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_enumerations(name):
    actual, expected = on_both(lambda ort: {k: int(v) for k, v in getattr(ort, name).__members__.items()})
    assert actual == expected


def test_a_missing_provider_is_a_warning(ort):
    with pytest.warns(UserWarning, match="Specified provider 'CUDAExecutionProvider' is not in available"):
        session = ort.InferenceSession(MODEL, providers=["CUDAExecutionProvider", CPU])
    assert session.get_providers() == [CPU]


def test_mistakes(ort):
    with pytest.raises(ValueError, match="'x'"):
        ort.InferenceSession(MODEL).run(None, {})
    with pytest.raises(AttributeError, match="intra_op_threads"):
        ort.SessionOptions().intra_op_threads = 1


def test_terminate_ends_only_the_runs_with_those_options(ort):
    session = ort.InferenceSession(onnx.parser.parse_model(COUNTER).SerializeToString())
    options = ort.RunOptions()
    threading.Timer(0.1, setattr, [options, "terminate", True]).start()
    with ThreadPoolExecutor() as pool:
        other = pool.submit(session.run, None, {"n": np.array(300_000)})
        for _ in range(2):
            with pytest.raises(Exception, match="terminate"):
                session.run(None, {"n": np.array(FOR_EVER["n"])}, options)
        assert other.result() == [300_000]


def test_terminate_reaches_a_run_that_is_still_converting_its_inputs():
    options = tercel.ort.RunOptions()

    class Steps:
        def __array__(self, dtype=None, copy=None):
            options.terminate = True
            return np.array(10**8)

    with pytest.raises(tercel.CancelledError, match="terminate"):
        tercel.ort.InferenceSession(COUNTER).run(None, {"n": Steps()}, options)


def test_only_a_file_that_is_not_written_gives_a_warning():
    options = tercel.ort.SessionOptions()
    options.enable_profiling = True
    options.optimized_model_filepath = "fast.onnx"
    options.enable_cpu_mem_arena = False
    options.add_session_config_entry("session.use_env_allocators", "1")
    with pytest.warns(UserWarning, match="Tercel ignores") as caught:
        tercel.ort.InferenceSession(MODEL, options, [CPU], [{"use_arena": "0"}], disabled_optimizers=["A"])
    for name, warning in zip(["enable_profiling", "optimized_model"], caught, strict=True):
        assert name in str(warning.message)
        assert warning.filename == __file__


def test_what_is_missing_is_refused_by_name():
    session, options = tercel.ort.InferenceSession(MODEL), tercel.ort.SessionOptions()
    for owner, name in [
        (session, "get_tuning_results"),
        (options, "add_initializer"),
        (tercel.ort, "SparseTensor"),
    ]:
        assert not hasattr(owner, name)
        with pytest.raises(tercel.Error, match=name):
            getattr(owner, name)


def text_model(text):
    return parse_model(text).SerializeToString()


def test_output_shapes_have_what_inference_knows():
    model = text_model(
        "g (float[N, 4] x) => (float[a, b] y, float[?, ?] z, u) { y = Relu(x)  z = Neg(x)  u = Transpose(x) }"
    )
    actual, expected = on_both(lambda ort: [each.shape for each in ort.InferenceSession(model).get_outputs()])
    assert actual == expected == [["a", 4], ["N", 4], [4, "N"]]


def test_the_settings_of_popular_libraries(ort):
    options, run_options = ort.SessionOptions(), ort.RunOptions()
    options.intra_op_num_threads = -1
    options.add_free_dimension_override_by_name("N", 1)
    run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    ort.disable_telemetry_events()
    session = ort.InferenceSession(MODEL, options)
    assert session.get_inputs()[0].shape == [1, 2]
    assert session.run(["y"], FEED, run_options)[0].tolist() == [[11, 22]]
    assert run_options.get_run_config_entry("memory.enable_memory_arena_shrinkage") == "cpu:0"
    assert (session._model_path, ort.InferenceSession(DIGITS)._model_path) == (None, str(DIGITS))
    assert [int(part) for part in ort.__version__.split(".")[:2]] >= [1, 23]


def test_ones_and_zeros_serve_for_booleans(ort):
    session = ort.InferenceSession(text_model("g (bool[2] x) => (bool[2] y) { y = Not(x) }"))
    assert session.run(None, {"x": [1, 0]})[0].tolist() == [False, True]


def test_the_classes_of_errors(ort):
    errors, session = ort.capi.onnxruntime_pybind11_state, ort.InferenceSession(MODEL)
    gather = text_model("g (int64 i) => (y) <float[2] t = {1, 2}> { y = Gather(t, i) }")
    for kind, fault in [
        (errors.InvalidArgument, lambda: session.run(None, {"x": np.float32([[1, 2, 3]])})),
        (errors.InvalidArgument, lambda: ort.InferenceSession(gather).run(None, {"i": np.array(2)})),
        (errors.NoSuchFile, lambda: ort.InferenceSession("missing.onnx")),
        (errors.InvalidProtobuf, lambda: ort.InferenceSession(b"\xff\x00\x01")),
        (
            errors.InvalidGraph,
            lambda: ort.InferenceSession(text_model("g (float x) => (float y) { y = Nope(x) }")),
        ),
    ]:
        with pytest.raises(kind) as caught:
            fault()
        assert isinstance(caught.value, tercel.Error) == (ort is tercel.ort)


def test_ort_values(ort):
    x = ort.OrtValue.ortvalue_from_numpy(array := FEED["x"].copy())
    assert (x.shape(), x.data_type(), x.element_type(), x.device_name()) == (
        [1, 2],
        "tensor(float)",
        1,
        "cpu",
    )
    assert (x.is_tensor(), x.data_ptr()) == (True, array.ctypes.data)
    x.update_inplace(np.float32([[3, 4]]))
    session = ort.InferenceSession(MODEL)
    assert session.run_with_ort_values(["y"], {"x": x})[0].numpy().tolist() == [[13, 24]]
    assert session.run(["y"], {"x": x})[0].tolist() == [[13, 24]]


def test_io_binding(ort):
    session, x, y = ort.InferenceSession(MODEL), np.float32([[1, 2]]), np.zeros([1, 2], np.float32)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("size")
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    x += 1
    session.run_with_iobinding(binding)
    assert y.tolist() == [[12, 23]]
    assert [each.tolist() for each in binding.copy_outputs_to_cpu()] == [[1, 2], [[12, 23]]]

    again = session.io_binding()
    again.bind_ortvalue_input("x", binding.get_outputs()[1])
    again.bind_ortvalue_output("y", target := ort.OrtValue.ortvalue_from_shape_and_type([1, 2], np.float32))
    session.run_with_iobinding(again)
    assert target.numpy().tolist() == [[22, 43]]
    again.bind_cpu_input("x", np.zeros([2, 2], np.float32))
    with pytest.raises(Exception, match=r"shape|bound to"):
        session.run_with_iobinding(again)


@pytest.mark.parametrize("x", [FEED["x"], np.float32([1])])
def test_run_async(ort, x):
    options, results = ort.SessionOptions(), queue.Queue()
    options.intra_op_num_threads = 2
    session = ort.InferenceSession(MODEL, options)
    session.run_async(["y"], {"x": x}, lambda *arguments: results.put(arguments), "mine")
    outputs, given, fault = results.get(timeout=60)
    assert (given, bool(fault)) == ("mine", x.ndim == 1)
    assert fault or outputs[0].tolist() == [[11, 22]]


SCRIPT = """
import importlib.metadata, importlib.util, sys
import onnxruntime.capi.onnxruntime_inference_collection
from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile
import tercel.ort

assert onnxruntime.InferenceSession is tercel.ort.InferenceSession
assert importlib.util.find_spec("onnxruntime") and not importlib.util.find_spec("onnxruntime.quantization")
assert not any("onnxruntime/" in str(getattr(each, "__file__", "")) for each in list(sys.modules.values()))
try:
    onnxruntime.InferenceSession("missing.onnx")
except NoSuchFile:
    print(__name__, importlib.metadata.version("onnxruntime") == onnxruntime.__version__, *sys.argv[1:])
"""


@pytest.mark.parametrize("target", [["script.py"], ["-m", "script"]])
def test_a_script_runs_unmodified(target, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "tercel.ort", *target, "--flag"]
    shown = run_program(*command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(PYTHON_DIR)})
    assert shown == "__main__ True --flag\n"


def test_options_that_an_earlier_release_pickled():
    options = tercel.ort.SessionOptions()
    options._overrides = ["add_free_dimension_override_by_name('N', 1)"]
    session = pickle.loads(pickle.dumps(tercel.ort.InferenceSession(MODEL, options)))
    assert session.get_inputs()[0].shape == ["N", 2]


def test_it_pickles():
    session = pickle.loads(pickle.dumps(tercel.ort.InferenceSession(MODEL)))
    assert session.run(["y"], FEED)[0].tolist() == [[11, 22]]
