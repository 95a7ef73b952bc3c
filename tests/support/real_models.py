"""Trained models from Hugging Face, fetched once and kept under build/models/, and inputs for them."""

import shutil
import warnings

import numpy as np

from support.oracle import random
from support.paths import MODELS_DIR

# Piper magnifies float32 rounding: ONNX Runtime's own optimised and plain results are 1e-4 apart.
PIPER_TOLERANCE = 5e-4
PIPER_REPOSITORY, PIPER_VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def cached(name, write):
    path = MODELS_DIR / name
    if not path.exists():
        MODELS_DIR.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        write(unfinished)
        unfinished.replace(path)
    return path


def download_minilm(path, name="model"):
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx"), path)


def export_resnet18(path):
    import timm
    import torch

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Of the exporter that `dynamo=False` chooses.
        torch.onnx.export(
            model,
            (torch.zeros(1, 3, 224, 224),),
            path,
            input_names=["image"],
            output_names=["logits"],
            dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
            opset_version=18,
            dynamo=False,
        )


def download_piper(path):
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download(PIPER_REPOSITORY, PIPER_VOICE), path)


def export_distilgpt2(path):
    """One step of generation: tokens and the cache of keys and values in, logits and the longer cache out."""
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(
        "distilbert/distilgpt2", attn_implementation="eager"
    )

    class Step(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, ids, mask, positions, *past):
            cache = transformers.DynamicCache.from_legacy_cache(
                tuple(zip(past[::2], past[1::2], strict=True))
            )
            # The library builds its causal mask in a way that cannot be traced.
            keys = torch.arange(mask.shape[1])
            visible = (keys <= keys[-ids.shape[1] :, None]) & (mask[:, None, None, :] == 1)
            bias = torch.where(visible, 0.0, torch.finfo(torch.float32).min)
            result = self.model(ids, past_key_values=cache, attention_mask=bias, position_ids=positions)
            return result.logits, *(
                each for layer in result.past_key_values.to_legacy_cache() for each in layer
            )

    caches = [f"{layer}.{kind}" for layer in range(model.config.n_layer) for kind in ("key", "value")]
    axes = {name: {0: "batch", 1: "new"} for name in ("input_ids", "position_ids", "logits")}
    axes["attention_mask"] = {0: "batch", 1: "total"}
    axes |= {f"past.{name}": {0: "batch", 2: "past"} for name in caches}
    axes |= {f"present.{name}": {0: "batch", 2: "total"} for name in caches}
    ids, mask = torch.ones(2, 3, dtype=torch.int64), torch.ones(2, 7, dtype=torch.int64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns of each size that the model compares.
        torch.onnx.export(
            Step().eval(),
            (ids, mask, ids.clone(), *(torch.zeros(2, 12, 4, 64) for _ in caches)),
            path,
            input_names=["input_ids", "attention_mask", "position_ids", *(f"past.{name}" for name in caches)],
            output_names=["logits", *(f"present.{name}" for name in caches)],
            dynamic_axes=axes,
            opset_version=18,
            dynamo=False,
        )


def minilm():
    return cached("all-MiniLM-L6-v2.onnx", download_minilm)


def quantized_minilm():
    return cached("all-MiniLM-L6-v2_quantized.onnx", lambda path: download_minilm(path, "model_quantized"))


def resnet18():
    return cached("resnet18_a1.onnx", export_resnet18)


def piper():
    return cached("en_US-ljspeech-medium.onnx", download_piper)


def distilgpt2():
    return cached("distilgpt2.onnx", export_distilgpt2)


def images(batch):
    """Blocks of colour with some grain. Pure noise looks all alike to a trained network."""
    blocks = random([batch, 3, 14, 14], low=-2, high=2).repeat(16, axis=2).repeat(16, axis=3)
    return {"image": blocks + random(blocks.shape, low=-0.2, high=0.2)}


def sentences(*lengths):
    """For MiniLM: a batch of token ids, padded to the longest as the model's tokenizer would."""
    start, end, first_word, vocabulary = 101, 102, 1000, 30522
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    ids = np.random.default_rng(lengths).integers(first_word, vocabulary, mask.shape) * mask
    ids[:, 0] = start
    ids[np.arange(len(lengths)), np.array(lengths) - 1] = end
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def photographs(names, crops):
    """For ResNet-18: seeded crops of pictures that scikit-image ships, scaled as for ImageNet."""
    from PIL import Image
    from skimage import data

    generator, pictures = np.random.default_rng(0), []
    for name in names:
        whole = Image.fromarray(getattr(data, name)()).convert("RGB")
        for _ in range(crops):
            side = int(min(whole.size) * generator.uniform(0.5, 1))
            left, top = (int(generator.integers(size - side + 1)) for size in whole.size)
            pictures.append(whole.resize((224, 224), box=(left, top, left + side, top + side)))
    scaled = (np.array(pictures) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return {"image": np.ascontiguousarray(scaled.transpose(0, 3, 1, 2), np.float32)}


def passages(length):
    """For MiniLM: Python's language reference, in pieces of so many tokens."""
    from pydoc_data.topics import topics

    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.enable_truncation(length)
    tokenizer.no_padding()
    paragraphs = sorted({" ".join(each.split()) for text in topics.values() for each in text.split("\n\n")})
    ids = np.array([each.ids for each in tokenizer.encode_batch(paragraphs) if len(each.ids) == length])
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def utterance(length):
    """For Piper: so many sounds, to be spoken without noise."""
    start, pad, end = 1, 0, 2
    sounds = np.random.default_rng(length).integers(14, 60, length)
    ids = [start, pad, *(each for sound in sounds for each in (sound, pad)), end]
    return {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        "scales": np.array([0, 1, 0], np.float32),
    }
