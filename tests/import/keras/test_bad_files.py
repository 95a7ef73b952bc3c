"""Files that cannot be imported get a message that says what to do."""

import h5py
import numpy as np
import pytest

import tercel
from support.command import error_of
from support.keras_files import (
    KERNEL,
    WEIGHTS,
    archive_members,
    h5_bytes,
    layer,
    sequential,
    two_dense_layers,
    with_kernel,
    zip_bytes,
)


def refusal(source):
    with pytest.raises(tercel.Error) as caught:
        tercel.Session(source)
    return str(caught.value)


@pytest.mark.parametrize("content", [h5_bytes(), zip_bytes(archive_members())], ids=["h5", "keras"])
def test_a_file_cut_short(content, capfd):
    for length in [*range(48, len(content), 53), len(content) - 1]:
        assert "cut short or damaged" in refusal(content[:length]), length
    assert capfd.readouterr().err == ""


def test_the_command_names_the_file_and_prints_no_more(tmp_path):
    path = tmp_path / "cut.h5"
    path.write_bytes(h5_bytes()[:3000])
    (line,) = error_of("inspect", path).splitlines()
    assert f"{path}: the HDF5 data is cut short" in line


def test_weights_without_a_model():
    assert "load_weights()" in refusal(archive_members()["model.weights.h5"])
    assert "load_weights()" in refusal(h5_bytes(edit=lambda file: file.attrs.pop("model_config")))


def test_hdf5_of_another_kind(tmp_path):
    h5py.File(tmp_path / "data.h5", "w").close()
    assert "not a Keras model" in refusal(tmp_path / "data.h5")


def test_a_saved_model(tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(b"\x08\x01")
    assert "SavedModel" in refusal(tmp_path)
    assert "SavedModel" in refusal(tmp_path / "saved_model.pb")


def test_archives_without_usable_weights():
    members = archive_members()
    del members["model.weights.h5"]
    assert "model.weights.h5 is missing" in refusal(zip_bytes(members))
    assert "pickles" in refusal(zip_bytes(members | {"model.weights.npz": b""}))
    assert "damaged" in refusal(zip_bytes(members | {"model.weights.h5": b""}))
    assert "PyTorch" in refusal(zip_bytes({"archive/data.pkl": b""}))


def test_weights_noted_as_another_layers():
    assert "holds those of 'dense'" in refusal(zip_bytes(archive_members(names=["dense", "dense_1"])))


def test_a_layer_without_its_weights():
    assert "'dense'" in refusal(h5_bytes(weights={"dense_1": WEIGHTS["dense_1"]}))
    assert "is missing" in refusal(with_kernel(lambda file: None))


def test_data_in_other_files_is_not_read(tmp_path):
    other, raw = str(tmp_path / "other.h5"), str(tmp_path / "raw")
    with h5py.File(other, "w") as file:
        file["kernel"] = WEIGHTS["dense"][0]
    WEIGHTS["dense"][0].tofile(raw)
    virtual = h5py.VirtualLayout((3, 3), "f4")
    virtual[:] = h5py.VirtualSource(other, "kernel", (3, 3))

    linked = with_kernel(lambda file: file.update({KERNEL: h5py.ExternalLink(other, "kernel")}))
    assert "a link to elsewhere" in refusal(linked)
    stored = with_kernel(lambda file: file.create_dataset(KERNEL, (3, 3), "f4", external=[(raw, 0, 36)]))
    assert "in another file" in refusal(stored)
    assert "in another file" in refusal(
        with_kernel(lambda file: file.create_virtual_dataset(KERNEL, virtual))
    )


def test_a_filter_that_needs_a_plug_in():
    packed = with_kernel(lambda file: file.create_dataset(KERNEL, data=np.eye(3), compression="lzf"))
    assert "filter 32000" in refusal(packed)


def test_a_size_that_the_file_does_not_hold():
    assert "more numbers than it holds" in refusal(
        with_kernel(lambda f: f.create_dataset(KERNEL, (2**20, 2**20), "f4"))
    )


def graph(nodes, output="dense"):
    layers = [layer("InputLayer", "x", batch_shape=[None, 3]), layer("Dense", "dense", units=3)]
    layers[1]["inbound_nodes"] = nodes
    return layer("Model", "net", layers=layers, input_layers=["x", 0, 0], output_layers=[output, 0, 0])


def with_second(**changes):
    first, second = two_dense_layers()
    second["config"] |= changes.pop("config", {})
    return sequential([first, second | changes])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('{"class_name": ', "not valid JSON"),
        ("[" * 50_000, "levels deep"),
        ("[]", "class_name"),
        (sequential([]), "lists no layers"),
        (sequential(two_dense_layers()[1:]), "keras.Input"),
        (layer("MyModel", "net"), "'MyModel', whose code is not in the file"),
        (graph([[["x", 0, 0]]], output="lost"), "no layer 'lost'"),
        (graph([[["x", 0, -1]]]), "[layer, call, output]"),
        (graph([]), "layer 'dense' has 0 calls"),
        (graph([[["dense", 0, 0]]]), "'dense'"),
        (with_second(module="my_layers"), "my_layers.Dense"),
        (with_second(registered_name="Mine>Dense"), "Mine>Dense"),
        (with_second(config={"lora_rank": 2}), "LoRA"),
        (with_second(config={"dtype": {"config": {"mode": "int8", "source_name": "float32"}}}), "quantised"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value[:20],
)
def test_a_bad_description(config, message):
    assert message in refusal(h5_bytes(config))


def test_old_versions_and_back_ends():
    assert "Keras 1.2.2" in refusal(h5_bytes(version="1.2.2"))
    config = with_second(class_name="Conv1D")
    assert "Theano" in refusal(h5_bytes(config, edit=lambda file: file.attrs.update(backend="theano")))
