"""Sets the accuracy of `tercel quantize` beside ONNX Runtime's `quantize_static`, on the same rows."""

import argparse
import json
import logging
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

from paths import PYTHON_DIR, SAMPLES_DIR

sys.path.insert(0, str(PYTHON_DIR))

import tercel
from tercel.keras_lite import Data_reader

Rows = NDArray[Any]


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    edits: dict[str, Any]
    x: Rows
    y: Rows

    @property
    def is_regression(self) -> bool:
        return "scale" in self.edits


def cases() -> Iterator[Case]:
    folder = SAMPLES_DIR / "keras-lite"
    for name, facts in json.loads((folder / "cases.json").read_text()).items():
        edits = {key: facts[key] for key in ("mean", "std", "scale", "labels") if key in facts}
        if "labels" in facts:
            reader = Data_reader(str(folder / name / "data"), mode="categorical", label_name=facts["labels"])
            x, one_hot = reader.read(random_seed=0)
            y = one_hot.argmax(axis=1)
        else:
            x, y = Data_reader(str(folder / name / "data.txt"), mode="regression").read(random_seed=0)
        yield Case(name, folder / name / "model.json", edits, np.float32(x).reshape(len(x), -1), y)
    table = np.loadtxt(SAMPLES_DIR / "keras" / "keypoint.csv", np.float32, delimiter=",")
    yield Case(
        "keypoint_classifier",
        SAMPLES_DIR / "keras" / "keypoint_classifier.hdf5",
        {},
        table[:, 1:],
        table[:, 0].astype(int),
    )


def score(case: Case, model: Path, rows: Rows) -> float:
    """The accuracy in percent, or the mean absolute error. ONNX Runtime runs each model, with exact sums."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options)
    (y,) = session.run(None, {session.get_inputs()[0].name: case.x[rows]})
    if case.is_regression:
        return float(np.abs(y.ravel() - case.y[rows].ravel()).mean())
    classes = y.argmax(axis=1) if y.shape[1] > 1 else y[:, 0] >= 0.5
    return float(100 * np.mean(classes == case.y[rows]))


def quantise_in_onnx_runtime(source: Path, target: Path, x: Rows) -> None:
    name = onnxruntime.InferenceSession(source).get_inputs()[0].name
    batches = iter([{name: x}])

    class Batches(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Rows] | None:
            return next(batches, None)

    quantization.quant_pre_process(source, target, skip_symbolic_shape=True)
    quantization.quantize_static(target, target, Batches(), per_channel=True)


def measure(case: Case, seed: int, folder: Path) -> tuple[list[float], Counter[str]]:
    """The scores of the float model, ours, ours with no bound and the peer's; and our precisions."""
    order = np.random.default_rng(seed).permutation(len(case.x))
    given, unseen = np.split(order, [max(len(order) // 2, 8)])
    models = [folder / f"{name}.onnx" for name in ("float", "ours", "unbounded", "peer")]
    tercel.convert(case.model, models[0], **case.edits)
    data = (case.x[given], case.y[given])
    mode: Any = "regression" if case.is_regression else None
    layers = tercel.quantize(models[0], data, models[1], mode=mode)["layers"]
    tercel.quantize(models[0], data, models[2], mode=mode, max_loss=1e9)
    quantise_in_onnx_runtime(models[0], models[3], data[0])
    return [score(case, model, unseen) for model in models], Counter(layer["precision"] for layer in layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5, help="random splits of the rows to average over")
    splits = parser.parse_args().splits
    if not SAMPLES_DIR.is_dir():
        sys.exit(f"{SAMPLES_DIR} is missing")
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    print("| Model | Rows | Float | Tercel | Worst loss | Layers in int8 | All in int8 | ONNX Runtime |")
    print("| --- |" + " ---: |" * 7)
    accuracies = []
    for case in sorted(cases(), key=lambda each: each.is_regression):
        with tempfile.TemporaryDirectory() as folder:
            results = [measure(case, seed, Path(folder)) for seed in range(splits)]
        scores = np.array([each for each, _ in results])
        layers = sum((each for _, each in results), Counter[str]())
        if case.is_regression:
            cells = [f"{value:.3g}" for value in scores.mean(axis=0)]
            worst = f"{(scores[:, 1] / scores[:, 0]).max() - 1:+.1%}"
        else:
            cells = [f"{value:.2f}%" for value in scores.mean(axis=0)]
            worst = f"{(scores[:, 0] - scores[:, 1]).max():.2f}"
            accuracies.append(scores.mean(axis=0))
        share = f"{layers['int8'] / layers.total():.0%}"
        print("|", " | ".join([case.name, f"{len(case.x):,}", *cells[:2], worst, share, *cells[2:]]), "|")
    means = [f"**{mean(column):.2f}%**" for column in zip(*accuracies, strict=True)]
    print("| **Mean accuracy** | |", " | ".join(means[:2]), "| | |", " | ".join(means[2:]), "|")


if __name__ == "__main__":
    main()
