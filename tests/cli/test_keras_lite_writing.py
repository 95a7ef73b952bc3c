import re
from pathlib import Path

import numpy as np
import pytest

from support.command import DIGITS, error_of, tercel, tercel_json
from support.keras_lite import conv, dense, layer, lite_model, load_json, pool, reshape, save_json

FLATTEN = layer("Flatten")


def convert(model, *options):
    warnings = tercel("convert", save_json(model), "out.json", *options).stderr
    return load_json("out.json"), warnings


def as_float32(model):
    for entry in model["layers"]:
        if "weights" in entry:
            entry["weights"] = [np.float32(weight).tobytes() for weight in entry["weights"]]
    return model


def test_a_sound_model_is_written_as_it_is_and_without_warnings():
    layers = [
        reshape(8, 2),
        conv(2, 3, 3, 1, "same"),
        pool(),
        pool("Average", 2, 1),
        FLATTEN,
        dense(9, 1, "sigmoid"),
    ]
    written, warnings = convert(lite_model([16], *layers))
    assert warnings == ""
    assert as_float32(written) == as_float32(lite_model([16], *layers))


def test_numbers_are_short_and_exact():
    numbers = np.random.default_rng(0).integers(0, 0x7F800000, 2000, np.uint32).view(np.float32)
    # The shortest text of 0x15AE43FD gives its neighbour to a reader that parses a double first.
    edges = np.uint32([0x15AE43FD, 0x80000000, 1, 0x7F7FFFFF, 0x3F800000, 0x3DCCCCCD]).view(np.float32)
    row = np.concatenate([numbers, edges])
    written, _ = convert(lite_model([1], dense(1, len(row)) | {"weights": [[row.tolist()], 0]}))
    kernel, bias = written["layers"][1]["weights"]
    assert np.float32(kernel).tobytes() == row.tobytes()
    assert bias == [0] * len(row)
    assert ",1.0,0.1]]" in Path("out.json").read_text()


@pytest.mark.parametrize(
    ("sample", "layers", "faults"),
    [
        ([8], [reshape(8, 1), conv(1, 2, activation="linear"), pool()], ["maxpooling1d_4 D1"]),
        ([8], [reshape(8, 1), layer("GlobalMaxPooling1D")], ["globalmaxpooling1d_3 D1"]),
        ([8], [reshape(8, 1), conv(1, 2), pool("Average"), layer("GlobalMaxPooling1D")], []),
        ([8], [reshape(8, 1), layer("GlobalAveragePooling1D")], ["globalaveragepooling1d_3 D2"]),
        ([2], [dense(2, 3, "softmax")], ["dense_2 D3"]),
        ([2], [dense(2, 4, "sigmoid"), dense(4, 3, "softmax")], []),
        ([4], [reshape(4, 1), conv(1, 1, 3, 2, "same")], ["conv1d_3 D4"]),
        ([5], [reshape(5, 1), conv(1, 1, 3, 2, "same")], []),
        ([4], [reshape(4, 1), conv(1, 1, 4, 2, "same")], []),
        ([4], [reshape(4, 1), conv(1, 1, 2, 1, "causal")], ["conv1d_3 D5"]),
        ([4, 1], [conv(1, 2), pool(), FLATTEN], ["conv1d_2 D7"]),
        ([2], [dense(2, 2), FLATTEN], ["flatten_3 D7"]),
        ([4], [reshape(4, 1), reshape(2, 2)], ["reshape_3 D7"]),
        ([4], [reshape(4, 1), conv(1, 2), dense(2, 1)], ["dense_4 D8"]),
    ],
)
def test_each_firmware_fault_that_applies_gets_a_warning(sample, layers, faults):
    _, warnings = convert(lite_model(sample, *layers))
    found = [
        " ".join(re.search(r"layer '(\w+)'.*\((D\d)\)$", line).groups()) for line in warnings.splitlines()
    ]
    assert found == faults


def test_normalisation_and_labels_are_stored_beside_unchanged_weights():
    model = lite_model([2], dense(2, 1, "sigmoid"), mean=5, sd=2.5, labelMaxAbs=0)
    written, warnings = convert(model, "--mean", "-3", "--labels", "off,開")
    assert as_float32(written) == as_float32(model | {"mean": -3, "labels": ["off", "開"]})
    assert "its script must pass (x - -3.0) / 2.5 to predict()" in warnings
    assert '["off","開"]' in warnings


def test_lists_are_stored_and_read_again():
    _, warnings = convert(lite_model([2], dense(2, 1)), "--std", "2,4", "--scale", "100")
    assert "multiply the result by 100.0" in warnings
    assert "Arduino" in warnings
    facts = tercel_json("inspect", "out.json")
    assert (facts["mean"], facts["std"], facts["scale"]) == ([], [2, 4], [100])


def test_neutral_options_take_the_normalisation_out():
    written, warnings = convert(lite_model([2], dense(2, 1), mean=5, sd=2), "--mean", "0", "--std", "1")
    assert (list(written), warnings) == (["layers"], "")


def test_a_pinned_length_is_written():
    model = lite_model([None, 2], conv(2, 1))
    assert convert(model)[0]["layers"][0]["batch_input_shape"] == [None, None, 2]
    assert convert(model, "--shape", "input=1,9,2")[0]["layers"][0]["batch_input_shape"] == [None, 9, 2]


def test_all_refusals_come_at_once_and_the_old_file_stays():
    layers = [conv(2, 2) | {"dilation_rate": 2}, pool() | {"padding": "same"}, FLATTEN, dense(6, 1, "tanh")]
    Path("out.json").write_text("old")
    error = error_of("convert", save_json(lite_model([10, 2], *layers)), "out.json")
    assert "layer 'conv1d_2' (Conv1D): dilation_rate is 2" in error
    assert "layer 'maxpooling1d_3' (MaxPooling1D): padding is 'same'" in error
    assert "layer 'dense_5' (Dense): the activation 'tanh'" in error
    assert Path("out.json").read_text() == "old"


def test_onnx_is_refused():
    assert "convert the .keras or .h5 file" in error_of("convert", DIGITS, "out.JSON")
