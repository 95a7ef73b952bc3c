"""The benchmark's models, up to MobileNetV2, as C."""

import subprocess
import sys

import numpy as np
import pytest

from support.firmware import check_compiled
from support.paths import MODELS_DIR, ROOT

pytestmark = pytest.mark.models


@pytest.mark.parametrize(
    "name", ["mlp", "gesture_conv1d", "lstm", "kws_dscnn", "resnet8", "mobilenet_v3_small", "mobilenet_v2"]
)
def test_the_c_agrees_with_both_engines(name):
    subprocess.run([sys.executable, ROOT / "bench" / "models.py", name], check=True)
    path = MODELS_DIR / f"{name}.onnx"
    (scores,) = check_compiled(path, dict(np.load(path.with_suffix(".npz"))), rtol=1e-4, atol=1e-5)
    assert np.ptp(scores) > 1e-3, "scores that are all alike would prove nothing"
