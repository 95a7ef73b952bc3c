"""`compare`, and `run --value`. Expected figures come from ONNX Runtime and NumPy."""

import numpy as np
import onnx
import pytest

import tercel as engine
from support.command import error_of, save_array, save_model, tercel, tercel_json
from support.oracle import random, run_oracle
from support.paths import SAMPLES_DIR
from support.quantized_networks import network_feeds, quantized_network
from support.rewriting import make_model
from support.signal_networks import CHANNELS, Network

# Each layer as it should be, and spoilt. `@` is the value before it.
LAYERS = {
    "conv": ("Conv <pads = [1, 1, 1, 1]> (@, w)", "Conv <pads = [1, 1, 1, 1]> (@, w_bad)"),
    "norm": (
        "BatchNormalization(@, gain, bias, bias, gain)",
        "BatchNormalization(@, gain_bad, bias, bias, gain)",
    ),
    "relu": ("Relu(@)", "LeakyRelu <alpha = 0.5> (@)"),
    "depthwise": (
        "Conv <group = 8, pads = [1, 1, 1, 1]> (@, dw)",
        "Conv <group = 8, pads = [0, 0, 2, 2]> (@, dw)",
    ),
    "residual": ("Add(@, relu)", "Sub(@, relu)"),
    "pool": (
        "MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (@)",
        "AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (@)",
    ),
    "concat": ("Concat <axis = 2> (@, corner)", "Concat <axis = 2> (corner, @)"),
    "upward": ("ConvTranspose(@, up)", "ConvTranspose(@, up_bad)"),
    "resize": ("Resize(@, , twice)", 'Resize <mode = "linear"> (@, , twice)'),
    "mean": ("ReduceMean <axes = [3], keepdims = 0> (@)", "ReduceMax <axes = [3], keepdims = 0> (@)"),
    "layer_norm": ("LayerNormalization(@, ones)", "LayerNormalization <epsilon = 9.0> (@, ones)"),
    "lstm": ("LSTM <hidden_size = 4> (@, lw, lr)", "LSTM <hidden_size = 4> (@, lw_bad, lr)"),
    "flat": ("Reshape(@, row)", None),
    "dense": ("Gemm(@, u)", "Gemm <alpha = 3.0> (@, u)"),
    "softmax": ("Softmax(@)", "Sigmoid(@)"),
}
SHAPES = {
    "w": [8, 3, 3, 3],
    "dw": [8, 1, 3, 3],
    "up": [8, 8, 1, 1],
    "lw": [1, 16, 10],
    "lr": [1, 16, 4],
    "u": [32, 5],
}
X = random([12, 3, 8, 8], seed=0)


def chain(*spoilt, prefix="", outputs=("softmax",)):
    """With `prefix`, no value has the name that it has without."""
    constants = {name: random(shape, seed=i) / 2 for i, (name, shape) in enumerate(SHAPES.items())}
    constants |= {
        "gain": random([8], low=0.5, high=2, seed=0),
        "bias": random([8], seed=1),
        "corner": random([1, 8, 1, 4], seed=2),
    }
    constants |= {f"{name}_bad": constants[name][..., ::-1].copy() for name in ("w", "up", "lw", "gain")}
    constants |= {
        "up_bad": -constants["up"],
        "ones": np.ones(10, np.float32),
        "twice": np.float32([1, 1, 2, 2]),
        "row": np.array([1, -1]),
    }
    nodes, last = [], "x"
    for name, forms in LAYERS.items():
        call = forms[name in spoilt].replace("@", last).replace(" relu", f" {prefix}relu")
        nodes.append(f"{(last := prefix + name)} = {call}")
    return make_model(
        "\n".join(nodes), {"x": X[:1]}, constants, ", ".join(prefix + name for name in outputs), opset=17
    )


def rows_through(model):
    return [
        np.concatenate(each) for each in zip(*(run_oracle(model, {"x": x[None]}) for x in X), strict=True)
    ]


@pytest.mark.parametrize("prefix", ["", "other_"])
@pytest.mark.parametrize("layer", [name for name, forms in LAYERS.items() if forms[1]])
def test_a_spoilt_layer_is_named(layer, prefix):
    result = engine.compare(chain(), chain(layer, prefix=prefix), X)
    assert not result["agree"]
    assert result["first_to_part"]["layer"] == result["worst_layer"]["layer"] == layer
    assert [value["layer"] for value in result["values"] if value["added_error"] > 1e-4] == [layer]


def test_the_first_to_part_need_not_add_the_most():
    result = engine.compare(chain(), chain("resize", "dense"), X)
    assert (result["first_to_part"]["layer"], result["worst_layer"]["layer"]) == ("resize", "dense")


def test_the_figures_and_the_exit_status():
    files = save_model(chain(), "a.onnx"), save_model(chain("pool"), "b.onnx"), save_array("x.npy", X)
    (a,), (b,) = rows_through(chain()), rows_through(chain("pool"))
    error = np.linalg.norm(a - b) / np.linalg.norm(a)
    (output,) = tercel_json("compare", *files, "--tolerance", error * 1.01)["outputs"]
    assert output["error"] == pytest.approx(error, rel=1e-4)
    assert output["largest_error"] == pytest.approx(np.abs(a - b).max(), rel=1e-4)
    assert output["changed_classes"] == np.mean(a.argmax(axis=1) != b.argmax(axis=1))
    differing = tercel("compare", *files[:2], "-i", "x.npy", "--tolerance", error * 0.99, status=1)
    assert "They first part at layer 'pool' (MaxPool)" in differing.stdout
    assert "differ by more than --tolerance" in differing.stderr
    same = tercel("compare", "a.onnx", "a.onnx")
    assert "The outputs agree" in same.stdout
    assert "made up" in same.stderr


@pytest.mark.parametrize("layer", [None, "conv", "depthwise", "pool", "upward", "dense"])
def test_a_quantised_twin(layer):
    engine.quantize(chain(layer), random([40, 3, 8, 8], seed=1), "int8.onnx", max_loss=100)
    result = engine.compare(chain(), "int8.onnx", X)
    if layer:
        assert result["worst_layer"]["layer"] == layer
    else:
        assert result["agree"]
        assert max(value["added_error"] for value in result["values"]) < 0.05


def test_two_spellings_of_one_quantised_model():
    result = engine.compare(
        quantized_network("QDQ", True), quantized_network("QOperator", True), network_feeds()
    )
    assert result["agree"]
    assert [value["type"] for value in result["values"]].count("Conv") == 4


@pytest.mark.parametrize("is_spoilt", [False, True])
def test_across_layouts(is_spoilt):
    w, u = random([5, 3, 1, 1]), random([5, 5, 1, 1], seed=1)
    first = make_model(
        "a = Conv(x, w)  r = Relu(a)  y = Conv(r, u)", {"x": random([1, 3, 5, 5])}, {"w": w, "u": u}
    )
    matrices = {"w": w[..., 0, 0].T.copy(), "u": u[..., 0, 0].T * (2 if is_spoilt else 1)}
    last = make_model(
        "p = MatMul(image, w)  q = Relu(p)  z = MatMul(q, u)", {"image": random([1, 5, 5, 3])}, matrices, "z"
    )
    result = engine.compare(first, last, random([4, 3, 5, 5]))
    assert [(value["name"], value["other_name"]) for value in result["values"]] == [
        ("a", "p"),
        ("r", "q"),
        ("y", "z"),
    ]
    assert result["first_to_part"] == ({"index": 2, "layer": "y", "name": "y"} if is_spoilt else None)


def test_values_that_another_engine_saved():
    names = ["softmax", "relu", "pool", "upward"]
    for spoilt in (None, "pool"):
        np.savez(
            "saved.npz", x=X, **dict(zip(names, rows_through(chain(spoilt, outputs=names)), strict=True))
        )
        result = engine.compare(chain(), "saved.npz")
        assert [value["name"] for value in result["values"]] == ["relu", "pool", "upward", "softmax"]
        assert result["agree"] == (not spoilt)
    assert result["first_to_part"]["name"] == result["worst_layer"]["name"] == "pool"


def test_saved_values_that_do_not_fit():
    model, (y,) = save_model(chain()), rows_through(chain())
    np.savez("y.npz", y)
    assert "inputs for these values are missing" in error_of("compare", model, "y.npz")
    assert tercel_json("compare", model, "y.npz", save_array("x.npy", X))["agree"]
    assert "has 60 elements" in error_of("compare", model, "y.npz", save_array("x.npy", X[:5]))
    assert "also an input" in error_of("compare", model, "y.npz", "x.npy", "--html", "y.npz")


def test_numbers_that_are_not_finite_agree_only_with_their_like():
    x = np.float32([[1, -1, 0]])
    log, root = (make_model(f"y = {name}(x)", {"x": x}, {}) for name in ("Log", "Abs"))
    assert engine.compare(log, log, x)["agree"]
    assert engine.compare(log, root, x)["outputs"][0]["error"] == np.inf


def test_models_with_state():
    for seed in (1, 2):
        network = Network(1, False).add_layers()
        model = network.model(240)
        if seed == 2:
            weights = next(each for each in model.graph.initializer if len(each.dims) == 3)
            weights.CopyFrom(onnx.numpy_helper.from_array(-onnx.numpy_helper.to_array(weights), weights.name))
        engine.convert(model, f"{seed}.onnx", stream={2: 9})
    x = random([3, CHANNELS, 72])
    same, other = (engine.compare("1.onnx", path, x) for path in ("1.onnx", "2.onnx"))
    assert (same["agree"], same["traced_runs"], other["agree"]) == (True, 24, False)
    assert other["values"][other["worst_layer"]["index"]]["type"] == "Conv"


@pytest.mark.skipif(not SAMPLES_DIR.is_dir(), reason=f"{SAMPLES_DIR} is missing")
def test_a_keras_file_and_its_tflite():
    with np.load(SAMPLES_DIR / "tflite" / "resnet8_int8.npz") as arrays:
        pixels = arrays["input_0"][:2].astype(np.float32) + 128
    result = engine.compare(
        SAMPLES_DIR / "keras" / "pretrainedResnet.h5", SAMPLES_DIR / "tflite" / "resnet8_int8.tflite", pixels
    )
    products = [value for value in result["values"] if value["type"] in {"Conv", "Gemm"}]
    assert len(products) == 10
    assert max(value["added_error"] for value in products) < 0.1


def test_run_gives_a_value_from_inside():
    model, x = save_model(chain()), save_array("x.npy", X)
    tercel("run", model, "-i", x, "--value", "pool", "--value", "lstm", "-o", "y.npz")
    with np.load("y.npz") as arrays:
        assert list(arrays) == ["softmax", "pool", "lstm"]
        np.testing.assert_allclose(arrays["pool"], rows_through(chain(outputs=["pool"]))[0], atol=1e-5)
    assert "did you mean 'pool'" in error_of("run", model, "-i", x, "--value", "pol")
