"""SmolLM2 as onnxruntime-genai's model builder exports it, and greedy generation on any engine."""

import os
import subprocess
import sys

import numpy as np

from support.paths import MODELS_DIR, ROOT
from support.real_models import PIPER_REPOSITORY, PIPER_VOICE

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
GENAI_PACKAGES = ["onnxruntime-genai==0.18.0", "onnx-ir==1.2.0"]
GENAI_FOLDER = ROOT / "build/genai"


def genai_environment():
    """The builder needs a newer `transformers` than the rest, so it has a folder of packages of its own."""
    if not GENAI_FOLDER.exists():
        unfinished = GENAI_FOLDER.with_suffix(".part")
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", unfinished]
        subprocess.run([*install, "transformers==5.27.1", "kernels==0.19.3"], check=True)
        subprocess.run([*install, "--no-deps", *GENAI_PACKAGES], check=True)
        unfinished.rename(GENAI_FOLDER)
    return os.environ | {"PYTHONPATH": str(GENAI_FOLDER), "ORT_DISABLE_TELEMETRY": "1"}


def checkpoint():
    from huggingface_hub import snapshot_download

    return snapshot_download(NAME, allow_patterns=["*.json", "merges.txt", "model.safetensors"])


def smollm2(precision):
    """The folder with model.onnx and the tokenizer, for "int4" or "fp32"."""
    folder = MODELS_DIR / f"smollm2_{precision}"
    if not folder.exists():
        unfinished = folder.with_suffix(".part")
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-p", precision, "-e", "cpu"]
        folders = ["-i", checkpoint(), "-o", unfinished, "-c", MODELS_DIR / "builder_cache"]
        subprocess.run([*builder, *folders], check=True, env=genai_environment(), stdout=sys.stderr)
        unfinished.rename(folder)
    return folder


class FedByHand:
    """Gives a session of any engine the `run` of a stream."""

    def __init__(self, session, batch=1, heads=3):
        self.session = session
        pasts = [each.name for each in session.get_inputs() if each.name.startswith("past")]
        self.presents = [name.replace("past_key_values", "present") for name in pasts]
        self.cache = {name: np.zeros([batch, heads, 0, 64], np.float32) for name in pasts}

    def run(self, _, feeds):
        logits, *presents = self.session.run(["logits", *self.presents], feeds | self.cache)
        for name, present in zip(self.cache, presents, strict=True):
            if present.size:  # A merged decoder gives its cross-attention cache only once.
                self.cache[name] = present
        return [logits]


def greedy(stream, ids, mask=None, *, positions=False):
    """Yields the next token of each item and its logits, without end."""
    ids = np.asarray(ids, np.int64)
    mask = np.ones_like(ids) if mask is None else mask
    while True:
        feeds = {"input_ids": ids, "attention_mask": mask}
        if positions:
            feeds["position_ids"] = (mask.cumsum(axis=1) - 1).clip(0)[:, -ids.shape[1] :].copy()
        logits = stream.run(["logits"], feeds)[0][:, -1]
        ids = logits.argmax(axis=1)[:, None]
        mask = np.concatenate([mask, np.ones_like(ids)], axis=1)
        yield ids[:, 0], logits


def whisper():
    """The paths of Whisper-tiny's encoder, and of its decoder with both branches."""
    from huggingface_hub import hf_hub_download

    parts = ("encoder_model", "decoder_model_merged")
    return [hf_hub_download("Xenova/whisper-tiny", f"onnx/{part}.onnx") for part in parts]


def spoken(sentence):
    """Whisper's features of the sentence, as Piper says it."""
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig
    from scipy.signal import resample_poly
    from transformers import WhisperFeatureExtractor

    files = [hf_hub_download(PIPER_REPOSITORY, name) for name in (PIPER_VOICE, f"{PIPER_VOICE}.json")]
    (chunk,) = PiperVoice.load(*files).synthesize(sentence, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    samples = resample_poly(chunk.audio_float_array, 16_000, chunk.sample_rate)
    return WhisperFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="np").input_features


def transcribe(encoder, decoder, features):
    """Whisper's tokens. `decoder` is a fresh stream."""
    english_without_times, end = [50258, 50259, 50359, 50363], 50257
    (states,) = encoder.run(["last_hidden_state"], {"input_features": features})
    ids, tokens = english_without_times, []
    while len(tokens) < 200:
        feeds = {"input_ids": np.int64([ids]), "encoder_hidden_states": states}
        (logits,) = decoder.run(["logits"], feeds | {"use_cache_branch": np.array([bool(tokens)])})
        ids = [int(logits[0, -1].argmax())]
        if ids == [end]:
            break
        tokens += ids
    return tokens
