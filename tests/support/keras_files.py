"""Writes Keras's files without Keras, for layouts that today's versions no longer write, and for bad ones."""

import io
import json
import zipfile

import h5py
import numpy as np

KERNEL = "model_weights/dense/dense/kernel:0"
_generator = np.random.default_rng(0)
X = _generator.normal(size=(2, 3)).astype(np.float32)
# Square kernels, so that no check of shapes can hide weights that reach the wrong layer.
WEIGHTS = {
    name: [_generator.normal(size=shape).astype(np.float32) for shape in [(3, 3), (3,)]]
    for name in ["dense_1", "dense"]
}


def two_dense_result(weights=WEIGHTS):
    (kernel1, bias1), (kernel2, bias2) = weights.values()
    return np.maximum(X @ kernel1 + bias1, 0) @ kernel2 + bias2


def layer(class_name, name, **config):
    return {"class_name": class_name, "config": {"name": name, **config}}


def two_dense_layers():
    """Each has the name that the other is filed under in a .keras file."""
    return [
        layer("Dense", "dense_1", units=3, activation="relu", batch_input_shape=[None, 3], dtype="float32"),
        layer("Dense", "dense", units=3, activation="linear"),
    ]


def sequential(layers=None):
    return layer("Sequential", "net", layers=two_dense_layers() if layers is None else layers)


def h5_bytes(config=None, weights=WEIGHTS, version="2.0.5", edit=None):
    """With the padded texts of early Keras 2. `edit` may change the open file."""
    config = sequential() if config is None else config
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file.attrs["model_config"] = np.bytes_(config if isinstance(config, str) else json.dumps(config))
        file.attrs["keras_version"] = np.bytes_(version)
        root = file.create_group("model_weights")
        root.attrs["layer_names"] = np.array(list(weights), "S")
        for name, arrays in weights.items():
            group = root.create_group(name)
            paths = [f"{name}/{kind}:0" for kind in ["kernel", "bias"][: len(arrays)]]
            group.attrs["weight_names"] = np.array(paths, "S") if paths else []
            for path, array in zip(paths, arrays, strict=True):
                group[path] = array
        if edit:
            edit(file)
    return buffer.getvalue()


def with_kernel(make):
    def edit(file):
        del file[KERNEL]
        make(file)

    return h5_bytes(edit=edit)


def archive_members(config=None, version="3.1.0", prefix="layers/", names=()):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for i, (key, arrays) in enumerate(zip(["dense", "dense_1"], WEIGHTS.values(), strict=True)):
            group = file.create_group(prefix + key).create_group("vars")
            group["0"], group["1"] = arrays
            if names:
                group.attrs["name"] = names[i]
    return {
        "metadata.json": json.dumps({"keras_version": version}).encode(),
        "config.json": json.dumps(sequential() if config is None else config).encode(),
        "model.weights.h5": buffer.getvalue(),
    }


def zip_bytes(members, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()
