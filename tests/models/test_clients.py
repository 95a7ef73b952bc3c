"""Popular libraries, unmodified, once on ONNX Runtime and once on its stand-in."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import real_models
from support.board import run_program
from support.oracle import random
from support.paths import PYTHON_DIR
from support.rewriting import make_model

pytestmark = pytest.mark.models


def on_both(script, folder, *arguments):
    """What the script prints last, as JSON: with the stand-in, and then with ONNX Runtime."""
    path = Path(folder, "client.py")
    path.write_text(f"import json, sys\n{script}")
    environment = os.environ | {"PYTHONPATH": str(PYTHON_DIR)}
    shown = (
        run_program(sys.executable, *way, path, *arguments, env=environment)
        for way in (["-m", "tercel.ort"], [])
    )
    return [json.loads(each.splitlines()[-1]) for each in shown]


def download(repository, *names):
    from huggingface_hub import hf_hub_download

    return [hf_hub_download(repository, name) for name in names]


def test_rapidocr(tmp_path):
    script = """
from rapidocr import RapidOCR
from skimage import data
result = RapidOCR()(data.page())
print(json.dumps([result.txts, [float(score) for score in result.scores]]))
"""
    (texts, scores), expected = on_both(script, tmp_path)
    assert texts == expected[0]
    assert "segmentation" in " ".join(texts)
    np.testing.assert_allclose(scores, expected[1], atol=1e-3)


def test_magika(tmp_path):
    script = """
from magika import Magika
results = Magika().identify_paths(sys.argv[1:])
print(json.dumps([[each.output.label for each in results], [each.score for each in results]]))
"""
    (labels, scores), expected = on_both(script, tmp_path, __file__, real_models.minilm(), sys.executable)
    assert labels == expected[0]
    assert labels[0] == "python"
    np.testing.assert_allclose(scores, expected[1], atol=1e-4)


def test_fastembed(tmp_path):
    names = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
    for name, path in zip(
        [*names, "model.onnx"],
        [*download("Xenova/all-MiniLM-L6-v2", *names), real_models.minilm()],
        strict=True,
    ):
        (tmp_path / name).symlink_to(path)
    script = """
from fastembed import TextEmbedding
model = TextEmbedding("sentence-transformers/all-MiniLM-L6-v2", specific_model_path=sys.argv[1])
print(json.dumps([each.tolist() for each in model.embed(["A short one.", "And a rather longer one."])]))
"""
    np.testing.assert_allclose(*on_both(script, tmp_path, tmp_path), atol=1e-5)


def test_piper(tmp_path):
    (config,) = download(real_models.PIPER_REPOSITORY, f"{real_models.PIPER_VOICE}.json")
    script = """
from piper import PiperVoice, SynthesisConfig
voice = PiperVoice.load(*sys.argv[1:])
(chunk,) = voice.synthesize("The kestrel hovers.", SynthesisConfig(noise_scale=0, noise_w_scale=0))
print(json.dumps(chunk.audio_float_array.tolist()))
"""
    np.testing.assert_allclose(*on_both(script, tmp_path, real_models.piper(), config), atol=5e-3)


def test_kokoro(tmp_path):
    """Only length and loudness compare: the sound follows the phases of bins that hold rounding errors."""
    np.savez(tmp_path / "voices.npz", plain=np.zeros([510, 1, 256], np.float32))
    script = """
from kokoro_onnx import Kokoro
samples, _ = Kokoro(*sys.argv[1:]).create("ðə kˈɛstɹəl hˈʌvɚz.", "plain", is_phonemes=True, trim=False)
print(json.dumps(samples.ravel().tolist()))
"""  # noqa: RUF001
    (model,) = download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    sounds = on_both(script, tmp_path, model, tmp_path / "voices.npz")
    assert len(sounds[0]) == len(sounds[1]) > 10_000
    assert np.std(sounds[0]) == pytest.approx(np.std(sounds[1]), rel=0.25)


def test_onnx_asr(tmp_path):
    """Its own front end, and a seeded miniature of Whisper, whose cache goes round through `io_binding`."""
    names = [*"abcdefgh", "<|startoftranscript|>", "<|transcribe|>", "<|notimestamps|>", "<|en|>"]
    tokens = {name: i for i, name in enumerate(names)}
    for name, content in [("vocab", tokens), ("added_tokens", {"<|endoftext|>": 99}), ("config", {})]:
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    encoder = make_model(
        "last_hidden_state = MatMul(input_features, w)",
        {"input_features": np.zeros([1, 80, 3000], np.float32)},
        {"w": random([3000, 12]) / 50},
        "last_hidden_state",
    )
    cache = np.zeros([1, 1, 1, 12], np.float32)
    decoder = make_model(
        """new = Gather(table, input_ids)  row = Unsqueeze(new, one)
        past = Reshape("past_key_values.0", rows)
        "present.0" = Concat <axis = 2> (past, row)  seen = ReduceSum <keepdims = 0> ("present.0", two)
        heard = ReduceMean(encoder_hidden_states, one)  both = Add(seen, heard)  logits = Sin(both)""",
        {"input_ids": np.int64([[0]]), "encoder_hidden_states": np.zeros([1, 80, 12], np.float32)}
        | {"use_cache_branch": np.array([True]), "past_key_values.0": cache},
        {"table": random([12, 12]), "one": [1], "two": [2], "rows": [1, 1, -1, 12]},
        'logits, "present.0"',
        shapes={"input_ids": [1, "new"], "past_key_values.0": ["batch", 1, "past", 12]},
    )
    onnx.save(encoder, tmp_path / "encoder_model.onnx")
    onnx.save(decoder, tmp_path / "decoder_model_merged.onnx")
    script = """
import numpy as np, onnx_asr
sound = np.sin(np.arange(16000, dtype=np.float32) ** 1.2 / 50)
print(json.dumps(onnx_asr.load_model("whisper", sys.argv[1]).recognize(sound, language="en")))
"""
    text, expected = on_both(script, tmp_path, tmp_path)
    assert text[:40] == expected[:40]
    assert len(set(text)) > 3
