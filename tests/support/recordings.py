"""Models that give back their input, to show what the readers of recordings made of a file."""

from pathlib import Path

import numpy as np
from onnx import helper
from PIL import Image

from support.command import parse_model, save_model, tercel


def echo_model(shape, element="float", name="model.onnx", **metadata):
    model = parse_model(f"g ({element}[{shape}] x) => ({element}[{shape}] y) {{ y = Identity (x) }}")
    helper.set_model_props(model, metadata)
    return save_model(model, name)


def output_of(model, *arguments):
    """The first output of `tercel run`."""
    tercel("run", model, "-o", "out.npz", "-i", *arguments)
    with np.load("out.npz") as saved:
        return saved[saved.files[0]]


def grainy_picture(width=61, height=47, seed=0):
    """Smooth colours with sharp edges and noise, so that a shift or a wrong filter shows."""
    random = np.random.default_rng(seed)
    blocks = Image.fromarray(random.integers(0, 256, (5, 7, 3), np.uint8)).resize(
        (width, height), Image.NEAREST
    )
    noisy = np.asarray(blocks) + random.normal(0, 20, (height, width, 3))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def save_picture(name, picture, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    picture.save(name, **options)
    return name


def colour_model(shape="N, 3, 8, 8", labels=("red", "green", "blue"), **metadata):
    """It scores the mean of each colour, as a convolution so that it can be quantised."""
    model = parse_model(f"""g (float[{shape}] x) => (float[N, 3] y)
        <float[3, 3, 1, 1] w = {{1, 0.01, 0.02, 0.03, 1, 0.01, 0.02, 0.03, 1}}> {{
        mixed = Conv (x, w)
        mean = GlobalAveragePool (mixed)
        y = Flatten (mean)
    }}""")
    helper.set_model_props(model, metadata | ({"labels": "\n".join(labels)} if labels else {}))
    return save_model(model)


def tinted_picture(channel, seed=0, size=(20, 14)):
    levels = np.asarray(grainy_picture(*size, seed)) // 2
    levels[..., channel] += 120
    return Image.fromarray(levels)
