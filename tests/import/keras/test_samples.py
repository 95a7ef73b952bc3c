"""Other people's models, from Keras 2.0.5 to 3.12, against the outputs that Keras gave."""

import shutil

import numpy as np
import onnxruntime
import pytest

import tercel
from support.keras_oracle import assert_matches_keras, to_onnx
from support.paths import SAMPLES_DIR

FOLDER = SAMPLES_DIR / "keras"
MODELS = sorted(path for path in FOLDER.glob("*") if path.suffix in {".h5", ".hdf5", ".keras"})

pytestmark = pytest.mark.skipif(not MODELS, reason=f"{FOLDER} is missing")


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_sample(path, tmp_path):
    answer = np.load(f"{path}.npz")
    inputs, expected = [answer["x"]], [answer["y"]]
    assert_matches_keras(tercel.Session(path), inputs, expected, "from its path")
    assert_matches_keras(
        tercel.Session(path.read_bytes(), optimize=False), inputs, expected, "from its bytes"
    )
    converted = to_onnx(shutil.copy(path, tmp_path / path.name))
    peer = onnxruntime.InferenceSession(converted.SerializeToString())
    assert_matches_keras(peer, inputs, expected, "in ONNX Runtime")
