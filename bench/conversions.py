"""Converts ONNX files for the peers that cannot read them. The results are kept in MODEL.converted/."""

import json
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from engines import MNN, NCNN, Feeds, converted_folder

LONGEST_CONVERSION = 600  # Seconds.
# MNN's `mnnconvert` command installs a package with pip, and reports each use. This part only converts.
MNN_CONVERTER = "import sys, _tools; _tools.mnnconvert(sys.argv)"
PNNX_TYPES = {"float32": "f32", "float16": "f16", "int32": "i32", "int64": "i64", "uint8": "u8"}


class ConversionError(Exception):
    pass


def run_converter(command: Sequence[str | Path], product: Path) -> None:
    """The converters may fail with a status of 0, so `product` is the proof."""
    try:
        finished = subprocess.run(
            command,
            cwd=product.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=LONGEST_CONVERSION,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise ConversionError("its converter hangs") from error
    product.with_name("converter.log").write_text(finished.stdout)
    if finished.returncode < 0:
        raise ConversionError(f"its converter crashes ({signal.Signals(-finished.returncode).name})")
    if missing := re.search(r"These Op Not Support: (.*)", finished.stdout):
        raise ConversionError("has no " + ", ".join(re.findall(r"::(\w+)", missing[1])))
    if finished.returncode or not product.exists():
        raise ConversionError("its converter fails")


def to_mnn(model: Path, sample: Feeds, folder: Path) -> dict[str, Any]:
    target = folder / "model.mnn"
    # By default an LSTM becomes a loop, which is four times as slow.
    options = ["-f", "ONNX", "--modelFile", str(model), "--MNNModel", target.name, "--useOriginRNNImpl"]
    run_converter([sys.executable, "-c", MNN_CONVERTER, *options], target)
    return {}


def to_ncnn(model: Path, sample: Feeds, folder: Path) -> dict[str, Any]:
    import ncnn

    pnnx = str(distribution("pnnx").locate_file("pnnx/pnnx"))  # Its Python wrapper imports PyTorch.
    shapes = ",".join(
        f"{list(array.shape)}{PNNX_TYPES.get(array.dtype.name, '')}" for array in sample.values()
    )
    layers = folder / "model.ncnn.param"
    (folder / "model.onnx").symlink_to(model)  # pnnx writes beside its input.
    try:
        run_converter([pnnx, "model.onnx", f"inputshape={shapes.replace(' ', '')}", "fp16=0"], layers)
    finally:
        for leftover in [folder / "model.onnx", *folder.glob("model.pnnx*")]:
            leftover.unlink()
    # pnnx passes on the operators that it does not know.
    kinds = {line.split()[0] for line in layers.read_text().splitlines()[2:]}
    if missing := sorted(kind for kind in kinds if ncnn.layer_to_index(kind) < 0):
        raise ConversionError("has no " + ", ".join(missing))
    # ncnn keeps a batch axis apart from the others. Only the example that pnnx writes says which it is.
    example = (folder / "model_ncnn.py").read_text()
    axes = re.findall(r"\b((?:in|out)\d+)\.numpy\(.*?batch_index=(\d+)", example)
    return {"batch_axes": {blob: int(axis) for blob, axis in axes}}


CONVERTERS: dict[str, Callable[[Path, Feeds, Path], dict[str, Any]]] = {MNN: to_mnn, NCNN: to_ncnn}


def convert(engine: str, model: Path, sample: Feeds, folder: Path) -> dict[str, Any]:
    import onnx

    graph = onnx.load(model, load_external_data=False).graph
    inputs = [each.name for each in graph.input if each.name in sample]
    try:
        details = CONVERTERS[engine](model.resolve(), {name: sample[name] for name in inputs}, folder)
    except ConversionError as error:
        for useless in folder.glob("model*"):
            useless.unlink()
        return {"failure": str(error)}
    return {"inputs": inputs, "outputs": [each.name for each in graph.output], **details}


def prepare(engine: str, model: Path, sample: Feeds) -> str | None:
    """Converts the model once, if the engine needs that. Returns why it failed, if it did."""
    if engine not in CONVERTERS:
        return None
    folder = converted_folder(model, engine)
    record = folder / "conversion.json"
    if not record.exists() or record.stat().st_mtime < model.stat().st_mtime:
        print(f"converting {model.stem} for {engine}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        record.write_text(json.dumps(convert(engine, model, sample, folder)))
    failure: str | None = json.loads(record.read_text()).get("failure")
    return failure
