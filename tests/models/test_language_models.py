"""SmolLM2 and Whisper generate as on ONNX Runtime."""

import os
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import tercel
from support import language_models
from support.language_models import FedByHand, greedy, smollm2
from support.paths import BUILD_DIR, PYTHON_DIR, ROOT
from support.real_models import cached

pytestmark = pytest.mark.models

# The text of this dedication is itself in the public domain.
TEXT = Path("/usr/share/common-licenses/CC0-1.0")


def tokens_of(text):
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(smollm2("int4") / "tokenizer.json")).encode(text).ids


def generated(stream, ids, count):
    return [int(token[0]) for token, _ in islice(greedy(stream, [ids]), count)]


def engines(precision):
    path = smollm2(precision) / "model.onnx"
    return tercel.Session(path).stream(), FedByHand(onnxruntime.InferenceSession(path))


def test_float32_gives_the_same_tokens():
    ours, theirs = (generated(each, tokens_of("The kestrel is a bird that"), 64) for each in engines("fp32"))
    assert ours == theirs
    assert len(set(ours)) > 10


def perplexity(stream, ids):
    """The text goes in as one prompt, a second one, and single tokens."""
    ends = [512, len(ids) - 65, *range(len(ids) - 64, len(ids))]
    losses = []
    for begin, end in zip([0, *ends], ends, strict=False):
        feeds = {"input_ids": np.int64([ids[begin:end]]), "attention_mask": np.ones([1, end], np.int64)}
        logits = stream.run(None, feeds)[0][0]
        logits -= logits.max(axis=1, keepdims=True)
        right = logits[np.arange(end - begin), ids[begin + 1 : end + 1]]
        losses.extend(np.log(np.exp(logits).sum(axis=1)) - right)
    return np.exp(np.mean(losses))


def test_four_bits_give_the_same_perplexity():
    ids = tokens_of(" ".join(TEXT.read_text().split()))[:1024]
    ours, theirs = (perplexity(each, ids) for each in engines("int4"))
    print(f"perplexity {ours:.3f}, on ONNX Runtime {theirs:.3f}")
    assert ours == pytest.approx(theirs, rel=0.01)


def export_from_pytorch(path):
    sys.path.insert(0, str(ROOT / "bench"))
    from decoder import export_decoder

    export_decoder(path, narrow=False)


@pytest.mark.parametrize("export", ["int4", "pytorch"])
def test_a_left_padded_batch_in_a_stream(export):
    is_spelt_out = export == "pytorch"
    path = (
        cached("smollm2_135m.onnx", export_from_pytorch) if is_spelt_out else smollm2(export) / "model.onnx"
    )
    ids = np.int64([tokens_of("One, two, three, four, five,")[:8], [0] * 4 + tokens_of("Once upon a time")])
    session = tercel.Session(path)
    streams = [session.stream(), FedByHand(session, batch=2)]
    streams += [FedByHand(onnxruntime.InferenceSession(path), batch=2)] if is_spelt_out else []
    runs = [greedy(each, ids, np.int64(ids > 0), positions=is_spelt_out) for each in streams]
    for (_, ours), *others in islice(zip(*runs, strict=True), 80):
        for _, theirs in others:
            np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_whisper_transcribes_a_spoken_sentence():
    from transformers import WhisperTokenizer

    sentence = "The little falcon hangs in the wind above the field."
    features, paths = language_models.spoken(sentence), language_models.whisper()
    encoder, decoder = map(tercel.Session, paths)
    ours = language_models.transcribe(encoder, decoder.stream(), features)
    encoder, decoder = map(onnxruntime.InferenceSession, paths)
    assert ours == language_models.transcribe(encoder, FedByHand(decoder, heads=6), features)
    text = WhisperTokenizer.from_pretrained("openai/whisper-tiny").decode(ours)
    assert text.strip().lower() == sentence.lower()


def test_the_python_example_remembers_the_conversation():
    environment = language_models.genai_environment()
    environment["PYTHONPATH"] += f"{os.pathsep}{PYTHON_DIR}"
    command = [sys.executable, ROOT / "examples/chat/chat.py", smollm2("int4"), "--tokens", "30"]
    messages = "What is the capital of France?\nWhich city did you just name?\n"
    answers = subprocess.check_output(command, input=messages, text=True, env=environment)
    assert answers.count("Paris") >= 2


def test_the_java_example():
    (jar,) = (BUILD_DIR / "java").glob("tercel-*[0-9].jar")
    ids = tokens_of("The kestrel is a bird that")
    command = ["java", "-cp", jar, ROOT / "examples/chat/Generate.java", smollm2("fp32") / "model.onnx"]
    printed = subprocess.check_output([*command, "8", "1", *map(str, ids)], text=True)
    assert [int(line) for line in printed.split()] == generated(engines("fp32")[1], ids, 8)
