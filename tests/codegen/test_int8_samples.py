"""Real .tflite files as C, against TensorFlow Lite Micro's stored answers."""

import json

import numpy as np
import pytest

from support.board import needs_board
from support.command import tercel
from support.integer_c import CORES, check_on_core, compile_net, on_host, uses_floats
from support.paths import SAMPLES_DIR

FOLDER = SAMPLES_DIR / "tflite"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the public samples are missing")

NAMES = ["kws_int8", "resnet8_int8", "vww_int8", "ad01_int8", "streaming_wakeword_int8", "hello_world_int8"]
NAMES += ["micro_speech_int8", "person_detect_int8", "mnist_lstm_int8", "okay_nabu_stateful"]


def sample(name, key="micro_output_0"):
    with np.load(FOLDER / f"{name}.npz") as arrays:
        return FOLDER / f"{name}.tflite", arrays["input_0"], arrays[key]


@pytest.mark.parametrize("name", NAMES)
def test_on_the_host(name):
    model, rows, expected = sample(name)
    compile_net(model)
    if name == "okay_nabu_stateful":
        twice = np.concatenate([expected, expected])
        np.testing.assert_array_equal(on_host(np.concatenate([rows, rows]), twice, len(rows)), twice)
    else:
        np.testing.assert_array_equal(on_host(rows, expected, 1 if "lstm" in name else None), expected)


@needs_board
@pytest.mark.parametrize("name", NAMES)
def test_on_each_core(name):
    model, rows, expected = sample(name)
    costs = compile_net(model)
    assert not uses_floats()
    rows, expected = (each if len(each) > 50 else each[:2] for each in (rows, expected))
    for core in CORES:
        check_on_core(core, rows, expected, costs, *(["-DRESET"] if "lstm" in name else []))


def test_the_older_unsigned_kind():
    model, rows, expected = sample("mobilenet_v1_uint8_metadata", "output_0")
    compile_net(model)
    np.testing.assert_array_equal(on_host(rows, expected), expected)


def test_eval_scores_as_the_firmware_does():
    with np.load(FOLDER / "kws_eval.npz") as arrays:
        x, y, scores = arrays["x"][:200], arrays["y"][:200], arrays["micro_output_0"][:200]
    # Every row is right only if each class is the one that the board gives.
    np.savez("data.npz", x=x, y=scores.argmax(axis=1))
    result = json.loads(tercel("eval", FOLDER / "kws_int8.tflite", "data.npz", "--firmware", "--json").stdout)
    assert result["correct"] == len(y)
