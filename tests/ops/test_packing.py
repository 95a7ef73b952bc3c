"""Pack, Unpack and DequantizePacked. Every result must be exact."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

from support.oracle import check_node, random, refused

EXACT = {"rtol": 0, "atol": 0, "opset": 29, "oracle": "reference"}
WITH_CODEBOOKS = [name for name in GGUF_FORMATS if name.startswith(("gguf:iq1", "gguf:iq2", "gguf:iq3"))]
GROUPS = [{"bits": bits} for bits in (1, 3, 8)]
GROUPS += [{"radix": radix, "group_size": size} for radix, size in [(3, 5), (3, 39), (5, 3), (256, 7)]]


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_there_and_back(word, group, axis):
    codes = random([3, 83, 7], np.uint8, 0, group.get("radix") or 2 ** group["bits"])
    (packed,) = check_node("Pack", [codes], axis=axis, output_type=word, **group, **EXACT)
    (unpacked,) = check_node("Unpack", [packed, np.int64(codes.shape[axis])], axis=axis, **group, **EXACT)
    np.testing.assert_array_equal(unpacked, codes)


@pytest.mark.parametrize("name", sorted(set(GGUF_FORMATS) - set(WITH_CODEBOOKS)))
def test_gguf_formats(name):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    blocks = random([256, size], np.uint8, 0, 256)
    blocks[:, 0] = range(256)  # Some formats start with a scale of one byte.
    check_node("DequantizePacked", [blocks.ravel()], format=name, shape=[128, 2 * elements], **EXACT)


@pytest.mark.parametrize("name", WITH_CODEBOOKS)
def test_formats_with_codebooks_are_refused_by_name(name):
    model = f'g (uint8[N] x) => (y) {{ y = DequantizePacked<format = "{name}", shape = [256]>(x) }}'
    refused(model, match=f"'{name}' is not supported", opset=29)


@pytest.mark.parametrize(
    ("node", "match"),
    [
        ("Pack(x)", "either 'bits'"),
        ("Pack<bits = 2, radix = 3>(x)", "either 'bits'"),
        ("Pack<bits = 9>(x)", "from 1 to 8"),
        ("Pack<radix = 3, group_size = 40>(x)", "63 bits"),
        ("Pack<bits = 2>(x)", "a code is 4, but must be below 4"),
        ("Unpack<bits = 3>(x, n)", "9 codes take 4 words, but the input has 3"),
        ('DequantizePacked<format = "gguf:q4_0", shape = [32]>(x)', r"packed bytes must have shape \[18\]"),
        ('DequantizePacked<format = "gguf:q4_0", shape = [32, 1]>(x)', "multiple of the 32 elements"),
    ],
)
def test_refusals(node, match):
    feeds = {"x": np.uint8([1, 4, 2]), "n": np.array(9)}
    refused(f"g (uint8[3] x, int64 n) => (y) {{ y = {node} }}", feeds, match=match, opset=29)
