"""Weights that are quantised in blocks: MatMulNBits, GatherBlockQuantized and DequantizeLinear."""

import ml_dtypes
import numpy as np
import pytest

import tercel
from support.blocks import Blocks
from support.oracle import check_node, random, refused
from support.rewriting import make_model, steps_of

MICROSOFT = {"domain": "com.microsoft"}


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
