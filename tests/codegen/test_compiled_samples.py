"""Every keras-lite layer, and other people's Keras and keras-lite models, as C."""

import numpy as np
import pytest

import tercel
from support import command
from support.firmware import check_compiled
from support.keras_lite import (
    ACTIVATIONS,
    conv,
    dense,
    layer,
    lite_model,
    load_json,
    pool,
    predict,
    reshape,
    save_json,
)
from support.paths import SAMPLES_DIR

LITE = SAMPLES_DIR / "keras-lite"
LITE_MODELS = sorted([*LITE.glob("*/model.json"), *LITE.glob("older/*.json")])
KERAS_MODELS = sorted(
    path for path in SAMPLES_DIR.glob("keras/*") if path.suffix in {".h5", ".hdf5", ".keras"}
)

needs_samples = pytest.mark.skipif(not SAMPLES_DIR.is_dir(), reason=f"{SAMPLES_DIR} is missing")

LAYERS = {
    "dense": [layer("Flatten"), *(dense(48, 48, name) for name in ACTIVATIONS)],
    "convolution": [reshape(24, 2), *(conv(2, 2, activation=name) for name in ACTIVATIONS)],
    "padding": [reshape(24, 2), conv(2, 5, 4, 2, "same"), conv(5, 3, 3, 1, "causal"), dense(3, 2)],
    "max": [reshape(24, 2), conv(2, 4), pool("Max"), pool("Max", 3, 1), layer("GlobalMaxPooling1D")],
    "average": [
        reshape(24, 2),
        conv(2, 4),
        pool("Average"),
        pool("Average", 3, 1),
        layer("GlobalAveragePooling1D"),
    ],
}


def check_lite_model(path, model, mean, std, scale):
    x = np.random.default_rng(0).normal(size=(1, *model["layers"][0]["batch_input_shape"][1:]))
    (y,) = check_compiled(path, {"input": np.float32(x * std + mean)})
    expected = predict(model, x) * scale
    np.testing.assert_allclose(y, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("name", LAYERS)
def test_keras_lite_layers(name, tmp_path):
    model = lite_model([48], *LAYERS[name], mean=100, sd=20, labelMaxAbs=3)
    check_lite_model(save_json(model, tmp_path / "model.json"), model, 100, 20, 3)


@needs_samples
@pytest.mark.parametrize("path", LITE_MODELS, ids=lambda path: str(path.relative_to(LITE)))
def test_keras_lite_sample(path, tmp_path):
    model = load_json(path)
    stored = {"mean": model.get("mean", 0), "std": model.get("sd", 1), "scale": model.get("labelMaxAbs") or 1}
    case = load_json(LITE / "cases.json").get(path.parent.name, {})
    given = {key: case[key] for key in stored if key in case}
    options = [f"--{key}={value}" for key, value in given.items()]
    if "labels" in case:
        options += ["--labels", ",".join(case["labels"])]
    if options:
        command.tercel("convert", path, tmp_path / "model.onnx", *options)
        path = tmp_path / "model.onnx"
    check_lite_model(path, model, **stored | given)


@needs_samples
@pytest.mark.parametrize("path", KERAS_MODELS, ids=lambda path: path.name)
def test_keras_sample(path):
    answer = np.load(f"{path}.npz")
    (name,) = (each.name for each in tercel.Session(path).get_inputs())
    largest = np.abs(answer["y"]).max()
    (y,) = check_compiled(path, {name: answer["x"][:1]}, atol=1e-5 * largest)
    np.testing.assert_allclose(y, answer["y"][:1], rtol=0, atol=1e-4 * largest)
