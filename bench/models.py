"""Writes the benchmark models to build/models/, each with a sample input and the peers' conversions."""

import argparse
import shutil
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import conversions
import trained
from engines import ONNX_PEERS, Feeds
from paths import MODELS_DIR, TESTS_DIR

# A .tflite file has its own peer, so those are a group of their own, whatever their types.
# So are the float32 models with real weights.
FLOAT32, TRAINED, INT8, FLOAT16, TFLITE = PRECISIONS = ("float32", "trained", "int8", "float16", "tflite")

CONVOLUTIONAL = (
    "kws_dscnn",
    "resnet8",
    "mobilenet_v3_small",
    "mobilenet_v2",
    "efficientnet_b0",
    "resnet18",
    "resnet50",
)
NETWORKS = ("mlp", "gesture_conv1d", "lstm", *CONVOLUTIONAL, "minilm_l6")
BATCHED = ("mobilenet_v2_batch8", "minilm_l6_batch8")


def inputs_path(model: Path) -> Path:
    return model.with_suffix(".npz")


def sample_of(model: Path) -> Feeds:
    with np.load(inputs_path(model)) as archive:
        return dict(archive)


def model_path(name: str) -> Path:
    return MODELS_DIR / f"{name}.onnx"


def export(network: str, batch: int, model: Path, inputs: Path) -> None:
    import networks  # PyTorch takes seconds to import, and a full cache does not need it.

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns of each shape that it fixes, as we want it to.
        networks.export(network, batch, model, inputs)


def quantise(network: str, form: str, model: Path, inputs: Path) -> None:
    import precisions

    source = prepared(network)
    shutil.copyfile(inputs_path(source), inputs)
    precisions.quantise(source, model, form, sample_of(source)["x"].shape)


def halve(network: str, model: Path, inputs: Path) -> None:
    import precisions

    source = prepared(network)
    shutil.copyfile(inputs_path(source), inputs)
    precisions.to_float16(source, model)


def download_quantised_minilm(model: Path, inputs: Path) -> None:
    sys.path.insert(0, str(TESTS_DIR))
    from huggingface_hub import hf_hub_download

    from support.real_models import sentences

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), model)
    np.savez(inputs, **sentences(128))


@dataclass(frozen=True)
class Model:
    precision: str
    write: Callable[[Path, Path], None]
    """Takes the paths of the model and of its sample input."""
    twin: str | None = None
    """The same network in another form, which Tercel runs in the same turns."""


MODELS = {
    **{name: Model(FLOAT32, partial(export, name, 1)) for name in NETWORKS},
    **{name: Model(FLOAT32, partial(export, name.removesuffix("_batch8"), 8)) for name in BATCHED},
    **{name: Model(TRAINED, partial(trained.write, name)) for name in trained.TRAINED_MODELS},
    **{
        f"{name}_{form.lower()}": Model(INT8, partial(quantise, name, form), twin)
        for name in CONVOLUTIONAL
        for form, twin in (("QDQ", f"{name}_qoperator"), ("QOperator", None))
    },
    "all-MiniLM-L6-v2_quantized": Model(INT8, download_quantised_minilm),
    **{f"{name}_float16": Model(FLOAT16, partial(halve, name), name) for name in ("resnet50", "minilm_l6")},
}
RACED = tuple(name for name in MODELS if name not in BATCHED and not name.endswith("_qoperator"))
"""The models of the default race, in which a QOperator form is only a twin."""


def model_name(text: str) -> str:
    """An argparse type. `choices` cannot check a list that may be empty before Python 3.12."""
    if text not in MODELS:
        raise argparse.ArgumentTypeError(f"unknown model '{text}'; choose from {', '.join(MODELS)}")
    return text


def prepared(name: str, force: bool = False) -> Path:
    path = model_path(name)
    if force or not (path.exists() and inputs_path(path).exists()):
        print(f"writing {name}", file=sys.stderr)
        MODELS_DIR.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        MODELS[name].write(unfinished, inputs_path(path))
        unfinished.replace(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=model_name, help="the default is all of them")
    parser.add_argument("--force", action="store_true", help="write again what is already there")
    arguments = parser.parse_args()
    for name in arguments.models or MODELS:
        path = prepared(name, arguments.force)
        for peer in () if MODELS[name].precision == TRAINED else ONNX_PEERS:
            conversions.prepare(peer, path, sample_of(path))


if __name__ == "__main__":
    main()
