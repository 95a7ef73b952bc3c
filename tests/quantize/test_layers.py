"""What `quantize` writes for each kind of network. ONNX Runtime runs the float model and the result."""

import numpy as np
import onnx
import pytest

import tercel
from support.command import save_model
from support.oracle import random, run_oracle
from support.rewriting import make_model
from tercel import _core

pytestmark = pytest.mark.filterwarnings("ignore:without data")


def network(nodes, shape, weights, opset=17, **constants):
    """`weights` are shapes. Each filter has a length near 1."""
    drawn = {
        name: random(size, seed=i) * np.float32(1.7 / np.prod(size[1:]) ** 0.5 if len(size) > 1 else 0.3)
        for i, (name, size) in enumerate(weights.items())
    }
    x = {"x": np.zeros([1, *shape], np.float32)}
    return make_model(nodes, x, drawn | constants, shapes={"x": ["N", *shape]}, opset=opset)


def relative_error(model, quantized, feeds, oracle="onnxruntime"):
    (expected,), (y,) = run_oracle(model, feeds), run_oracle(quantized, feeds, oracle)
    (ours,) = tercel.Session(quantized).run(None, feeds)
    return max(
        np.linalg.norm(np.float32(each) - expected) / np.linalg.norm(np.float32(expected))
        for each in (y, ours)
    )


def quantized(model, data=None, **options):
    report = tercel.quantize(model, data, "int8.onnx", **options)
    result = onnx.load("int8.onnx")
    onnx.checker.check_model(result, full_check=True)
    return result, report


def precisions(report):
    return [layer["precision"] for layer in report["layers"]]


SAME = "<pads = [1, 1, 1, 1]>"
BATCH_NORM = {"g": np.float32([2, 0.1, 1, 1, 5, 1, 1, 1]), "v": np.ones(8, np.float32)}
NETWORKS = {
    "dense": (
        "a = Gemm <transB = 1> (x, w, b)  r = Relu(a)  y = MatMul(r, u)",
        [12],
        {"w": [20, 12], "b": [20], "u": [20, 9]},
    ),
    "residual": (
        f"a = Conv {SAME} (x, w, b)  n = BatchNormalization(a, g, b, b, v)  r = Relu(n)"
        f"  c = Conv {SAME} (r, u)  s = Add(c, r)  t = Relu(s)"
        "  p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (t)  y = Conv(p, u)",
        [3, 8, 8],
        {"w": [8, 3, 3, 3], "b": [8], "u": [8, 8, 3, 3]},
    ),
    "gated": (
        "a = Conv(x, w, b)  s = Sigmoid(a)  h = Mul(a, s)  d = Conv <group = 8> (h, dw)"
        "  m = GlobalAveragePool(d)  e = Conv(m, p)  k = HardSigmoid(e)  t = Mul(d, k)  y = Conv(t, p)",
        [3, 6, 6],
        {"w": [8, 3, 1, 1], "b": [8], "dw": [8, 1, 3, 3], "p": [8, 8, 1, 1]},
    ),
    "branches": (
        "a = Conv(x, w)  l, r = Split <axis = 1> (a)  t = Tanh(l)  j = Concat <axis = 1> (r, t)"
        "  p = AveragePool <kernel_shape = [2]> (j)  u = ConvTranspose <strides = [2]> (p, up)"
        "  f = Flatten(u)  y = Gemm <transB = 1> (f, head)",
        [2, 9],
        {"w": [8, 2, 3], "up": [8, 3, 2], "head": [10, 36]},
    ),
    "sequence": (
        "a = MatMul(x, w)  s = Add(a, b)  r = Relu(s)  y = MatMul(r, w)",
        [5, 16],
        {"w": [16, 16], "b": [16]},
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_all_between_the_ends_is_integers(name):
    nodes, shape, weights = NETWORKS[name]
    model = network(nodes, shape, weights, **BATCH_NORM)
    result, report = quantized(model, random([200, *shape]))
    assert set(precisions(report)) == {"int8"}
    assert relative_error(model, result, {"x": random([50, *shape], seed=9)}) < 0.04
    steps = _core.steps(result.SerializeToString())
    assert (steps.count("QuantizeLinear"), steps.count("DequantizeLinear")) == (1, 0), steps
    costs = tercel.compile("int8.onnx", "c")
    assert (report["after"]["ram_bytes"], report["after"]["flash_bytes"]) == (
        costs["ram_bytes"],
        costs["flash_bytes"],
    )


@pytest.mark.parametrize(
    ("nodes", "shape", "weights"),
    [
        ("y, h = LSTM <hidden_size = 8, layout = 0> (x, w, r)", [3, 6], {"w": [1, 32, 6], "r": [1, 32, 8]}),
        ("y = Conv(x, w)", [2, 4, 4, 4], {"w": [3, 2, 2, 2, 2]}),
        ("y = Gemm <alpha = 2.0> (x, w)", [12], {"w": [12, 9]}),
        ("y = ConvTranspose <group = 2> (x, w)", [4, 5], {"w": [4, 3, 2]}),
    ],
)
def test_layers_without_an_integer_step_get_narrow_weights(nodes, shape, weights):
    model = network(nodes, shape, weights)
    result, report = quantized(model, random([20, *shape]))
    assert set(precisions(report)) == {"int8 weights"}
    assert 0 < relative_error(model, result, {"x": random([1, *shape], seed=9)}) < 0.02


@pytest.mark.parametrize(
    "nodes", ["y = Gemm(x, w, b)", "s = Reshape(x, by_channel)  y = Conv(s, filters, b)"]
)
def test_features_of_different_units_are_scaled(nodes):
    """Pascals, volts and so on. One scale for all would leave the small ones no step at all."""
    sizes, offsets = np.float32([300, 1e-3, 1, 20]), np.float32([1e5, 0, -40, 0])
    w = random([4, 9]) / sizes[:, None]
    constants = {
        "w": w,
        "filters": w.T[..., None].copy(),
        "b": -offsets @ w,
        "by_channel": np.array([-1, 4, 1]),
    }
    model = network(nodes, [4], {}, **constants)
    x = random([300, 4]) * sizes + offsets
    result, report = quantized(model, x[:200])
    assert precisions(report) == ["int8"]
    assert relative_error(model, result, {"x": x[200:]}) < 0.02


def test_channels_between_layers_are_balanced():
    sizes = np.float32(10) ** random([16], low=-2, high=2)
    constants = {"w": random([8, 16]) * sizes, "u": random([16, 9], seed=1) / sizes[:, None]}
    model = network("a = MatMul(x, w)  r = Relu(a)  y = MatMul(r, u)", [8], {}, **constants)
    result, report = quantized(model, random([300, 8]))
    assert precisions(report) == ["int8", "int8"]
    assert "Div" not in [node.op_type for node in result.graph.node]
    assert relative_error(model, result, {"x": random([50, 8], seed=9)}) < 0.03


def test_outliers_that_the_output_ignores_are_clipped():
    model = network("a = Conv(x, w)  t = Tanh(a)  y = Conv(t, u)", [1, 500], {"w": [4, 1, 1], "u": [2, 4, 1]})
    x = random([60, 1, 500])
    x[::9, 0, 7] = 60
    result, _ = quantized(model, x, max_loss=100)
    assert relative_error(model, result, {"x": random([5, 1, 500], seed=9)}) < 0.05


def test_the_bias_takes_up_what_rounding_loses():
    """Beside one large weight, all the others round to 0, and their inputs have a mean of 1."""
    w = np.full([200, 8], 0.003, np.float32)
    w[0] = 1
    model = network("y = Conv <pads = [0, 0]> (x, w)", [200, 1], {}, w=w.T[..., None].copy())
    x = random([100, 200, 1], low=0, high=2)
    result, _ = quantized(model, x, max_loss=100)
    assert relative_error(model, result, {"x": x}) < 0.03


def test_a_nearly_dead_channel_keeps_its_bias():
    w = random([6, 9]) * np.float32([1e-12, 0, *[1] * 7])
    model = network("y = Gemm(x, w, b)", [6], {}, w=w, b=np.full(9, 3, np.float32))
    result, report = quantized(model, random([50, 6]))
    assert precisions(report) == ["int8"]
    np.testing.assert_allclose(run_oracle(result, {"x": random([4, 6])})[0][:, :2], 3, rtol=1e-3)


def test_weights_are_small_where_that_costs_nothing():
    model = network("y = MatMul(x, w)", [8], {}, w=np.sign(random([8, 9])))
    result, report = quantized(model, random([50, 8]))
    (stored,) = (onnx.numpy_helper.to_array(each) for each in result.graph.initializer if len(each.dims) == 2)
    assert report["layers"][0]["small_weights"]
    assert np.abs(stored).max() == 64


def test_a_model_of_halves_keeps_its_types():
    halves = {"w": random([12, 9], np.float16)}
    x = random([50, 12], np.float16)
    model = make_model("y = MatMul(x, w)", {"x": x[:1]}, halves, shapes={"x": ["N", 12]})
    result, report = quantized(model, x)
    assert precisions(report) == ["int8"]
    assert relative_error(model, result, {"x": x}) < 0.02


@pytest.mark.parametrize(("bits", "share", "error"), [(8, 0.3, 0.01), (4, 0.18, 0.15)])
def test_without_data_only_the_weights_change(bits, share, error):
    model = network(
        "c = Conv(x, w)  f = Flatten(c)  y = MatMul(f, u)", [40, 3], {"w": [50, 40, 2], "u": [100, 64]}
    )
    result, report = quantized(model, weights=bits, max_loss=5)
    assert precisions(report) == [f"int{bits} weights"] * 2
    assert report["made_up_inputs"]
    assert result.ByteSize() < share * model.ByteSize() + 1000
    assert relative_error(model, result, {"x": random([4, 40, 3])}) < error
    blocks = [each.i for node in result.graph.node for each in node.attribute if each.name == "block_size"]
    assert blocks == ([32, 32] if bits == 4 else [])


def transformer():
    nodes = """e = Gather(table, ids)  h = LayerNormalization(e, gains)  q = MatMul(h, wq)  k = MatMul(h, wk)
        t = Transpose <perm = [0, 2, 1]> (k)  s = MatMul(q, t)  m = Add(s, mask)  p = Softmax(m)
        a = MatMul(p, h)  o = MatMul(a, wo)  y = Add(o, b)"""
    gains = np.float32([30, *[1] * 31])
    constants = {
        name: random([32, 32], seed=i) / gains[:, None] / 6 for i, name in enumerate(["wq", "wk", "wo"])
    }
    constants |= {"table": random([500, 32]), "gains": gains, "b": random([32]) / 9}
    feeds = {"ids": random([30, 12], np.int64, 0, 500), "mask": random([30, 1, 12])}
    return make_model(nodes, feeds, constants, shapes={"ids": ["N", "T"], "mask": ["N", 1, "T"]}), feeds


@pytest.mark.parametrize("has_data", [False, True])
def test_a_transformer(has_data):
    model, feeds = transformer()
    np.savez("data.npz", **feeds)
    result, report = quantized(save_model(model), "data.npz" if has_data else None)
    assert precisions(report) == ["int8 weights", *["int8" if has_data else "dynamic int8"] * 3]
    # On x86 without VNNI, ONNX Runtime's MatMulInteger saturates.
    assert relative_error(model, result, feeds, "onnxruntime" if has_data else "reference") < 0.02
    assert run_oracle(result, feeds)[0].shape == run_oracle(model, feeds)[0].shape
