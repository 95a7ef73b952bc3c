import json
from pathlib import Path

import numpy as np
import pytest

from support.command import error_of, save_array, tercel, tercel_json
from support.keras_lite import conv, dense, layer, lite_model, pool, predict, reshape, save_json

ROWS = np.random.default_rng(0).normal(0, 2, (3, 12)).astype(np.float32)
SMALL = lite_model([12], dense(12, 2, "relu"), dense(2, 3))


def assert_gives(path, expected, *options):
    result = tercel_json("run", path, "-i", save_array("x.npy", ROWS), *options)["outputs"][0]["value"]
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "layers",
    [
        [dense(12, 4, "tanh"), dense(4, 3, "sigmoid"), dense(3, 2, "softmax")],
        [dense(12, 2) | {"weights": [dense(12, 2)["weights"][0], 0]}],
        [reshape(-1, 2), conv(2, 3, activation="linear"), pool(), layer("Flatten"), dense(6, 1)],
        [reshape(6, 2), conv(2, 3, 3, 2, "same"), layer("GlobalAveragePooling1D")],
        [reshape(6, 2), conv(2, 3, 2, 1, "causal", "sigmoid"), pool("Average", 3, 1), dense(3, 2)],
        [reshape(3, 4), layer("GlobalMaxPooling1D"), layer("Flatten")],
    ],
)
def test_layers_compute_what_keras_defines(layers):
    model = lite_model([12], *layers)
    assert_gives(save_json(model), predict(model, ROWS))


@pytest.mark.parametrize("batch", [None, 0])
def test_the_first_real_layer_may_carry_the_shape(batch):
    model = {"layers": [dense(12, 2) | {"batch_input_shape": [batch, 12]}]}
    assert_gives(save_json(model), predict(model, ROWS))


def test_stored_normalisation_is_applied_and_options_replace_it():
    path = save_json(SMALL | {"mean": 1.5, "sd": 4, "labelMaxAbs": 100})
    assert_gives(path, predict(SMALL, (ROWS - 1.5) / 4) * 100)
    assert_gives(path, predict(SMALL, (ROWS + 2) / 4) * 3, "--mean", "-2", "--scale", "3")
    assert_gives(save_json(SMALL | {"mean": 0, "sd": 0, "labelMaxAbs": 0}), predict(SMALL, ROWS))


def test_a_mean_for_each_channel_repeats_over_the_readings():
    model = lite_model([12], reshape(6, 2), conv(2, 3))
    assert_gives(save_json(model), predict(model, ROWS - [1, -2] * 6), "--mean", "1,-2")


def test_settings_that_someone_added_are_honoured():
    plain = conv(1, 1, 2, activation="linear")
    (first, second), bias = plain["weights"]
    spread = plain | {"kernel_size": 3, "weights": [[first, [0], second], bias]}
    dilated = lite_model([12], reshape(12, 1), plain | {"dilation_rate": 2})
    assert_gives(save_json(dilated), predict(lite_model([12], reshape(12, 1), spread), ROWS))
    padded = lite_model([12], reshape(12, 1), pool("Max", 5, 5) | {"padding": "same"})
    expected = np.pad(ROWS, [(0, 0), (1, 2)], constant_values=-np.inf).reshape(3, 3, 5, 1).max(axis=2)
    assert_gives(save_json(padded), expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_a_file_from_an_editor_gives_the_same(encoding):
    text = "\r\n" + json.dumps(SMALL, indent="\t", sort_keys=True).replace("\n", "\r\n") + "\r\n"
    Path(" 模型.txt").write_bytes((("\ufeff" if "16" in encoding else "") + text).encode(encoding))
    assert_gives(" 模型.txt", predict(SMALL, ROWS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"layers":\n [1, NaN]}', "model.json:2:6: a number is NaN"),
        ('{"layers": [-Infinity]}', "model.json:1:14: a number is infinite"),
        ('{"layers": [{"class_na', "model.json:1:23: the file stops short"),
        ('{"layers": []}\n0.5, 1]]}', "more text follows"),
        ('{"layers": [1,]}', "model.json:1:15: not valid JSON"),
        ('{\0"\0', "a null byte"),
        ('// saved today\n{"layers": []}', "model.json:1:1: JSON cannot hold a comment"),
        ('{"layers": [1e999]}', "1e999"),
        ('{"class_name": "Sequential", "config": {"layers": []}}', "architecture without weights"),
        ('{"modelTopology": {}}', "TensorFlow.js"),
        ('{"layers": []}', "no list of 'layers'"),
        ('{"layers": [7]}', "layer 1: expected an object"),
        pytest.param(
            '{"layers": [{"class_name": "Reshape", "target_shape": ' + "[" * 100000 + "]" * 100000 + "}]}",
            "more than 128 levels deep",
            id="deep",
        ),
    ],
)
def test_bad_text_is_explained(text, message):
    Path("model.json").write_text(text)
    assert message in error_of("inspect", "model.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"class_name": "Dence"}, "layer 2: the class 'Dence' is not one of keras-lite's"),
        ({"activation": "none"}, "layer 'dense_2' (Dense): the activation 'none'"),
        ({"weights": [[[1, 2], [3]], [0, 0]]}, "row 2 of the kernel has 1 number, but row 1 has 2"),
        ({"weights": [[[1, 2], [3, "4"]], 0]}, "item 2 of row 2 of the kernel should be a number"),
        ({"weights": [[[1, 2], [3, 1e39]], 0]}, "too large for a float32"),
        ({"weights": [[[1, 2], [3, 4]], [0]]}, "the bias has 1 number, but the kernel has 2 columns"),
        ({"weights": [[[1, 2], [3, 4]], 5]}, "the bias should be a list"),
        ({"weights": [[[1, 2]], 0]}, "'dense_2'"),
        ({"weights": None}, "'weights' should be"),
        ({"units": 3}, "'units' is 3, but the kernel has 2 columns"),
        ({"negative_slope": 0.1}, "no setting 'negative_slope'"),
    ],
)
def test_a_bad_layer_is_named(change, message):
    error = error_of("inspect", save_json(lite_model([2], dense(2, 2) | change)))
    assert "model.json: " in error
    assert message in error


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"layers": [dense(2, 2)]}, "needs a 'batch_input_shape'"),
        (lite_model([0], dense(2, 2)), "needs a 'batch_input_shape'"),
        (lite_model([2]), "no layer besides its input"),
        (lite_model([6, 2], conv(2, 1) | {"kernel_size": 4}), "divides the kernel's 6 rows"),
        (lite_model([6, 4], conv(2, 1)), "'conv1d_2'"),
        (lite_model([6], reshape(4, 2)), "'reshape_2'"),
        (lite_model([2], dense(2, 2), sd="3"), "'sd' should be a number"),
        (lite_model([2], dense(2, 2), mean=None), "'mean' has no number"),
        (lite_model([2], dense(2, 2), std=3), "calls 'std' 'sd'"),
    ],
)
def test_a_bad_model_is_explained(model, message):
    assert message in error_of("inspect", save_json(model))


@pytest.mark.parametrize("labels", ["a,b,c", {"0": "a", "1": "b", "2": "c"}])
def test_stored_labels_must_be_a_list(labels):
    assert "'labels' should be a list" in error_of("inspect", save_json(SMALL | {"labels": labels}))


def test_stored_labels_are_read():
    tercel("convert", save_json(SMALL | {"labels": ["a", "走", "c"]}), "model.onnx")
    assert tercel_json("inspect", "model.onnx")["labels"] == ["a", "走", "c"]
