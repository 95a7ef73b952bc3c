"""Convolutions and matrix products of bytes."""

import numpy as np
import pytest

import tercel
from support.oracle import random
from support.quantized_graphs import TYPES, activation, any_bytes, check_integers, dq, q
from support.rewriting import make_model


def layer(w, axis=0, dtype=np.uint8, zero_points=None, names="xwby"):
    """The constants of a product with a bias, whose results mostly lie within the output's range."""
    x, weights, bias, y = names
    channels = w.shape[axis]
    constants = activation(x, dtype) | activation(y, dtype, 0.06 * (w.size / channels) ** 0.5, 131)
    scales = random([channels], low=0.005, high=0.02)
    zero_points = np.zeros(channels, w.dtype) if zero_points is None else zero_points
    constants |= {weights: w, f"{weights}s": scales, f"{weights}z": zero_points}
    constants |= {bias: random([channels], np.int32, -9999, 9999), f"{bias}z": np.zeros(channels, np.int32)}
    return constants | {f"{bias}s": constants[f"{x}s"] * scales}


def product(op, attributes="", axis=0, result="yr", names="xwb"):
    x, w, b = names
    operands = dq(x) + dq(w, f"<axis = {axis}>") + dq(b, "<axis = 0>")
    return f"{operands} {result} = {op} {attributes} ({x}f, {w}f, {b}f) "


def check_conv(x, w, attributes="", dtype=np.uint8, zero_points=None, **options):
    constants = layer(w, 0, dtype, zero_points)
    nodes = product("Conv", attributes) + q("y")
    assert check_integers(nodes, {"x": any_bytes(x, dtype)}, constants, **options) == "IntegerConv"


CONVOLUTIONS = [
    ([2, 16, 5, 7], [40, 16, 1, 1], ""),
    ([1, 7, 3, 3], [5, 7, 1, 1], ""),
    ([1, 3, 9, 70], [33, 3, 3, 3], "<pads = [1, 1, 1, 1], strides = [2, 2]>"),
    ([1, 1, 8, 6], [8, 1, 5, 3], ""),
    ([2, 12, 6, 5], [17, 12, 3, 3], "<pads = [2, 0, 1, 3]>"),
    ([1, 6, 9, 9], [4, 6, 2, 3], '<dilations = [2, 3], auto_pad = "VALID">'),
    ([1, 300, 3, 3], [50, 300, 3, 3], ""),
    ([1, 10, 5, 5], [6, 5, 3, 3], "<group = 2, pads = [1, 1, 1, 1]>"),
    ([1, 3, 5, 5], [6, 1, 3, 3], "<group = 3>"),
    ([2, 5, 600], [9, 5, 3], "<pads = [1, 1]>"),
    ([1, 8, 20], [8, 8, 4], "<strides = [3], dilations = [2]>"),
]
DEPTHWISE = [
    ([2, 40, 30, 1], [3, 1], "pads = [1, 0, 1, 0]"),
    ([1, 300, 91, 1], [10, 1], "strides = [2, 1]"),
    ([1, 20, 9, 3], [3, 3], "dilations = [2, 1]"),
    ([2, 32, 7, 7], [3, 3], "pads = [1, 1, 1, 1]"),
    ([1, 24, 9, 10], [3, 3], "pads = [0, 0, 1, 1], strides = [2, 2]"),
    ([1, 5, 6, 5], [5, 5], "pads = [2, 2, 2, 2]"),
    ([1, 272, 4, 6], [3, 3], "pads = [1, 1, 1, 1]"),
    ([1, 130, 3, 90], [2, 3], "pads = [0, 1, 0, 1]"),
    ([1, 9, 12, 9], [7, 2], "dilations = [1, 3], strides = [3, 1]"),
    ([1, 17, 7, 4], [3, 1], "dilations = [2, 1], pads = [6, 2, 0, 3]"),
    ([1, 8, 6, 9], [1, 3], "strides = [1, 4]"),
    ([2, 19, 31], [5], "pads = [8, 0], dilations = [2]"),
]


@pytest.mark.parametrize(("x", "w", "attributes"), CONVOLUTIONS)
@pytest.mark.parametrize("dtype", TYPES)
def test_convolution(x, w, attributes, dtype):
    check_conv(x, any_bytes(w, np.int8), attributes, dtype)


@pytest.mark.parametrize(("x", "w", "attributes"), CONVOLUTIONS)
def test_convolution_by_weights_with_zero_points(x, w, attributes):
    check_conv(x, any_bytes(w), attributes, zero_points=any_bytes([w[0]]))


@pytest.mark.parametrize(("x", "kernel", "attributes"), DEPTHWISE)
@pytest.mark.parametrize("weights_type", TYPES)
def test_depthwise_convolution(x, kernel, attributes, weights_type):
    zero_points = any_bytes([x[1]]) if weights_type == np.uint8 else None
    w = any_bytes([x[1], 1, *kernel], weights_type)
    check_conv(
        x, w, f"<group = {x[1]}, {attributes}>", zero_points=zero_points, oracle="onnxruntime", threads=2
    )


@pytest.mark.parametrize("stride", [1, 2])
def test_depthwise_weights_that_take_two_bytes_each(stride):
    attributes = f"<group = 40, strides = [{stride}, {stride}], pads = [1, 1, 1, 1]>"
    check_conv([1, 40, 9, 11], any_bytes([40, 1, 3, 3]), attributes, zero_points=np.full(40, 100, np.uint8))


@pytest.mark.parametrize("x", [0, 255])
@pytest.mark.parametrize(
    "w",
    [
        [-128],
        [127],
        [-128, 127],
        [64],
        [-64],
        [65, 64],
        [-65, -64],
        [32],
        [-32],
        [33, 32],
        [127, -127, 127, 127],
    ],
)
def test_no_sum_saturates(x, w):
    """The weights lie on either side of what one or two steps can add up in 16 bits."""
    weights = np.resize(np.int8(w), [35, 70]).T.copy()
    feeds = {"x": np.full([9, 70], x, np.uint8)}
    assert check_integers("y = MatMulInteger(x, w)", feeds, {"w": weights}, steps_off=0) == "IntegerMatMul"


@pytest.mark.parametrize("spread", [12, 25, 40])
@pytest.mark.parametrize(
    ("shape", "attributes"), [([70, 128, 1, 1], ""), ([40, 32, 3, 3], "<strides = [2, 2]>")]
)
def test_weights_as_after_training(shape, attributes, spread):
    """Most are small, so that without VNNI each step takes a way of its own."""
    normal = np.random.default_rng(spread).normal(0, spread, shape)
    constants = {"w": normal.round().clip(-128, 127).astype(np.int8)}
    feeds = {"x": random([3, shape[1], 7, 7], bool) * np.uint8(255)}
    feeds["x"][0], feeds["x"][1] = 255, np.where(constants["w"][0, :, :1, :1] > 0, 255, 0)
    assert (
        check_integers(f"y = ConvInteger {attributes} (x, w)", feeds, constants, steps_off=0) == "IntegerConv"
    )


@pytest.mark.parametrize("x", [[2, 32, 13, 18], [1, 100, 16, 16], [1, 260, 16, 16]])
@pytest.mark.parametrize("pads", [[1, 1, 1, 1], [2, 0, 0, 1]])
def test_winograd(x, pads):
    check_conv(
        x,
        any_bytes([x[1] // 2 + 9, x[1], 3, 3], np.int8),
        f"<pads = {pads}>",
        oracle="onnxruntime",
        threads=2,
    )


@pytest.mark.parametrize("zero_point", [0, 255])
@pytest.mark.parametrize("channels", [112, 116])
def test_winograd_at_its_limits(channels, zero_point):
    """Sums lie on either side of 2^25, and other filters and inputs have the transforms' largest gains."""
    signs = np.array([1, 1, -1, -1, 1, 1, -1, -1])
    x = np.zeros([3, channels, 16, 16], np.uint8)
    x[1], x[2] = 255, np.tile(np.outer(signs, signs) > 0, [2, 2]) * 255
    w = np.empty([64, channels, 3, 3], np.int8)
    w[0::4], w[1::4] = -128, 127
    w[2::4], w[3::4] = (
        np.where(np.outer([1, -1, 1], [1, -1, 1]) > 0, -128, 127),
        any_bytes(w[3::4].shape, np.int8),
    )
    nodes, constants = "y = ConvInteger <pads = [1, 1, 1, 1]> (x, w, z)", {"w": w, "z": np.uint8(zero_point)}
    assert check_integers(nodes, {"x": x}, constants, steps_off=0) == "IntegerConv"


@pytest.mark.parametrize("largest", [32, 64, 127])
@pytest.mark.parametrize("rows", [1, 2, 3, 4, 5, 6, 7, 8, 19])
def test_each_tile(rows, largest):
    """233 columns take the tiles of 8, 4, 2 and 1 vectors of a single row, and an odd last vector."""
    w = random([22, 233], np.int8, -largest, largest + 1)
    nodes = product("Gemm", axis=1) + q("y")
    assert check_integers(nodes, {"x": any_bytes([rows, 22])}, layer(w, 1)) == "IntegerMatMul"


def test_a_transposed_matrix_and_two_threads():
    nodes = product("Gemm", "<transB = 1>") + q("y")
    constants = layer(any_bytes([200, 260], np.int8), 0, np.int8)
    assert (
        check_integers(nodes, {"x": any_bytes([90, 260], np.int8)}, constants, threads=2) == "IntegerMatMul"
    )


@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ([2, 8, 4, 5], [8, 20, 3, 3], "<strides = [2, 2], pads = [1, 1, 0, 0]>"),
        ([1, 5, 3, 3], [5, 3, 2, 1], "<strides = [3, 2]>"),
        ([1, 6, 9], [6, 4, 4], "<strides = [2]>"),
    ],
)
def test_transposed_convolution(x, w, attributes):
    constants = layer(any_bytes(w), 1, zero_points=any_bytes([w[1]]))
    nodes = product("ConvTranspose", attributes, 1) + q("y")
    assert check_integers(nodes, {"x": any_bytes(x)}, constants) == "IntegerConvTranspose"


SHAPES = {"dense": ([1, 8, 5, 5], [20, 8, 3, 3], 1), "depthwise": ([1, 20, 5, 5], [20, 1, 3, 3], 20)}
ADD = dq("c") + dq("r") + " sum = Add(rf, cf) "
SWISH = dq("c") + " sr = Sigmoid(cf) " + q("s") + dq("s")


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "tail",
    [
        "yr = Relu(cr)",
        "yr = Clip(cr, low, high)",
        q("c") + dq("c") + "yr = HardSwish(cf)",
        q("c") + SWISH + "yr = Mul(cf, sf)",
        q("c") + ADD + "yr = Relu(sum)",
        q("c") + SWISH + "mr = Mul(cf, sf)" + q("m") + dq("m") + dq("r") + "yr = Add(mf, rf)",
    ],
    ids=["relu", "clip", "table", "swish", "residual", "swish and residual"],
)
def test_epilogues(kind, dtype, tail):
    x, w, groups = SHAPES[kind]
    constants = layer(any_bytes(w, np.int8), 0, dtype, names="xwbc") | {"low": -3.1, "high": 6.0}
    constants |= (
        activation("y", dtype, 0.2, 100) | activation("r", dtype, 0.1) | activation("m", dtype, 0.3, 9)
    )
    constants |= activation("s", dtype, 1 / 255, 0)
    feeds = {"x": any_bytes(x, dtype)} | ({"r": any_bytes([1, 20, 3, 3], dtype)} if "rf" in tail else {})
    nodes = product("Conv", f"<group = {groups}>", result="cr") + tail + q("y")
    assert check_integers(nodes, feeds, constants, steps_off=3) == "IntegerConv"


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("bias", ["floats", "another scale", "near the limit"])
def test_a_bias_that_cannot_join_the_sums(kind, bias):
    x, w, groups = SHAPES[kind]
    constants = layer(any_bytes(w, np.int8))
    nodes = product("Conv", f"<group = {groups}>", result="c") + "yr = Relu(c)" + q("y")
    if bias == "floats":
        nodes, constants["bf"] = nodes.replace(dq("b", "<axis = 0>"), ""), random([20])
    elif bias == "another scale":
        constants["bs"] = constants["bs"] * 3
    else:
        constants["b"] = np.full(20, 2**31 - 5, np.int32)
    assert check_integers(nodes, {"x": any_bytes(x)}, constants) == "IntegerConv"


@pytest.mark.parametrize("kind", SHAPES)
def test_a_float_result_takes_the_float_epilogue(kind):
    x, w, groups = SHAPES[kind]
    constants = layer(any_bytes(w, np.int8)) | {"gain": random([20, 1, 1]), "shift": random([20, 1, 1])}
    nodes = product("Conv", f"<group = {groups}>", result="c")
    nodes += "m = Mul(c, gain)  s = Add(m, shift)  t = Add(s, r)  y = LeakyRelu(t)"
    feeds = {"x": any_bytes(x), "r": random([1, 20, 3, 3])}
    assert check_integers(nodes, feeds, constants, rtol=1e-6) == "IntegerConv"


def test_weights_that_the_graph_quantises_and_transposes():
    constants = layer(any_bytes([30, 100], np.int8))
    constants["wr"] = constants.pop("w") * constants["ws"][:, None]
    nodes = "w = QuantizeLinear <axis = 0> (wr, ws, wz)" + dq("w", "<axis = 0>") + dq("x")
    nodes += "t = Transpose(wf)  yr = MatMul(xf, t)" + q("y")
    assert check_integers(nodes, {"x": any_bytes([2, 3, 100])}, constants) == "IntegerMatMul"


def test_sums_that_scale_past_32_bits_saturate():
    constants = layer(any_bytes([6, 40, 1, 1], np.int8)) | {"ys": np.float32(1e-10)}
    check_integers(product("Conv") + q("y"), {"x": any_bytes([1, 40, 2, 2])}, constants, oracle="onnxruntime")


@pytest.mark.parametrize("weights_type", TYPES)
def test_dynamic_quantization_is_shared(weights_type):
    # ONNX Runtime saturates on larger signed weights where the processor has no VNNI.
    w, v = (
        random([50, 37], np.int8, -64, 65) if weights_type == np.int8 else any_bytes([50, 37]) for _ in "wv"
    )
    constants = {"w": w, "v": v, "ws": random([37]), "wz": any_bytes([37], weights_type), "b": random([37])}
    nodes = """p = com.microsoft.DynamicQuantizeMatMul(x, w, ws, wz, b)
               q, s, z = DynamicQuantizeLinear(x)  sums = MatMulInteger(q, v, z)  real = Cast <to = 1> (sums)
               scale = Mul(s, ws)  r = Mul(real, scale)  y = Add(r, p)"""
    steps = check_integers(nodes, {"x": random([2, 9, 50])}, constants, oracle="onnxruntime")
    assert steps == "DynamicQuantizeLinear IntegerMatMul IntegerMatMul"


@pytest.mark.parametrize("groups", [1, 6])
def test_dynamic_convolution_pads_with_the_zero_point_of_the_run(groups):
    nodes = "q, s, z = DynamicQuantizeLinear(x)"
    nodes += f" y = ConvInteger <group = {groups}, pads = [1, 1, 1, 1]> (q, w, z, wz)"
    constants = {"w": any_bytes([6, 6 // groups, 3, 3]), "wz": np.uint8(77)}
    steps = check_integers(nodes, {"x": random([1, 6, 4, 5])}, constants, steps_off=0, oracle="onnxruntime")
    assert steps == "DynamicQuantizeLinear IntegerConv"


@pytest.mark.parametrize("left", TYPES)
@pytest.mark.parametrize("right", TYPES)
@pytest.mark.parametrize(("a", "b"), [([2, 3, 5, 7], [3, 7, 18]), ([7], [7, 18]), ([4, 1, 9], [9])])
def test_a_product_of_two_computed_matrices(left, right, a, b):
    feeds = {"a": any_bytes(a, left), "b": any_bytes(b, right)}
    constants = {"az": any_bytes([], left), "bz": any_bytes([], right)}
    assert check_integers("y = MatMulInteger(a, b, az, bz)", feeds, constants, steps_off=0) == "MatMulInteger"


def test_large_images_pass_through_bands():
    """Each tensor between the steps is larger than a quarter of any level 2 cache."""
    constants = layer(any_bytes([64, 3, 1, 1], np.int8), names="xwbc")
    constants |= layer(any_bytes([64, 1, 3, 3], np.int8), names="cuvd") | activation(
        "p", scale=0.18, offset=131
    )
    constants |= layer(any_bytes([8, 64, 1, 1], np.int8), names="pmny")
    nodes = product("Conv", result="cr") + q("c")
    nodes += product("Conv", "<group = 64, pads = [1, 1, 1, 1]>", result="dr", names="cuv") + q("d") + dq("d")
    nodes += "pr = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (df)" + q("p")
    nodes += product("Conv", names="pmn") + q("y")
    feeds = {"x": any_bytes([1, 3, 100, 90])}
    check_integers(nodes, feeds, constants, steps_off=4, oracle="onnxruntime", threads=2)


def test_a_gate_passes_bands_to_its_convolution():
    constants = layer(any_bytes([64, 4, 1, 1], np.int8), names="xwbc") | activation(
        "g", scale=1 / 255, offset=0
    )
    constants |= layer(any_bytes([8, 64, 1, 1], np.int8), names="pmny") | activation("p", scale=0.1)
    nodes = product("Conv", result="cr") + q("c") + dq("c") + dq("g") + "pr = Mul(gf, cf)" + q("p")
    nodes += product("Conv", names="pmn") + q("y")
    feeds = {"x": any_bytes([2, 4, 70, 61]), "g": any_bytes([2, 64, 1, 1])}
    steps = check_integers(nodes, feeds, constants, steps_off=4, oracle="onnxruntime", threads=2)
    assert steps == "IntegerConv IntegerMul IntegerConv"


def test_sums_beyond_32_bits_stay_exact():
    constants = {"s": 0.02, "xz": np.uint8(0), "w": np.zeros([40000, 1], np.uint8), "wz": np.uint8(255)}
    feeds = {"x": np.full([1, 40000], 255, np.uint8)}
    model = make_model(
        "y = QLinearMatMul(x, s, xz, w, s, wz, ys, yz)", feeds, constants | activation("y", scale=2e4)
    )
    (y,) = tercel.Session(model.SerializeToString()).run(None, feeds)
    assert y.item() == 119 + round(-40000 * 255 * 255 * 0.02 * 0.02 / 2e4)


def test_weights_in_one_block_keep_the_rank():
    nodes = dq("x") + "wf = DequantizeLinear <axis = 0, block_size = 8> (w, k)  y = MatMul(xf, wf)"
    constants = activation("x") | {"w": any_bytes([8, 1]), "k": np.float32([[0.03]])}
    check_integers(nodes, {"x": any_bytes([8])}, constants, rtol=1e-5)
