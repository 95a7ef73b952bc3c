"""Trained models agree with ONNX Runtime, from Python and from the command line."""

import subprocess

import numpy as np
import onnxruntime
import pytest

import tercel
from support import real_models
from support.compare import assert_same
from support.paths import COMMAND
from support.real_models import images, sentences

pytestmark = pytest.mark.models

THREAD_COUNTS = pytest.mark.parametrize("threads", [1, 2])


def oracle_for(path):
    return onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])


def assert_agrees(outputs, oracle, feeds, tolerance=1e-4):
    for output, expected in zip(outputs, oracle.run(None, feeds), strict=True):
        assert np.isfinite(expected).all()
        assert_same(output, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def check_session(path, calls, threads, tolerance=1e-4):
    session, oracle = tercel.Session(path, threads=threads), oracle_for(path)
    for feeds in calls:
        assert_agrees(session.run(None, feeds), oracle, feeds, tolerance)


def check_command(path, feeds, folder):
    command = [COMMAND, "run", path, "-o", folder / "out.npz"]
    for name, array in feeds.items():
        np.save(folder / f"{name}.npy", array)
        command += ["-i", f"{name}={folder / name}.npy"]
    subprocess.run(command, check=True)
    oracle = oracle_for(path)
    with np.load(folder / "out.npz") as saved:
        assert_agrees([saved[output.name] for output in oracle.get_outputs()], oracle, feeds)


@THREAD_COUNTS
def test_minilm_with_a_new_shape_on_each_call(threads):
    batches = [(12,), (37, 5, 20), (2,), (128, 77), (12,), (9, 9, 3, 8, 2)]
    check_session(real_models.minilm(), [sentences(*lengths) for lengths in batches], threads)


@THREAD_COUNTS
def test_resnet18(threads):
    check_session(real_models.resnet18(), [images(1), images(3), images(1)], threads)


@pytest.mark.parametrize("lengths", [(16,), (31, 7, 19)], ids=str)
def test_minilm_from_the_command_line(lengths, tmp_path):
    check_command(real_models.minilm(), sentences(*lengths), tmp_path)


def test_resnet18_from_the_command_line(tmp_path):
    check_command(real_models.resnet18(), images(1), tmp_path)


@THREAD_COUNTS
def test_piper_voice_without_noise(threads):
    """The length of the speech depends on the data, so most of this model is planned as it runs."""
    calls = [real_models.utterance(sounds) for sounds in (12, 40, 3)]
    check_session(real_models.piper(), calls, threads, real_models.PIPER_TOLERANCE)


@THREAD_COUNTS
def test_distilgpt2_generates_from_its_own_cache(threads):
    path = real_models.distilgpt2()
    session, oracle = tercel.Session(path, threads=threads), oracle_for(path)
    cache_names = [each.name for each in session.get_inputs() if each.name.startswith("past.")]
    cache = [np.zeros((2, 12, 0, 64), np.float32)] * len(cache_names)
    ids = np.array([[464, 2068, 7586, 21831, 18045], [50256, 50256, 40, 588, 284]])
    mask = np.array([[1, 1, 1, 1, 1], [0, 0, 1, 1, 1]])
    for _ in range(5):
        positions = np.maximum(mask.cumsum(axis=1) - 1, 0)[:, -ids.shape[1] :]
        feeds = {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
        feeds |= dict(zip(cache_names, cache, strict=True))
        outputs = session.run(None, feeds)
        assert_agrees(outputs, oracle, feeds)
        logits, *cache = outputs
        ids = logits[:, -1:].argmax(axis=-1)
        mask = np.pad(mask, [(0, 0), (0, 1)], constant_values=1)
