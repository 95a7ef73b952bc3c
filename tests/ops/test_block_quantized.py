"""Weights that are quantised in blocks: MatMulNBits, GatherBlockQuantized and DequantizeLinear."""

import ml_dtypes
import numpy as np
import pytest

import tercel
from support.oracle import check_node, random, refused, run_oracle
from support.rewriting import make_model, steps_of

MICROSOFT = {"domain": "com.microsoft"}


def packed(numbers, bits):
    """Along the last axis, lowest bits first."""
    per_byte = 8 // bits
    padded = np.pad(numbers, [(0, 0)] * (numbers.ndim - 1) + [(0, -numbers.shape[-1] % per_byte)])
    parts = padded.reshape(*numbers.shape[:-1], -1, per_byte) << (bits * np.arange(per_byte))
    return parts.sum(axis=-1).astype(np.uint8)


class Blocks:
    """A MatMulNBits's constants, and the real weights of [depth, columns] that they stand for."""

    def __init__(self, depth, columns, bits=4, block=32, zeros=None, scale_type=np.float32):
        count = -(-depth // block)
        stored = random([columns, count, block], np.int64, 0, 1 << bits)
        stored[0], stored[-1] = (1 << bits) - 1, 0
        scales = (random([columns, count]) / (1 << bits)).astype(scale_type).astype(np.float32)
        points = np.full(scales.shape, 1 << (bits - 1))
        self.inputs = [packed(stored, bits), scales]
        if zeros == "packed":
            points = random(scales.shape, np.int64, 0, 1 << bits)
            self.inputs.append(packed(points, bits))
        elif zeros == "real":
            points = random(scales.shape, low=0, high=1 << bits)
            self.inputs.append(points)
        self.real = ((stored - points[..., None]) * scales[..., None]).reshape(columns, -1)[:, :depth].T
        self.attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
        self.constants = dict(zip("wsz", self.inputs, strict=False))

    def call(self, x, accuracy_level=0):
        listed = ", ".join(f"{name} = {value}" for name, value in self.attributes.items())
        names = ", ".join(self.constants)
        return f"com.microsoft.MatMulNBits<{listed}, accuracy_level = {accuracy_level}>({x}, {names})"

    def times(self, x, accuracy_level, threads=1):
        model = make_model(f"y = {self.call('x', accuracy_level)}", {"x": x}, self.constants)
        return tercel.Session(model.SerializeToString(), threads).run(None, {"x": x})[0]


def in_bytes(x, group):
    """Each group of inputs rounded to 127 steps either way, as accuracy level 4 allows."""
    groups = np.pad(x, [(0, 0), (0, -x.shape[1] % group)]).reshape(len(x), -1, group)
    largest = np.abs(groups).max(axis=2, keepdims=True).clip(1e-30)
    steps = np.rint(groups * (np.float32(127) / largest))
    return (steps * np.float64(largest) / 127).reshape(len(x), -1)[:, : x.shape[1]]


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(("block", "zeros"), [(16, None), (32, "packed"), (128, None), (256, "packed")])
def test_matmul_nbits_agrees_with_onnx_runtime(bits, block, zeros):
    weights = Blocks(300, 37, bits, block, zeros)
    for shape in ([300], [2, 3, 300]):
        inputs = [random(shape), *weights.inputs]
        check_node("MatMulNBits", inputs, constants=[1, 2, 3], atol=5e-5, **MICROSOFT, **weights.attributes)


def test_matmul_nbits_with_its_rarer_inputs():
    weights, x = Blocks(64, 5, zeros="real"), random([3, 64])
    order = np.int32([0, 1] * 32)
    for inputs, constants in [
        ([x, *weights.inputs, None, random([5])], [1, 2, 3, 5]),
        ([x, *weights.inputs], []),
        ([x, *weights.inputs[:2], None, order], [1, 2, 4]),
        ([x, weights.inputs[0], weights.inputs[1].ravel()], [1, 2]),
    ]:
        check_node("MatMulNBits", inputs, constants=constants, **MICROSOFT, **weights.attributes)
    halves = [np.float16(x), weights.inputs[0], np.float16(weights.inputs[1])]
    check_node("MatMulNBits", halves, constants=[1, 2], atol=5e-3, **MICROSOFT, **weights.attributes)


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_each_kernel(simd_target, bits):
    for rows, block, zeros, scale_type in [
        (1, 32, None, ml_dtypes.bfloat16),
        (1, 16, "real", np.float16),
        (19, 64, "packed", np.float32),
        (3, 16, None, np.float16),
    ]:
        weights, x = Blocks(150, 45, bits, block, zeros, scale_type), random([rows, 150])
        x[0, :32], x[0, 32:64], x[0, 64:96] = 1, -1, 0  # The largest sums, and a group without a scale.
        np.testing.assert_allclose(weights.times(x, 0), x @ weights.real, atol=5e-5)
        np.testing.assert_allclose(weights.times(x, 4), in_bytes(x, min(block, 32)) @ weights.real, atol=5e-5)


@pytest.mark.parametrize("level", [0, 4])
def test_many_rows_on_two_threads(level):
    weights, x = Blocks(256, 200), random([150, 256])
    expected = (in_bytes(x, 32) if level else x) @ weights.real
    np.testing.assert_allclose(weights.times(x, level, threads=2), expected, atol=5e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_input_that_is_not_finite_spoils_only_its_row(simd_target, bad):
    x = random([2, 64])
    x[1, 40] = bad
    assert np.isfinite(Blocks(64, 9).times(x, 4)).tolist() == [[True] * 9, [False] * 9]


@pytest.mark.parametrize("rows", [1, 140])
@pytest.mark.parametrize("level", [0, 4])
def test_the_epilogue(rows, level):
    weights, x = Blocks(32, 40), random([rows, 32], np.int64, -126, 127).astype(np.float32)
    x[:, 0] = 127  # Bytes then hold the inputs exactly.
    nodes = f"p = {weights.call('x', level)} b = Add(p, bias) t = Add(b, r) y = Tanh(t)"
    constants = weights.constants | {"bias": random([40])}
    assert steps_of(nodes, {"x": x / 64, "r": random([rows, 40])}, constants) == "BlockMatMul"


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8, ml_dtypes.int2])
@pytest.mark.parametrize("transposed", [False, True])
def test_blocked_dequantize_linear_takes_the_same_kernels(dtype, transposed):
    constants = {"w": random([300, 250], dtype), "s": random([10, 250]) / 16, "z": random([10, 250], dtype)}
    if transposed:
        constants = {name: each.T.copy() for name, each in constants.items() if name != "z"}
    nodes = f"d = DequantizeLinear<axis = {int(transposed)}, block_size = 32>({', '.join(constants)}) "
    nodes += "y = Gemm<transB = 1>(x, d, b)" if transposed else "y = MatMul(x, d)"
    constants["b"] = random([250])
    assert steps_of(nodes, {"x": random([2, 300])}, constants, oracle="reference", opset=25) == "BlockMatMul"


def test_blocks_along_the_columns_are_widened():
    constants = {"w": random([300, 256], ml_dtypes.int4), "s": random([300, 8]) / 16}
    nodes = "d = DequantizeLinear<axis = 1, block_size = 32>(w, s) y = MatMul(x, d)"
    assert steps_of(nodes, {"x": random([2, 300])}, constants, oracle="reference") == "PackedMatMul"


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zeros", [None, "packed"])
def test_gather_from_packed_bytes(simd_target, bits, zeros):
    table, *rest = Blocks(96, 37, bits, zeros=zeros).inputs
    inputs = [table.reshape(37, -1), np.int64([[0, 36, -1], [5, 37, -38]]), *rest]
    check_node("GatherBlockQuantized", inputs, constants=[0, 2, 3], bits=bits, block_size=32, **MICROSOFT)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize(
    ("shape", "gathered", "blocked"),
    [([5, 40], 0, 1), ([40, 6], 0, 0), ([2, 40, 6], 2, 1), ([6, 40], -1, -1)],
)
def test_gather_along_any_axis(dtype, shape, gathered, blocked):
    blocks = list(shape)
    blocks[blocked] = 3
    inputs = [random(shape, dtype), np.int32([4, 0, -2]), random(blocks), random(blocks, dtype)]
    axes = {"gather_axis": gathered, "quantize_axis": blocked, "block_size": 16}
    for count in (3, 4):
        check_node("GatherBlockQuantized", inputs[:count], constants=[0, 2, 3], **axes, **MICROSOFT)


def test_gather_from_floats_of_eight_bits():
    inputs = [random([5, 32], ml_dtypes.float8_e4m3fn), np.int64([3, 1]), random([1, 1])]
    check_node("GatherBlockQuantized", inputs, constants=[0, 2], block_size=0, **MICROSOFT)


def test_a_table_in_blocks_that_is_also_the_output_is_held_once(tmp_path):
    weights, feeds = Blocks(512, 8000), {"ids": np.int64([7999, 3])}
    nodes = f"""table = Reshape(w, flat)
        e = com.microsoft.GatherBlockQuantized<block_size = 32>(table, ids, s)  y = {weights.call("e")}"""
    model = make_model(nodes, feeds, weights.constants | {"flat": np.int64([8000, 256])})
    held_once = sum(each.nbytes for each in weights.inputs)
    (tmp_path / "tied.onnx").write_bytes(model.SerializeToString())
    session = tercel.Session(tmp_path / "tied.onnx", memory_budget=held_once * 7 // 4)
    np.testing.assert_allclose(session.run(None, feeds)[0], run_oracle(model, feeds)[0], atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_table_of_floats_is_read_from_the_product_that_has_it_too(dtype):
    table, feeds = random([1100, 64], dtype) / 8, {"ids": np.int64([[1099, -1100, 17]])}
    nodes = "e = Gather(table, ids) y = MatMul(e, w)"
    assert "PackedLookup" in steps_of(nodes, feeds, {"table": table, "w": table.T.copy()})
    other = table.T.copy()
    other[-1, -1] += 1
    assert "Gather" in steps_of(nodes, feeds, {"table": table, "w": other})
    model = make_model(nodes, feeds, {"table": table, "w": table.T.copy()})
    with pytest.raises(tercel.Error, match="1100"):
        tercel.Session(model.SerializeToString()).run(None, {"ids": np.int64([[0, 0, 1100]])})


@pytest.mark.parametrize(
    ("attributes", "shapes", "message"),
    [
        ("bits = 3", "uint8[2, 1, 6] w, float[2] s", "3 bits are not supported"),
        ("bits = 4", "uint8[2, 1, 4] w, float[2] s", "the weights"),
        ("bits = 4", "uint8[2, 1, 8] w, float[3] s", "must be 2 scales, but there are 3"),
        ("weight_prepacked = 1", "uint8[2, 1, 8] w, float[2] s", "prepacked for CUDA"),
    ],
)
def test_refusals(attributes, shapes, message):
    call = f"com.microsoft.MatMulNBits<K = 16, N = 2, block_size = 16, {attributes}>(x, w, s)"
    refused(f"g (float[1, 16] x, {shapes}) => (y) {{ y = {call} }}", match=message)
