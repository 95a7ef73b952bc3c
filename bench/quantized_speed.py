"""Quantises two trained models, and races the results against the peers on the float ones."""

import argparse
import sys
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import measure
import workloads
from engines import ONNX_PEERS, TERCEL, Feeds
from oracle import Oracle
from paths import MODELS_DIR, PYTHON_DIR, TESTS_DIR
from results import TWIN

sys.path.insert(0, str(TESTS_DIR))
sys.path.insert(0, str(PYTHON_DIR))

import tercel
from support import real_models

GIVEN_PICTURES = (
    "astronaut",
    "coffee",
    "brick",
    "camera",
    "coins",
    "grass",
    "hubble_deep_field",
    "logo",
    "page",
    "retina",
)
UNSEEN_PICTURES = ("chelsea", "rocket", "immunohistochemistry", "gravel", "clock", "moon")


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    given: Feeds | None
    unseen: Feeds


def rows_of(feeds: Feeds, rows: slice) -> Feeds:
    return {name: array[rows] for name, array in feeds.items()}


def cases() -> Iterator[Case]:
    pictures = real_models.photographs(GIVEN_PICTURES, 12), real_models.photographs(UNSEEN_PICTURES, 6)
    yield Case("resnet18.a1_in1k", real_models.resnet18(), *pictures)
    text = real_models.passages(128)
    given, unseen = rows_of(text, slice(0, None, 2)), rows_of(text, slice(1, None, 2))
    yield Case("all-MiniLM-L6-v2", real_models.minilm(), given, unseen)
    yield Case("all-MiniLM-L6-v2 without data", real_models.minilm(), None, unseen)


def pinned(model: Path, name: str, sample: Feeds) -> workloads.Workload:
    """Some peers take only fixed shapes."""
    path = MODELS_DIR / f"{name}.onnx"
    tercel.convert(model, path, shapes={key: array.shape for key, array in sample.items()})
    np.savez(path.with_suffix(".npz"), allow_pickle=False, **sample)
    return workloads.from_file(path)


def cosines(case: Case, quantised: Path) -> list[float]:
    """For each unseen row, against ONNX Runtime's result for the float model."""
    import onnxruntime

    floats, ours = onnxruntime.InferenceSession(case.model), tercel.Session(quantised)
    rows = (rows_of(case.unseen, slice(i, i + 1)) for i in range(len(next(iter(case.unseen.values())))))
    pairs = ([np.ravel(session.run(None, row)[0]) for session in (floats, ours)] for row in rows)
    return [float(a @ b / np.linalg.norm(a) / np.linalg.norm(b)) for a, b in pairs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="for each engine on each model")
    seconds = parser.parse_args().seconds
    warnings.simplefilter("ignore")
    print("| Model | In int8 | Cosine | Worst | Float, ms | Quantised | Fastest peer | Times as fast |")
    print("| --- |" + " ---: |" * 7)
    with closing(Oracle()) as oracle, closing(measure.Field(oracle, 1)) as field:
        for case in cases():
            quantised = MODELS_DIR / f"{case.name.replace(' ', '_')}.int8.onnx"
            layers = tercel.quantize(case.model, case.given, quantised)["layers"]
            products = [layer["precision"].endswith("int8") for layer in layers if layer["type"] != "Gather"]
            each = cosines(case, quantised)
            sample = rows_of(case.unseen, slice(1))
            twin = pinned(quantised, f"{quantised.stem}.pinned", sample)
            result = field.latency(
                replace(pinned(case.model, f"{case.model.stem}.pinned", sample), twin=twin),
                ONNX_PEERS,
                seconds,
                5,
            )
            peer = result.best_peer()
            if peer is None or not {TERCEL, TWIN} <= result.values.keys():
                sys.exit(f"{case.name}: {result.failure}")
            times = [f"{1e3 * result.values[engine]:.1f}" for engine in (TERCEL, TWIN, peer)]
            cells = [
                case.name,
                f"{sum(products)} of {len(products)}",
                f"{np.mean(each):.4f}",
                f"{min(each):.4f}",
                *times[:2],
            ]
            print(
                "|",
                " | ".join([*cells, f"{times[2]} ({peer})", f"{result.ratio(peer, TWIN):.2f}"]),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
