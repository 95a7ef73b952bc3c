"""Other people's models, against the answers of LiteRT's reference kernels that lie beside them."""

import itertools

import numpy as np
import pytest
import skimage.data
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

import tercel
from support.command import error_of, tercel_json
from support.paths import SAMPLES_DIR
from support.recordings import save_picture
from support.tflite_files import BACK_ENDS, LiteRT, in_onnx_runtime, packed

FOLDER = SAMPLES_DIR / "tflite"
NAMES = sorted(path.stem for path in FOLDER.glob("*.tflite"))

pytestmark = pytest.mark.skipif(not NAMES, reason=f"{FOLDER} is missing")


def sample(name):
    return (FOLDER / f"{name}.tflite").read_bytes(), np.load(FOLDER / f"{name}.npz")


def as_litert_takes_it(content):
    """It refuses a bias whose scales name an axis of the weights."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    for tensor in model.subgraphs[0].tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return packed(model)


def spread_of_back_ends(name, content, rows):
    """The largest difference between any two of them."""
    results = []
    for back_end in BACK_ENDS:
        engine, outputs = LiteRT(as_litert_takes_it(content), back_end), []
        for x in rows:
            outputs.append(engine(x[None])[0].astype(float))
            if "lstm" in name:
                engine.interpreter.reset_all_variables()
        results.append(np.concatenate(outputs))
    return max(np.abs(a - b).max() for a, b in itertools.combinations(results, 2))


def steps_of(session, rows, keeps_state):
    stream = session.stream()
    for x in rows:
        yield stream.run(None, {stream.get_inputs()[0].name: x[None]})
        if not keeps_state:
            stream.reset()


@pytest.mark.parametrize("name", NAMES)
def test_sample(name, tmp_path):
    content, answers = sample(name)
    rows, is_float = answers["input_0"], "float" in name
    spread = 0 if is_float else spread_of_back_ends(name, content, rows)
    for optimize in (True, False):
        some = rows if optimize else rows[:2]
        results = list(steps_of(tercel.Session(content, 1, optimize), some, "stateful" in name))
        for i, outputs in enumerate(zip(*results, strict=True)):
            expected = answers[f"output_{i}"][: len(some)].astype(float)
            assert outputs[0].dtype == answers[f"output_{i}"].dtype
            slack = 1e-4 * np.abs(expected).max() if is_float else spread
            np.testing.assert_allclose(np.concatenate(outputs), expected, rtol=0, atol=slack)
    peer = in_onnx_runtime(content, tmp_path)
    first = peer.run(None, {peer.get_inputs()[0].name: rows[:1]})[0].astype(float)
    np.testing.assert_allclose(
        first, answers["output_0"][:1], rtol=0, atol=0.01 if is_float else max(spread, 1)
    )


def test_the_keyword_test_set():
    rows = np.load(FOLDER / "kws_eval.npz")
    assert abs(tercel.evaluate(FOLDER / "kws_int8.tflite", (rows["x"], rows["y"]))["correct"] - 901) <= 5


def test_the_wake_word_fires_at_the_same_step_and_again_after_a_reset():
    content, answers = sample("okay_nabu_stateful")
    stream = tercel.Session(content).stream()
    for _ in range(2):
        scores = [stream.run(None, {"input_audio": x[None]})[0].item() for x in answers["input_0"]]
        assert scores.index(255) == answers["output_0"].ravel().tolist().index(255)
        stream.reset()


def test_labels_and_normalisation_come_from_the_metadata():
    summary = tercel.inspect(FOLDER / "mobilenet_v1_uint8_metadata.tflite")
    assert (len(summary["labels"]), summary["labels"][934]) == (1001, "cheeseburger")
    assert (summary["inputs"][0]["expected_mean"], summary["inputs"][0]["expected_std"]) == ([127.5], [127.5])


def test_an_lstm_over_windows_may_or_may_not_be_stateful(tmp_path):
    model, (content, answers) = FOLDER / "mnist_lstm_int8.tflite", sample("mnist_lstm_int8")
    windows, session = answers["input_0"][:2], tercel.Session(content)
    np.savetxt(log := tmp_path / "log.csv", windows.reshape(-1, 28), "%d", ",")
    arguments = ["run", model, "-i", log, "--window", 28]
    assert "--reset window" in error_of(*arguments)
    for reset, runner in [("window", session), ("recording", session.stream())]:
        expected = [runner.run(None, {session.get_inputs()[0].name: x[None]})[0][0].tolist() for x in windows]
        assert tercel_json(*arguments, "--reset", reset)["outputs"][0]["value"] == expected


def test_a_photograph_needs_no_option(tmp_path):
    model, cat = FOLDER / "mobilenet_v1_uint8_metadata.tflite", tmp_path / "Egyptian_cat" / "chelsea.png"
    save_picture(cat, Image.fromarray(skimage.data.chelsea()))
    result = tercel_json("run", model, "-i", cat, "--top", 1)
    assert "cat" in result["outputs"][0]["top"][0][0]["label"]
    assert tercel.evaluate(model, tmp_path)["samples"] == 1
    pixels = np.asarray(Image.open(cat).resize((224, 224), Image.BILINEAR))[None]
    (expected,) = tercel.Session(model).run(None, {"input": pixels})
    assert tercel_json("run", model, "-i", cat)["outputs"][0]["value"] == expected.tolist()


@pytest.mark.parametrize(
    ("name", "samples", "share"),
    [("streaming_wakeword_int8", 1, 0.1), ("kws_int8", 2, 0.5), ("mnist_lstm_int8", 4, 1)],
)
def test_a_streamed_sample_gives_the_same_answers(name, samples, share, tmp_path):
    content, answers = sample(name)
    rows, whole, path = answers["input_0"], tercel.Session(content), tmp_path / "streamed.onnx"
    tercel.convert(content, path, stream={1: samples}, dims={} if "lstm" in name else {"batch": 1})
    stream, x = tercel.Session(path).stream(), whole.get_inputs()[0].name
    for row in rows[:5, None]:
        stream.reset()
        signal = np.concatenate([row[:, : -row.shape[1] % samples], row], axis=1)
        for part in np.split(signal, signal.shape[1] // samples, axis=1):
            (y,) = stream.run(None, {x: part})
        np.testing.assert_array_equal(y, whole.run(None, {x: row})[0])
    assert share == 1 or tercel.inspect(path)["flops"] <= share * tercel.inspect(content)["flops"]
