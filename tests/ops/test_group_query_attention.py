"""ONNX Runtime's GroupQueryAttention and RotaryEmbedding."""

import numpy as np
import pytest

from support.oracle import check_node, random, refused

HEADS, KEY_HEADS, SIZE = 6, 2, 16


def check(totals, new, past=None, *, is_packed=False, pairs=0, extras=(), constants=(), **attributes):
    """`totals` are each item's tokens, with the `new` ones. Rows of the past beyond an item's are zeros."""
    batch = len(totals)
    operands = [random([batch, new, heads * SIZE]) for heads in (HEADS, KEY_HEADS, KEY_HEADS)]
    if is_packed:
        operands = [np.concatenate(operands, axis=2), None, None]
    pasts = [None, None]
    if past is not None:
        filled = np.arange(past)[:, None] < np.reshape(totals, [-1, 1, 1, 1]) - new
        pasts = [random([batch, KEY_HEADS, past, SIZE]) * filled for _ in pasts]
    caches = [random([400, pairs]) if pairs else None for _ in range(2)]
    inputs = [*operands, *pasts, np.int32(totals) - 1, np.int32(max(totals)), *caches, *extras]
    attributes |= {"num_heads": HEADS, "kv_num_heads": KEY_HEADS, "do_rotary": int(pairs > 0)}
    check_node("GroupQueryAttention", inputs, 3, constants=constants, domain="com.microsoft", **attributes)


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize(
    ("totals", "new", "past"),
    [([5, 5], 5, None), ([70], 70, 0), ([9, 4], 1, 8), ([300], 1, 299), ([12], 5, 7), ([6, 3], 1, 20)],
    ids=["prompt", "empty past", "ragged token", "long", "second prompt", "shared buffer"],
)
def test_each_kind_of_step(is_packed, totals, new, past):
    check(totals, new, past, is_packed=is_packed)
    check(totals, new, past, is_packed=is_packed, pairs=8, constants=[6, 7, 8])


@pytest.mark.parametrize(("new", "past"), [(9, 0), (1, 8), (4, 5)])
@pytest.mark.parametrize(
    "attributes",
    [{"local_window_size": 3}, {"softcap": 0.5, "scale": 2.0}, {"rotary_interleaved": 1}, {"causal": 0}],
    ids=str,
)
def test_attributes(simd_target, new, past, attributes):
    check([9], new, past, pairs=8, **attributes)


@pytest.mark.parametrize(("new", "past"), [(9, 0), (1, 8)])
def test_positions_and_a_bias(new, past):
    positions = np.arange(new)[None] + np.int64([[20], [20 + past]])
    check([9, 9], new, past, pairs=8, extras=[positions, random([2, 1, new, 9])])


def test_half_precision():
    q, k = random([1, 3, 32], np.float16), random([1, 3, 16], np.float16)
    inputs = [q, k, k, None, None, np.int32([2]), np.int32(3)]
    check_node("GroupQueryAttention", inputs, 3, domain="com.microsoft", num_heads=2, kv_num_heads=1)


ATTENTION = """g (float[1, 1, 32] q, float[1, 1, 2, 8] p, int32[1] last, int32 total, float[3, 4] c, float[2] h)
  => (y, k, v) {{ y, k, v = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1{}>(q, "", "", p, p, last, total{}) }}"""  # noqa: E501


@pytest.mark.parametrize(
    ("last", "total", "message"),
    [
        (3, 4, "the past has 2 tokens, but the lengths say that 3 came before"),
        (3, 3, "'seqlens_k' holds 3"),
        (-2, 3, "'seqlens_k' holds -2"),
        (0, 0, "there are 1 new tokens"),
    ],
)
def test_lengths_that_do_not_fit(last, total, message):
    shapes = {"q": [1, 1, 32], "p": [1, 1, 2, 8], "c": [3, 4], "h": [2]}
    feeds = {name: random(shape) for name, shape in shapes.items()}
    refused(
        ATTENTION.format("", ""),
        feeds | {"last": np.int32([last]), "total": np.array(total, np.int32)},
        match=message,
    )


@pytest.mark.parametrize(
    ("attributes", "inputs", "message"),
    [
        ("", ', "", "", "", "", h', "'head_sink' is not supported"),
        (', k_quant_type = "PER_TENSOR"', "", "a quantised cache"),
        (", do_rotary = 1", "", "needs 'cos_cache'"),
        (", sliding_window_cache = 1", "", "needs a 'local_window_size'"),
    ],
)
def test_refusals(attributes, inputs, message):
    refused(ATTENTION.format(attributes, inputs), match=message)


@pytest.mark.parametrize(
    "positions", [np.int64([4]), np.int64([[0, 9, 2], [5, 5, 1]])], ids=["first", "each"]
)
@pytest.mark.parametrize(
    ("shape", "pairs", "attributes"),
    [
        ([2, 3, 32], 4, {}),
        ([2, 4, 3, 8], 4, {"interleaved": 1}),
        ([2, 3, 32], 3, {"num_heads": 2, "rotary_embedding_dim": 6}),
    ],
)
def test_rotary_embedding(positions, shape, pairs, attributes):
    inputs = [random(shape), positions, random([10, pairs]), random([10, pairs])]
    check_node("RotaryEmbedding", inputs, domain="com.microsoft", **attributes)
