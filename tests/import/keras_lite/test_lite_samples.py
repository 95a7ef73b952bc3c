"""Other people's keras-lite files."""

import numpy as np
import pytest

import tercel
from support import command
from support.keras_lite import load_json, predict
from support.paths import SAMPLES_DIR

FOLDER = SAMPLES_DIR / "keras-lite"
MODELS = sorted([*FOLDER.glob("*/model.json"), *FOLDER.glob("older/*.json")])

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is missing")


@pytest.mark.parametrize("path", MODELS, ids=lambda path: str(path.relative_to(FOLDER)))
def test_each_model_gives_what_numpy_gives(path, tmp_path):
    model = load_json(path)
    x = np.random.default_rng(0).normal(size=(4, *model["layers"][0]["batch_input_shape"][1:]))
    raw = np.float32(x * model.get("sd", 1) + model.get("mean", 0))
    expected = predict(model, x) * (model.get("labelMaxAbs") or 1)
    copies = [tmp_path / "model.onnx", tmp_path / "model.json"]
    for copy in copies:
        command.tercel("convert", path, copy)
    for file in [path, *copies]:
        (result,) = tercel.Session(file, threads=1).run(None, {"input": raw})
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("name", [path.parent.name for path in MODELS if path.name == "model.json"])
def test_eval_gives_the_figures_of_keras(name):
    case = load_json(FOLDER / "cases.json")[name]
    options = [f"--{key}={case[key]}" for key in ("mean", "std", "scale") if key in case]
    if "labels" in case:
        options += ["--labels", ",".join(case["labels"])]
    data = FOLDER / name / ("data" if "labels" in case else "data.txt")
    result = command.tercel_json("eval", FOLDER / name / "model.json", data, *options)
    for key in case.keys() & {"samples", "correct", "mae"}:
        assert result[key] == pytest.approx(case[key], abs=2e-4), key
