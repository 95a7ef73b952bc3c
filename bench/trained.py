"""Models with their real weights, as applications ship them, each with an input of a usual size."""

import shutil
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from engines import Feeds
from paths import PYTHON_DIR, TESTS_DIR

sys.path.insert(0, str(TESTS_DIR))
sys.path.insert(0, str(PYTHON_DIR))


@dataclass(frozen=True)
class Trained:
    write: Callable[[Path], object]
    sample: Callable[[], Feeds]
    tolerance: float = 1e-4


def from_package(package: str, file: str) -> Callable[[Path], object]:
    return lambda path: shutil.copyfile(str(distribution(package).locate_file(file)), path)


def from_hub(repository: str, file: str) -> Callable[[Path], object]:
    def write(path: Path) -> None:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(repository, file), path)

    return write


def export_whisper_encoder(path: Path) -> None:
    import torch
    import transformers

    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny", attn_implementation="eager")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns of each size that the model compares.
        example = (torch.zeros(1, 80, 3000),)
        torch.onnx.export(
            model.encoder.eval(), example, path, input_names=["x"], opset_version=18, dynamo=False
        )


def page(height: int, width: int, lines: int) -> Feeds:
    """The top of a scanned page, scaled as RapidOCR scales it."""
    from PIL import Image
    from skimage import data

    picture = Image.fromarray(data.page()[:lines]).convert("RGB").resize((width, height))
    return {"x": np.ascontiguousarray(np.asarray(picture, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1)}


def noise(*shape: int) -> Feeds:
    return {"x": np.random.default_rng(0).uniform(-0.5, 0.5, shape).astype(np.float32)}


def source_code() -> Feeds:
    return {"bytes": np.frombuffer(Path(__file__).read_bytes()[:2048], np.uint8).astype(np.int32)[None]}


def sound_frame() -> Feeds:
    return {"input": noise(1, 576)["x"], "state": np.zeros([2, 1, 128], np.float32), "sr": np.array(16000)}


def phonemes() -> Feeds:
    ids = np.array([[0, *np.random.default_rng(0).integers(43, 68, 24), 0]])
    return {"input_ids": ids, "style": noise(1, 256)["x"] / 4, "speed": np.ones(1, np.float32)}


def sentence() -> Feeds:
    from support.real_models import sentences

    return dict(sentences(128))


def utterance() -> Feeds:
    from support import real_models

    return dict(real_models.utterance(30))


TRAINED_MODELS = {
    "rapidocr_detector": Trained(
        from_package("rapidocr", "rapidocr/models/PP-OCRv6_det_small.onnx"), lambda: page(480, 640, 191), 1e-3
    ),
    "rapidocr_recogniser": Trained(
        from_package("rapidocr", "rapidocr/models/PP-OCRv6_rec_small.onnx"), lambda: page(48, 320, 40), 1e-3
    ),
    "magika": Trained(from_package("magika", "magika/models/standard_v3_3/model.onnx"), source_code),
    "silero_vad": Trained(from_package("silero-vad", "silero_vad/data/silero_vad.onnx"), sound_frame),
    # ONNX Runtime's own optimised and plain results are 1e-4 apart.
    "piper": Trained(
        from_hub("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        utterance,
        1e-3,
    ),
    # It takes the phases of bins that hold only rounding errors. ONNX Runtime's two results are 0.65 apart.
    "kokoro_82m": Trained(from_hub("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"), phonemes, 0.9),
    "all-MiniLM-L6-v2_float32": Trained(from_hub("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), sentence),
    "whisper_tiny_encoder": Trained(export_whisper_encoder, lambda: noise(1, 80, 3000), 1e-3),
}


def write(name: str, model: Path, inputs: Path) -> None:
    TRAINED_MODELS[name].write(model)
    np.savez(inputs, allow_pickle=False, **TRAINED_MODELS[name].sample())
