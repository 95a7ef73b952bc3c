"""The JSON of `to_json()` beside a file of weights."""

import json
import pickle

import numpy as np
import pytest

import tercel
from support import keras_files
from support.keras_oracle import (
    assert_matches_keras,
    call_keras,
    import_keras,
    random_inputs,
    randomize_weights,
)


@pytest.mark.parametrize(
    ("version", "json_name", "weights_name"),
    [
        (3, "model.json", "model.weights.h5"),
        (3, "net_architecture.json", "net.weights.h5"),
        (2, "model.json", "model.weights.h5"),
        (2, "model.json", "model.h5"),
        (2, "model.json", "model_weights.h5"),
        (2, "net.json", "weights.hdf5"),
    ],
)
def test_either_file_loads_the_model(version, json_name, weights_name, tmp_path):
    keras = import_keras(version)
    layers = keras.layers
    block = keras.Sequential([layers.BatchNormalization(), layers.Dense(3, activation="hard_sigmoid")])
    model = randomize_weights(keras.Sequential([keras.Input((3,)), layers.Dense(3), block]))
    (tmp_path / json_name).write_text(model.to_json())
    (tmp_path / "history.json").write_text('{"config": {}, "loss": []}')
    if weights_name.endswith(".hdf5"):
        model.save_weights(str(tmp_path / weights_name), save_format="h5")
    else:
        model.save_weights(str(tmp_path / weights_name))
    inputs = random_inputs(model)
    expected = call_keras(model, inputs)
    sessions = [tercel.Session(tmp_path / name, threads=1) for name in (json_name, weights_name)]
    for name in (json_name, weights_name):
        (tmp_path / name).unlink()
    for session in sessions:
        assert_matches_keras(session, inputs, expected, "as loaded")
        assert_matches_keras(pickle.loads(pickle.dumps(session)), inputs, expected, "unpickled")


def write_files(folder, *names):
    """A JSON file has the architecture of `keras_files`, and any other has its weights."""

    def drop_model(file):
        del file.attrs["model_config"]

    for name in names:
        if name.endswith(".json"):
            (folder / name).write_text(json.dumps(keras_files.sequential()))
        else:
            (folder / name).write_bytes(keras_files.h5_bytes(edit=drop_model))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["model.json", "model.h5", "weights.h5"], "model.json may belong with any of model.h5, weights.h5;"),
        (["weights.h5", "a.json", "b.json"], "weights.h5 may belong with any of a.json, b.json;"),
        (["a.json", "b.json", "weights.h5"], "weights.h5 may belong with any of a.json, b.json;"),
        (["a.json", "b.h5"], "without weights, as to_json() writes; put them beside it as a.weights.h5"),
        (["b_weights.h5", "a.json"], "weights but no model; put the text of to_json() beside it as b.json"),
    ],
)
def test_no_partner_is_guessed(names, expected, tmp_path):
    write_files(tmp_path, *names)
    with pytest.raises(tercel.Error) as error:
        tercel.Session(tmp_path / names[0])
    assert expected in str(error.value)


def test_a_relative_path_among_other_pairs(tmp_path, monkeypatch):
    write_files(tmp_path, "a.json", "a.h5", "b.json", "b.h5")
    monkeypatch.chdir(tmp_path)
    session = pickle.loads(pickle.dumps(tercel.Session("a.json")))
    (result,) = session.run(None, {"dense_1_input": keras_files.X})
    np.testing.assert_allclose(result, keras_files.two_dense_result(), rtol=1e-5)


def test_weights_of_another_model(tmp_path):
    write_files(tmp_path, "model.h5")
    (tmp_path / "model.json").write_text(
        json.dumps(keras_files.sequential(keras_files.two_dense_layers()[:1]))
    )
    with pytest.raises(tercel.Error, match="weights for a layer 'dense', which the JSON lacks"):
        tercel.Session(tmp_path / "model.json")


def test_a_mask_that_depends_on_the_unknown_release(tmp_path):
    keras = import_keras()
    layers = keras.layers
    stack = [layers.Masking(), layers.GRU(1, return_sequences=True), layers.GRU(1)]
    model = keras.Sequential([keras.Input((2, 1)), *stack])
    (tmp_path / "model.json").write_text(model.to_json())
    model.save_weights(str(tmp_path / "model.weights.h5"))
    with pytest.raises(tercel.Error, match="a mask that cannot be followed"):
        tercel.Session(tmp_path / "model.json")
