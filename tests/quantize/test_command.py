"""The data that `quantize` reads, its bound on the loss, and what it says."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import tercel as engine
from support.command import error_of, on_terminal, save_model, tercel, tercel_json
from support.oracle import random, run_oracle
from support.paths import SAMPLES_DIR
from support.rewriting import make_model
from support.signal_networks import CHANNELS, Network

OUT = ("-o", "int8.onnx")


def mlp(last="y = Softmax(s)", outputs=3, batch="N", **constants):
    weights = {
        "w": random([6, 16], seed=3),
        "b": random([16], seed=4),
        "u": random([16, outputs], seed=1),
    } | constants
    nodes = f"[first] a = Gemm(x, w, b)  r = Relu(a)  [second] s = MatMul(r, u)  {last}"
    model = make_model(nodes, {"x": random([1, 6])}, weights, shapes={"x": [batch, 6]})
    return onnx.shape_inference.infer_shapes(model)


def answers(model, x):
    return run_oracle(model, {"x": x})[0]


def clear_rows(count):
    """Rows and their classes, with none near a tie."""
    x = random([4 * count, 6], seed=7)
    scores = answers(mlp(), x)
    sure = np.flatnonzero(scores.max(axis=1) > 0.7)[:count]
    return x[sure], scores[sure].argmax(axis=1)


def write_data(kind, x, y):
    if kind == "folder":
        Path(kind).mkdir()
        for label, name in enumerate("abc"):
            np.savetxt(f"folder/{name}.txt", x[y == label], delimiter=",")
        return [kind]
    if kind == "table":
        np.savetxt("data.csv", np.column_stack([y, x]), delimiter=",")
        return ["data.csv", "--column", 0]
    if kind == "text":
        np.savetxt("data.txt", x, delimiter=",")
        return ["data.txt"]
    if kind == "npy":
        np.save("data.npy", x)
        return ["data.npy"]
    np.savez("data.npz", **({"x": x, "y": y} if kind == "npz" else {"x": x}))
    return ["data.npz"]


@pytest.mark.parametrize("kind", ["folder", "table", "npz", "text", "npy", "npz without answers"])
def test_each_kind_of_data(kind):
    x, y = clear_rows(200)
    report = tercel_json("quantize", save_model(mlp()), *write_data(kind, x, y), *OUT, "--labels", "a,b,c")
    assert (report["calibration_rows"], report["judged_rows"]) == (100, 100)
    assert report["after"].get("accuracy") == (1 if kind in {"folder", "table", "npz"} else None)
    assert report["outputs"][0]["changed_classes"] == 0
    assert [layer["precision"] for layer in report["layers"]] == ["int8", "int8"]
    assert answers(onnx.load("int8.onnx"), x).argmax(axis=1).tolist() == y.tolist()
    assert engine.inspect("int8.onnx")["labels"] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("last", "batch"), [("y = ArgMax <axis = 1, keepdims = 0> (s)", "N"), ("y = Softmax(s)", 4)]
)
def test_a_class_as_output_and_a_fixed_batch(last, batch):
    report = engine.quantize(mlp(last, batch=batch), clear_rows(100), "int8.onnx")
    assert report["before"]["accuracy"] == report["after"]["accuracy"] == 1


def test_a_folder_whose_names_are_no_classes():
    Path("folder").mkdir()
    np.savetxt("folder/monday.txt", clear_rows(60)[0], delimiter=",")
    result = tercel("quantize", save_model(mlp()), "folder", *OUT, "--json")
    assert "not taken as answers" in result.stderr
    assert "accuracy" not in json.loads(result.stdout)["after"]


def test_normalisation_travels_and_can_still_be_replaced():
    model, x = mlp("y = Identity(s)", outputs=9), random([100, 6]) * 50 + 200
    engine.quantize(model, x, "int8.onnx", mean=200, std=50, scale=10)
    engine.convert("int8.onnx", "doubled.onnx", scale=20)
    expected = answers(model, (x - 200) / 50)
    for path, scale in (("int8.onnx", 10), ("doubled.onnx", 20)):
        np.testing.assert_allclose(answers(onnx.load(path), x) / scale, expected, atol=0.15)


def test_state_travels():
    engine.convert(Network(1, False).add_layers().model(240), "streamed.onnx", stream={2: 9})
    x = random([24, CHANNELS, 72])
    report = engine.quantize("streamed.onnx", x, "int8.onnx", max_loss=5)
    assert "int8" in [layer["precision"] for layer in report["layers"]]
    assert engine.inspect("int8.onnx")["state"] == engine.inspect("streamed.onnx")["state"]
    streams = [engine.Session(path).stream() for path in ("streamed.onnx", "int8.onnx")]
    a, b = (
        np.array([each.run(None, {"x": step})[0] for step in np.split(x[:1], 8, axis=2)]) for each in streams
    )
    assert 0 < np.linalg.norm(a - b) < 0.05 * np.linalg.norm(a)


def test_a_sensitive_layer_stays_wider_and_is_named():
    """The second layer's weights are nearly equal, and its classes differ only in what rounding loses."""
    u = random([16, 3], seed=1) * 0.01 + random([16, 1], seed=2) * 5
    model, x = mlp("y = Identity(s)", u=u), random([1500, 6])
    y = answers(model, x).argmax(axis=1)
    np.savez("data.npz", x=x[:1000], y=y[:1000])

    def accuracy(*options):
        shown = tercel("quantize", save_model(model), "data.npz", *OUT, *options).stdout
        return np.mean(answers(onnx.load("int8.onnx"), x[1000:]).argmax(axis=1) == y[1000:]), shown

    assert accuracy("--max-loss", 100)[0] < 0.9
    kept, shown = accuracy("--max-loss", 3)
    assert kept >= 0.97
    assert "second" in shown.partition("Too sensitive")[2]


@pytest.mark.parametrize(("noise", "is_integer"), [(1, True), (0.002, False)])
def test_the_error_of_a_regression_grows_by_at_most_a_twentieth(noise, is_integer):
    model, x = mlp("y = Identity(s)", outputs=1), random([1200, 6])
    exact = answers(model, x)
    y = exact + noise * random(exact.shape, seed=5)
    Path("data.txt").write_text(
        "".join(f"{','.join(map(str, row))} {target}\n" for row, (target,) in zip(x[:600], y, strict=False))
    )
    report = tercel_json("quantize", save_model(model), "data.txt", *OUT)
    assert all(layer["precision"] == "int8" for layer in report["layers"]) == is_integer
    assert (
        np.abs(answers(onnx.load("int8.onnx"), x) - y)[600:].mean() <= 1.05 * np.abs(exact - y)[600:].mean()
    )


def test_a_bound_that_nothing_meets_leaves_floats_with_a_warning():
    model, x = mlp("y = Identity(s)", outputs=2), random([20, 6])
    with pytest.warns(UserWarning, match="no layer can be narrower than float32"):
        engine.quantize(model, x, "int8.onnx", max_loss=0)
    np.testing.assert_allclose(answers(onnx.load("int8.onnx"), x), answers(model, x), rtol=1e-6)


def test_damage_without_data_is_a_warning():
    model = make_model("y = MatMul(x, w)", {"x": random([1, 64])}, {"w": random([64, 2])})
    assert (
        "give data" in tercel("quantize", save_model(model), *OUT, "--weights", 4, "--max-loss", 0.01).stderr
    )


def test_a_model_that_draws_random_numbers_cannot_be_judged():
    model = save_model(mlp("n = RandomNormalLike(s)  y = Add(s, n)", outputs=9))
    assert "other outputs each time" in error_of(
        "quantize", model, *write_data("npy", random([20, 6]), None), *OUT
    )
    assert "judge the result yourself" in tercel("quantize", model, *OUT).stderr


def test_the_result_does_not_depend_on_the_threads():
    files = []
    for threads in (1, 2):
        engine.quantize(mlp(), clear_rows(100), "int8.onnx", threads=threads)
        files.append(Path("int8.onnx").read_bytes())
    assert files[0] == files[1]


def test_it_shows_progress_and_the_figures():
    shown = on_terminal("quantize", save_model(mlp()), *write_data("npz", *clear_rows(100)), *OUT)
    for words in ("reading", "On 50 rows that calibration did not see", "Accuracy", "Time here", "RAM as C"):
        assert words in shown


def test_refusals():
    model, data = save_model(mlp()), write_data("npz", *clear_rows(30))
    assert "30 rows are too few" in (error := error_of("quantize", model, *data, *OUT))
    assert "at least 40" in error
    assert not Path("int8.onnx").exists()
    assert "also an input" in error_of("quantize", model, "-o", model)
    assert ".onnx" in error_of("quantize", model, "-o", "int8.tflite")
    assert "8 or 4" in error_of("quantize", model, *OUT, "--weights", 2, status=2)
    assert "from 0 up" in error_of("quantize", model, *OUT, "--max-loss", "nan", status=2)
    engine.quantize(model, clear_rows(50), "int8.onnx")
    assert "already quantised" in error_of("quantize", "int8.onnx", "-o", "again.onnx")
    bare = save_model("g (float[2] x) => (y) { y = Relu(x) }", "bare.onnx")
    assert "nothing to quantise" in error_of("quantize", bare, *OUT)


@pytest.mark.skipif(not SAMPLES_DIR.is_dir(), reason=f"{SAMPLES_DIR} is missing")
def test_the_keypoint_sample_on_rows_that_it_was_not_given():
    table = np.loadtxt(SAMPLES_DIR / "keras" / "keypoint.csv", np.float32, delimiter=",")
    model, (given, unseen) = SAMPLES_DIR / "keras" / "keypoint_classifier.hdf5", (table[::4], table[1::2])
    engine.convert(model, "float.onnx")
    engine.quantize(model, (given[:, 1:], given[:, 0]), "int8.onnx")
    accuracies = []
    for result in map(onnx.load, ("float.onnx", "int8.onnx")):
        (scores,) = run_oracle(result, {result.graph.input[0].name: unseen[:, 1:]})
        accuracies.append(np.mean(scores.argmax(axis=1) == unseen[:, 0]))
    assert accuracies[1] >= accuracies[0] - 0.01
