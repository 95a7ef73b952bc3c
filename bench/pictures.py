"""Races `tercel eval` on a folder of pictures against Pillow with ONNX Runtime."""

import argparse
import json
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import skimage.data
from PIL import Image, ImageOps

from paths import COMMAND, MODELS_DIR
from peak_memory import run_measured

PHOTOGRAPHS = ["astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry"]
DISTINCT = 500
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


@dataclass(frozen=True)
class Case:
    model: str
    extension: str
    size: tuple[int, int]


# ImageNet's usual size, for two models of different cost; and thumbnails, where each file's overhead shows.
CASES = [
    Case("mobilenet_v3_small", "jpg", (500, 375)),
    Case("mobilenet_v2", "jpg", (500, 375)),
    Case("resnet8", "png", (32, 32)),
]


class Peer:
    """Each thread decodes, resizes and scores a picture at a time, with a session of one thread."""

    def __init__(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options)
        (self._input,) = self._session.get_inputs()

    def classify(self, path: Path) -> int:
        height, width = self._input.shape[2:]
        with Image.open(path) as picture:
            ImageOps.exif_transpose(picture, in_place=True)
            rgb = picture if picture.mode == "RGB" else picture.convert("RGB")
            planes = np.asarray(rgb.resize((width, height), Image.Resampling.BILINEAR)).transpose(2, 0, 1)
        x = planes.astype(np.float32, order="C")
        x -= 255 * MEAN[:, None, None]
        x /= 255 * DEVIATION[:, None, None]
        return int(self._session.run(None, {self._input.name: x[None]})[0].argmax())

    def score(self, folder: Path, threads: int) -> tuple[int, float]:
        """The pictures that it gets right, and the seconds."""
        start = time.perf_counter()
        paths = sorted(folder.glob("*/*"))
        with ThreadPoolExecutor(threads) as pool:
            classes = pool.map(self.classify, paths)
            correct = sum(path.parent.name == str(each) for path, each in zip(paths, classes, strict=True))
        return correct, time.perf_counter() - start


def write_originals(folder: Path, case: Case) -> list[Path]:
    """Random parts of photographs."""
    random = np.random.default_rng(0)
    photographs = [Image.fromarray(getattr(skimage.data, name)()) for name in PHOTOGRAPHS]
    paths = [folder / f"{i}.{case.extension}" for i in range(DISTINCT)]
    for i, path in enumerate(paths):
        whole = photographs[i % len(photographs)]
        left, top, right, bottom = random.uniform(0, 0.2, 4) * np.tile(whole.size, 2)
        part = (left, top, whole.width - right, whole.height - bottom)
        whole.resize(case.size, box=part).save(path, quality=90)
    return paths


def write_class_folders(folder: Path, originals: list[Path], classes: list[int], count: int) -> Path:
    for i in range(count):
        original, label = originals[i % DISTINCT], folder / str(classes[i % DISTINCT])
        label.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, label / f"{i}{original.suffix}")
    return folder


def run_eval(model: Path, folder: Path, threads: int) -> tuple[int, float, float]:
    """The pictures that it gets right, the seconds, and the peak resident memory in MB."""
    options = ["--pixels", "imagenet", "--threads", threads, "--json"]
    report, seconds, peak = run_measured([COMMAND, "eval", model, folder, *options])
    return json.loads(report)["correct"], seconds, peak


def race(case: Case, count: int, folder: Path) -> None:
    model = MODELS_DIR / f"{case.model}.onnx"
    peer = Peer(model)
    originals = write_originals(folder, case)
    # The peer's answers are the labels, so that the count of right ones shows whether the two agree.
    classes = [peer.classify(path) for path in originals]
    many = write_class_folders(folder / "many", originals, classes, count)
    few = write_class_folders(folder / "few", originals, classes, count // 10)
    for threads in (1, 2):
        expected, theirs = peer.score(many, threads)
        correct, ours, peak = run_eval(model, many, threads)
        if correct < 0.99 * expected:
            sys.exit(f"{case.model}: the peer gets {expected} right, but Tercel {correct}")
        pictures = "{} x {} {}".format(*case.size, case.extension)
        print(
            f"| {case.model} | {pictures} | {threads} | {ours:.1f} s | {theirs:.1f} s | {theirs / ours:.2f} "
            f"| {correct} | {peak:.0f} MB | {run_eval(model, few, threads)[2]:.0f} MB |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="the pictures in each folder")
    count = parser.parse_args().count
    print("| Model | Pictures | Threads | Tercel | Peer | Ratio | Same class | Peak memory | For a tenth |")
    print("| --- | --- |" + " ---: |" * 7)
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            race(case, count, Path(folder))


if __name__ == "__main__":
    main()
