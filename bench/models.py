"""Exports the benchmark models to build/models/, each with a sample input beside it."""

import argparse
import sys
import warnings
from pathlib import Path

from paths import MODELS_DIR

NAMES = (
    "mlp",
    "gesture_conv1d",
    "lstm",
    "kws_dscnn",
    "resnet8",
    "mobilenet_v3_small",
    "mobilenet_v2",
    "efficientnet_b0",
    "resnet18",
    "resnet50",
    "minilm_l6",
)
BATCHED = ("mobilenet_v2_batch8", "minilm_l6_batch8")


def model_name(text: str) -> str:
    """An argparse type. `choices` cannot check a list that may be empty before Python 3.12."""
    if text not in NAMES + BATCHED:
        raise argparse.ArgumentTypeError(f"unknown model '{text}'; choose from {', '.join(NAMES + BATCHED)}")
    return text


def inputs_path(model: Path) -> Path:
    return model.with_suffix(".npz")


def model_path(name: str) -> Path:
    return MODELS_DIR / f"{name}.onnx"


def export(name: str) -> None:
    import networks  # PyTorch takes seconds to import, and a full cache does not need it.

    print(f"exporting {name}", file=sys.stderr)
    MODELS_DIR.mkdir(parents=True, exist_ok=True)
    path = model_path(name)
    unfinished = path.with_suffix(".part")
    network, _, batch = name.partition("_batch")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns of each shape that it fixes, as we want it to.
        networks.export(network, int(batch or 1), unfinished, inputs_path(path))
    unfinished.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=model_name, help="the default is all of them")
    parser.add_argument("--force", action="store_true", help="export again what is already there")
    arguments = parser.parse_args()
    for name in arguments.models or NAMES + BATCHED:
        path = model_path(name)
        if arguments.force or not (path.exists() and inputs_path(path).exists()):
            export(name)


if __name__ == "__main__":
    main()
