"""Layouts of other versions and systems, which need no TensorFlow to test."""

import zipfile
from concurrent.futures import ThreadPoolExecutor

import h5py
import ml_dtypes
import numpy as np
import pytest

import tercel
from support import command
from support.compare import assert_same
from support.keras_files import (
    WEIGHTS,
    X,
    archive_members,
    h5_bytes,
    layer,
    sequential,
    two_dense_layers,
    two_dense_result,
    zip_bytes,
)


def check(source, expected=None):
    session = tercel.Session(source, threads=1)
    (result,) = session.run(None, {session.get_inputs()[0].name: X})
    assert_same(result, two_dense_result() if expected is None else expected)


def test_a_sequential_as_a_bare_list():
    check(h5_bytes({"class_name": "Sequential", "config": two_dense_layers()}))


def test_a_graph_of_keras_2_0():
    layers = [layer("InputLayer", "x", batch_input_shape=[None, 3], dtype="float32"), *two_dense_layers()]
    for entry, nodes in zip(layers, [[], [[["x", 0, 0, {}]]], [[["dense_1", 0, 0]]]], strict=True):
        entry.update(name=entry["config"]["name"], inbound_nodes=nodes)
    config = layer("Model", "net", layers=layers, input_layers=[["x", 0, 0]], output_layers=[["dense", 0, 0]])
    check(h5_bytes(config, {"x": [], **WEIGHTS}))


def test_early_keras_3_counts_calls_made_outside_the_model():
    def node(name, call):
        tensor = {"class_name": "__keras_tensor__", "config": {"keras_history": [name, call, 0]}}
        return {"args": [tensor], "kwargs": {}}

    first, second = two_dense_layers()
    first["inbound_nodes"] = [node("x", 0), node("dense_1", 1)]
    second["inbound_nodes"] = [node("dense_1", 3)]
    layers = [layer("InputLayer", "x", batch_shape=[None, 3], dtype="float32"), first, second]
    config = layer(
        "Functional", "net", layers=layers, input_layers=["x", 0, 0], output_layers=["dense", 0, 0]
    )
    (kernel1, bias1), (kernel2, bias2) = WEIGHTS.values()
    twice = np.maximum(np.maximum(X @ kernel1 + bias1, 0) @ kernel1 + bias1, 0)
    check(zip_bytes(archive_members(config)), twice @ kernel2 + bias2)


def test_name_lists_in_parts():
    def split(file):
        for group, key in [("model_weights", "layer_names"), ("model_weights/dense", "weight_names")]:
            names = file[group].attrs.pop(key)
            file[group].attrs.update({f"{key}0": names[:1], f"{key}1": names[1:]})

    check(h5_bytes(edit=split))


def test_bare_nan_and_infinity():
    limits = {"max_value": float("inf"), "unused": [float("nan"), float("-inf")], "note": 'a "NaN\\'}
    config = sequential([*two_dense_layers(), layer("ReLU", "NaN", **limits)])
    check(h5_bytes(config, version="2.4.0"), np.maximum(two_dense_result(), 0))


@pytest.mark.parametrize("dtype", [np.float16, np.float64, ml_dtypes.bfloat16])
def test_weights_of_other_widths(dtype):
    narrowed = {name: [array.astype(dtype) for array in arrays] for name, arrays in WEIGHTS.items()}
    stored_type = "V2" if dtype is ml_dtypes.bfloat16 else dtype
    stored = {name: [array.view(stored_type) for array in arrays] for name, arrays in narrowed.items()}
    widened = {name: [array.astype(np.float32) for array in arrays] for name, arrays in narrowed.items()}
    check(h5_bytes(weights=stored), two_dense_result(widened))


def test_weights_that_h5repack_compressed():
    def compress(file):
        path = "model_weights/dense/dense/kernel:0"
        del file[path]
        file.create_dataset(path, data=WEIGHTS["dense"][0], compression="gzip", shuffle=True, fletcher32=True)

    check(h5_bytes(edit=compress))


@pytest.mark.parametrize(
    ("version", "prefix"),
    [
        ("3.1.0", "layers/"),
        ("2.15.0", "layers\\"),
        ("2.13.1", "_layer_checkpoint_dependencies/"),
        ("2.13.1", "_layer_checkpoint_dependencies\\"),
    ],
)
def test_an_archive_files_weights_by_class(version, prefix):
    check(zip_bytes(archive_members(version=version, prefix=prefix)))


def test_an_archive_zipped_again():
    members = {f"model/{name}": content for name, content in archive_members(names=list(WEIGHTS)).items()}
    check(zip_bytes(members, zipfile.ZIP_DEFLATED))


def test_an_unzipped_archive(tmp_path):
    for name, content in archive_members().items():
        (tmp_path / name).write_bytes(content)
    check(tmp_path)


def test_the_command_tells_the_format_by_content(tmp_path):
    (tmp_path / "old.keras").write_bytes(h5_bytes())
    command.tercel("convert", tmp_path / "old.keras", tmp_path / "net.onnx")
    check(tmp_path / "net.onnx")


def test_many_threads_read_at_once_beside_h5py(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w"), ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [h5_bytes(), zip_bytes(archive_members())] * 20))
