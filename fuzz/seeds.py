"""Writes the fuzzer's seeds and dictionaries.  Usage: seeds.py FOLDER"""

import io
import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.printer
import soundfile
from PIL import Image

from keras_seeds import keras_configs
from onnx_seeds import onnx_models
from support import ascend, dbg, hdf5_files
from support import keras_lite as lite
from support.paths import ROOT

SOURCES = Path(__file__).parents[1] / "src"
# The folders whose string literals make a target's dictionary.
WORDS = {
    "arrays": ["formats/arrays"],
    "data_set": ["formats/dataset", "formats/arrays"],
    "dbg": ["profile/findings"],
    "hdf5": ["formats/hdf5"],
    "keras_config": ["formats/keras", "import/keras"],
    "keras_lite": ["formats/keras_lite", "import/keras_lite"],
    "onnx": ["ops"],
    "onnx_text": ["ops", "formats/onnx_text", "tensor", "graph"],
    "profile_csv": ["profile/ascend", "profile/findings"],
    "recording": ["formats/recording"],
    "tflite": ["import/tflite"],
}


def saved(save: Any, *arrays: Any) -> bytes:
    buffer = io.BytesIO()
    save(buffer, *arrays)
    return buffer.getvalue()


def arrays() -> Iterator[bytes]:
    numbers = np.arange(6).reshape(2, 3)
    for dtype in ["?", "i1", ">u2", "i8", "f2", ">f4", "f8", ">c8", "S3", "U2", ">U2"]:
        yield saved(np.save, numbers.astype(dtype))
        yield saved(np.save, numbers.astype(dtype).T) + saved(np.save, np.zeros((), dtype))
    yield saved(np.savez, numbers)
    yield saved(np.savez_compressed, numbers, numbers)
    yield onnx.numpy_helper.from_array(numbers).SerializeToString()


def recordings() -> Iterator[bytes]:
    random = np.random.default_rng(0)
    picture = Image.fromarray(random.integers(0, 256, (11, 19, 3), np.uint8))
    kinds = [("JPEG", mode) for mode in ("RGB", "L", "CMYK")] + [
        ("PNG", mode) for mode in ("RGBA", "L", "P", "1", "I;16")
    ]
    for i, (kind, mode) in enumerate(kinds):
        exif = Image.Exif()
        exif[0x0112] = i + 1
        picture.convert(mode).save(file := io.BytesIO(), kind, exif=exif, progressive=i == 1)
        yield file.getvalue()
    for i, subtype in enumerate(["PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW", "IMA_ADPCM"]):
        soundfile.write(
            file := io.BytesIO(), random.uniform(-1, 1, (40, 1 + i % 2)), 8000, subtype, format="WAV"
        )
        yield file.getvalue()


def data_sets() -> Iterator[bytes]:
    texts = [
        'a,b,c,label\n1,2.5,3,walk\n4,5e1,-6,"r""un"\n',
        "a;b;c;label\r\n1,5;2;3;0\r\n4;5,25;6;1\r\n",
        "# note\n1 2 3\n\n4 5 6\n7 8\n",
        "1,2,3   0,1\n4,5,6   1,0\n",
        "1\t2\t3\t0\t1\n4\t5\tnan\t1\t0\n",
    ]
    files = [text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16")]
    for answers in ([0, 1], ["a", "b"], np.eye(2)):
        files.append(saved(np.save, np.ones((2, 3), np.float32)) + saved(np.save, answers))
    return (bytes([options]) + file for file in files for options in (0, 5, 8, 64, 128))


def dbg_files() -> Iterator[bytes]:
    fields = [
        dbg.field(dbg.NAME, "fused"),
        dbg.field(dbg.TYPE, "TransData"),
        dbg.field(dbg.ORIGINAL_NAMES, dbg.sized("conv"), dbg.sized("relu")),
        dbg.field(dbg.L1_SUBGRAPH, "7"),
        dbg.records(dbg.INPUTS, dbg.input_record(dbg.shapes([-1, 4]), size=16)),
        dbg.records(dbg.OUTPUTS, dbg.output_record(dbg.shapes([2, 4]), dbg.field(2, "relu"))),
        dbg.records(dbg.WORKSPACES, dbg.workspace_record(0, 16, 17)),
        dbg.records(dbg.BUFFERS, dbg.buffer_record(0, 18, 19)),
        dbg.records(dbg.MEMORY, dbg.memory_record(22, 23, 24, 25, 94)),
    ]
    yield dbg.dbg_file(dbg.operator(*fields), dbg.operator(*fields, task=1, task_type=1))
    yield from (dbg.dbg_file(dbg.operator(field)) for field in fields)


def hdf5() -> Iterator[bytes]:
    forms = [
        *hdf5_files.SMALL_FORMS.values(),
        hdf5_files.crowded(60),
        hdf5_files.crowded(3, name_length=5000),
        hdf5_files.stored((20, 15), "i1", chunks=(1, 1), maxshape=(None, 15)),
        hdf5_files.stored((10, 10), "i1", chunks=(1, 1), maxshape=(None, None)),
        hdf5_files.partly_written((40, 30), np.s_[39, 29], chunks=(1, 1)),
        hdf5_files.partly_written(
            (1400, 100), np.s_[1399, 99], dtype="i1", chunks=(1, 1), maxshape=(None, 100)
        ),
    ]
    for libver in ("earliest", "latest"):
        yield from (hdf5_files.table_model(*form, libver=libver) for form in forms)
    yield hdf5_files.table_model(*forms[0], libver="v108", userblock_size=512, track_order=True)


def profile_csvs(scratch: Path) -> Iterator[bytes]:
    kinds: list[dict[str, Any]] = [
        {"state": "dynamic", "input_shapes": "-1,3;;4"},
        {"type": "TransData", "output_formats": "FRACTAL_NZ", "step": 2},
        {"type": "Cast", "core": "AI_CPU", "duration_us": 900.125, "input_types": "INT64"},
        {"type": "MatMul", "blocks": 1, "start_us": ascend.EPOCH_US + 5000},
        {"core": "HCCL", "device": 1, "stream": None, "input_shapes": None},
    ]
    for write in (ascend.write_kernel_details, ascend.write_op_summary):
        for rows in (kinds, *([{}, kind, {}] for kind in kinds)):
            yield write(scratch, rows).read_bytes()
    scratch.unlink()


def keras_lite_files() -> Iterator[bytes]:
    stored = {"labels": ["a", "b"], "mean": [1, 2], "sd": 3, "labelMaxAbs": 2}
    models = [
        lite.lite_model([2], lite.dense(2, 2, "softmax"), **stored),
        lite.lite_model([6], lite.reshape(3, 2), lite.layer("Flatten"), lite.dense(6, 1, "sigmoid")),
        lite.lite_model([None, 2], lite.conv(2, 1, 2), lite.layer("GlobalAveragePooling1D")),
    ]
    for padding, kind in [("valid", "Max"), ("same", "Average"), ("causal", "Max")]:
        models.append(lite.lite_model([6, 1], lite.conv(1, 2, padding=padding), lite.pool(kind)))
    for model in models:
        yield json.dumps(model).encode()
    yield json.dumps(models[0]).encode("utf-16")


def tflite_files(scratch: Path) -> Iterator[bytes]:
    """The models that the tests build, each of which they leave in its folder."""
    tests = ROOT / "tests" / "import" / "tflite"
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={scratch}", "-k", "not sample", str(tests)]
    subprocess.run(command, check=True)
    return iter(sorted({path.read_bytes() for path in scratch.rglob("*.tflite")}))


def write_target(folder: Path, target: str, seeds: Iterable[bytes]) -> None:
    (folder / target).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / target / str(number)).write_bytes(seed)
    text = "".join(path.read_text() for part in WORDS[target] for path in (SOURCES / part).rglob("*.cpp"))
    words = set(re.findall(r'"[\w()<>|-]{2,32}(?: [\w()]+){0,2}"', text, re.ASCII))
    (folder / f"{target}.dict").write_text("\n".join(sorted(words)))


def main(folder: Path) -> None:
    models = list(onnx_models())
    write_target(folder, "onnx", (model.SerializeToString() for model in models))
    write_target(folder, "onnx_text", (onnx.printer.to_text(model).encode() for model in models[::5]))
    write_target(folder, "arrays", arrays())
    write_target(folder, "data_set", data_sets())
    write_target(folder, "dbg", dbg_files())
    write_target(folder, "hdf5", hdf5())
    write_target(folder, "keras_config", keras_configs())
    write_target(folder, "keras_lite", keras_lite_files())
    write_target(folder, "profile_csv", profile_csvs(folder / "scratch.csv"))
    write_target(folder, "recording", recordings())
    write_target(folder, "tflite", tflite_files(folder / "scratch"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
