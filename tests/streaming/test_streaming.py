"""A streamed model against the whole one in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest

import tercel
from support.oracle import random, run_oracle
from support.rewriting import make_model
from support.signal_networks import CHANNELS, Network

SEEDS = range(60)


def whole_model(model):
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    return lambda x: session.run(None, {"x": x})[0]


def streamed(model, signal, samples, path, axis=2):
    """The first output of each step, and what `convert` says of it. ONNX Runtime takes the same steps."""
    (report, *_) = tercel.convert(model, path, stream={axis: samples})["outputs"]
    onnx.checker.check_model(path, full_check=True)
    stream, peer, state, results = (
        tercel.Session(path, 1).stream(),
        onnxruntime.InferenceSession(path),
        {},
        [],
    )
    pairs = tercel.inspect(path)["state"]
    for x in np.split(signal, signal.shape[axis] // samples, axis):
        results.append(stream.run(None, {"x": x})[0])
        if len(results) < 4 and model.graph.node[0].op_type != "QuantizeLinear":
            y, *values = peer.run([report["name"], *(pair["output"] for pair in pairs)], {"x": x} | state)
            state = {pair["input"]: value for pair, value in zip(pairs, values, strict=True)}
            np.testing.assert_allclose(results[-1], y, atol=1e-4)
    return results, report


@pytest.mark.parametrize("seed", SEEDS)
def test_frames_equal_the_whole_model_after_the_delay(seed, tmp_path):
    network = Network(seed, is_quantized=seed % 3 == 0).add_layers(*["recurrent"] * (seed % 3 > 0))
    samples = network.stride * network.choice(1, 2, 3)
    signal = random([1, CHANNELS, samples * (240 // samples)])
    model = network.model(network.choice("time", signal.shape[2]))
    results, report = streamed(model, signal, samples, tmp_path / "streamed.onnx")
    assert report["frames"] == samples // network.stride
    expected, frames = whole_model(model)(signal), np.concatenate(results, axis=2)[..., report["delay"] :]
    # Frames that a crop at the end drops are given too.
    count = min(frames.shape[2], expected.shape[2])
    assert count >= expected.shape[2] - 20
    np.testing.assert_allclose(frames[..., :count], expected[..., :count], atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_head_equals_the_whole_model_on_the_last_window(seed, tmp_path):
    network = Network(1000 + seed, is_quantized=seed % 3 == 0).add_layers()
    samples, window = network.stride * network.choice(1, 2, 5), int(network.draw.integers(100, 130))
    frames = whole_model(network.model(window))(random([1, CHANNELS, window])).shape[2]
    model, signal = network.add_head(frames).model(window), random([1, CHANNELS, samples * (200 // samples)])
    results, report = streamed(model, signal, samples, tmp_path / "streamed.onnx")
    first = report["delay"] // samples
    assert (report["frames"], first) == (0, (window - 1) // samples)
    whole = whole_model(model)
    for step in range(first, len(results)):
        end = (step + 1) * samples
        np.testing.assert_allclose(results[step], whole(signal[..., end - window : end]), atol=1e-5)


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize(
    "last",
    ["s, y = GRU <hidden_size = 3> (t, w, r)", "s = GRU <hidden_size = 3> (t, w, r)  y = Gather(s, end)"],
)
@pytest.mark.parametrize("length", [12, "time"])
def test_a_recurrent_head_has_seen_all_that_came_before(length, last, samples, tmp_path):
    constants = {
        "k": random([2, 2, 3]),
        "b": random([2]),
        "w": random([1, 9, 2]),
        "r": random([1, 9, 3]),
        "end": np.int64(-1),
    }
    nodes, signal = f"c = Conv(x, k, b)  t = Transpose <perm = [2, 0, 1]> (c)  {last}", random([1, 2, 24])
    model = make_model(nodes, {"x": signal}, constants, shapes={"x": [1, 2, length]})
    results, _ = streamed(model, signal, samples, tmp_path / "streamed.onnx")
    for end in (12, 20):
        feeds = {"x": signal[..., :end]}
        np.testing.assert_allclose(
            results[end // samples - 1], run_oracle(make_model(nodes, feeds, constants), feeds)[0], atol=1e-5
        )


def test_an_image_of_frames_is_computed_only_where_it_is_new(tmp_path):
    nodes = """a = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (x, k)  b = Relu(a)
        c = Conv <pads = [1, 1, 1, 1]> (b, w)
        p = MaxPool <kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1> (c)
        y = GlobalAveragePool(p)"""
    constants, signal = {"k": random([8, 1, 5, 4]), "w": random([8, 8, 3, 3])}, random([1, 1, 120, 10])
    model = make_model(nodes, {"x": signal[:, :, :97]}, constants)
    results, _ = streamed(model, signal, 4, tmp_path / "streamed.onnx")
    np.testing.assert_allclose(results[-1], whole_model(model)(signal[:, :, -97:]), rtol=1e-4)
    assert tercel.inspect(tmp_path / "streamed.onnx")["flops"] < tercel.inspect(model)["flops"] / 4


def test_samples_that_a_reshape_makes_into_frames(tmp_path):
    model = make_model(
        "f = Reshape(x, shape)  y = MatMul(f, w)",
        {"x": random([1, 40])},
        {"shape": [1, -1, 5], "w": random([5, 2])},
    )
    results, _ = streamed(model, signal := random([1, 40]), 10, tmp_path / "streamed.onnx", axis=1)
    np.testing.assert_allclose(np.concatenate(results, axis=1), whole_model(model)(signal), atol=1e-6)


@pytest.mark.parametrize(
    ("nodes", "length", "message"),
    [
        (
            't = Transpose <perm = [2, 0, 1]> (x)  bad = RNN <direction = "reverse"> (t, r, r)',
            8,
            "backwards",
        ),
        ("t = Transpose <perm = [0, 2, 1]> (x)  bad = MatMul(t, x)", 8, "as attention does"),
        ("bad = Softmax(x)", 8, "whole window"),
        ("m = GlobalAveragePool(x)  bad = Mul(x, m)", 8, "whole window"),
        ("bad = Add(x, positions)", 8, "position in the window"),
        ("bad = ConvTranspose(x, k)", 8, "no rule"),
        ("bad = GlobalMaxPool(x)", "time", "pin that with --dim"),
    ],
)
def test_what_cannot_stream_is_refused_by_name(nodes, length, message, tmp_path):
    constants = {"r": random([1, 2, 2]), "k": random([2, 2, 3]), "positions": random([8])}
    model = make_model(
        f"{nodes}  y = Neg(bad)", {"x": random([1, 2, 8])}, constants, shapes={"x": [1, 2, length]}
    )
    with pytest.raises(tercel.Error, match=f"node 'bad' .* cannot stream: .*{message}"):
        tercel.convert(model, tmp_path / "streamed.onnx", stream={2: 1})
    assert not (tmp_path / "streamed.onnx").exists()


@pytest.mark.parametrize(
    ("nodes", "stream", "message"),
    [
        ("y = Conv <strides = [3]> (x, k)", {"time": 4}, "a multiple of 3, not 4"),
        ("y = Conv(x, k)", {"tiem": 1}, "did you mean 'time'"),
        ("y = Conv(x, k)", {3: 1}, "no input has an axis 3"),
        ("s = Size(x)  n = Cast <to = 1> (s)  y = Div(x, n)", {-1: 1}, "computes with the length"),
    ],
)
def test_a_request_that_cannot_be_met(nodes, stream, message, tmp_path):
    model = make_model(
        nodes, {"x": random([1, 2, 8])}, {"k": random([2, 2, 3])}, shapes={"x": [1, 2, "time"]}
    )
    with pytest.raises(tercel.Error, match=message):
        tercel.convert(model, tmp_path / "streamed.onnx", stream=stream)
