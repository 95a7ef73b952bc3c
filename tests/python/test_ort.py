"""The same code, run against ONNX Runtime and against its stand-in."""

import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest

import tercel
import tercel.ort
from support.command import DIGIT_SAMPLES, DIGITS
from support.compare import assert_same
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


def test_each_setting_that_is_not_followed_is_named():
    options = tercel.ort.SessionOptions()
    options.enable_profiling = True
    options.optimized_model_filepath = "fast.onnx"
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_free_dimension_override_by_name("N", 1)
    with pytest.warns(UserWarning, match="Tercel ignores") as caught:
        tercel.ort.InferenceSession(MODEL, options, [CPU], [{"use_arena": "0"}], disabled_optimizers=["A"])
    names = ["enable_profiling", "optimized_model", "use_env", "override", "disabled_optimizers", "use_arena"]
    for name, warning in zip(names, caught, strict=True):
        assert name in str(warning.message)
        assert warning.filename == __file__


def test_what_is_missing_is_refused_by_name():
    session, options = tercel.ort.InferenceSession(MODEL), tercel.ort.SessionOptions()
    for owner, name in [(session, "io_binding"), (options, "add_initializer"), (tercel.ort, "OrtValue")]:
        assert not hasattr(owner, name)
        with pytest.raises(tercel.Error, match=name):
            getattr(owner, name)


def test_it_pickles():
    session = pickle.loads(pickle.dumps(tercel.ort.InferenceSession(MODEL)))
    assert session.run(["y"], FEED)[0].tolist() == [[11, 22]]
