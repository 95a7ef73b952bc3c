import numpy as np
import pytest

from support.oracle import check_node, random, refused

MASKS = {
    "none": None,
    "counts": np.int32([2, 3]),
    "empty": np.int32([0, 3]),
    "ends and starts": np.int32([3, 2, 1, 0]),
    "counts and offsets": np.int32([2, 1, 0, 3, 6, 0, 2, 3]),
    "one for each item": np.int32([[0], [1]]),
    "one for all": np.int32([[0]]),
    "keys": np.int32([[0, 1, 1], [1, 0, 1]]),
    "queries and keys": np.int32([[[1, 0, 1], [0, 1, 0], [1, 1, 0]], [[1, 1, 1], [1, 0, 0], [0, 0, 1]]]),
}


def microsoft(op, inputs, outputs=1, **options):
    return check_node(op, inputs, outputs, domain="com.microsoft", **options)


def test_gelu():
    x, bias = random([2, 3, 5], low=-4, high=4), random([5])
    for op in ("Gelu", "FastGelu", "QuickGelu"):
        microsoft(op, [x])
    for op in ("BiasGelu", "FastGelu"):
        microsoft(op, [x, bias], constants=[1])
    microsoft("QuickGelu", [x], alpha=0.5)


@pytest.mark.parametrize(
    ("a", "b", "attributes"),
    [
        ([2, 3, 4], [4, 5], {"alpha": 0.25}),
        ([2, 4, 3], [5, 4], {"transA": 1, "transB": 1}),
        ([4], [4, 5], {"transA": 1}),
        ([3, 2, 6, 4], [5, 2, 6, 4], {"transBatchA": 1, "transBatchB": 1, "transB": 1}),
        ([4, 2, 3], [4, 2, 5], {"transBatchA": 1, "transBatchB": 1, "transA": 1}),
    ],
)
def test_fused_matmul(a, b, attributes):
    microsoft("FusedMatMul", [random(a), random(b)], **attributes)


@pytest.mark.parametrize("attributes", [{}, {"epsilon": 0.1}])
def test_normalizations(attributes):
    # Values this small make the default epsilon matter.
    x, skip, bias = (random(shape) * np.float32(1e-3) for shape in ([2, 3, 8], [1, 3, 8], [8]))
    gamma, beta, with_sum = random([8]), random([8]), [True, False, False, True]
    microsoft("SkipLayerNormalization", [x, skip, gamma], **attributes)
    microsoft("SkipLayerNormalization", [x, skip, gamma, beta, bias], with_sum, **attributes)
    microsoft("SkipSimplifiedLayerNormalization", [x, skip, gamma, bias], with_sum, **attributes)
    check_node("SimplifiedLayerNormalization", [x, gamma], **attributes)
    check_node("SimplifiedLayerNormalization", [x, random([3, 8])], axis=1, **attributes)


@pytest.mark.parametrize("segments", [False, True])
@pytest.mark.parametrize("mask", [None, np.int32([[1, 1, 0], [1, 0, 1]])])
@pytest.mark.parametrize("positions", [None, np.int32([[4, 0, 2]])])
def test_embedding(segments, mask, positions):
    kinds, table = (random([2, 3], np.int32, 0, 2), random([2, 8])) if segments else (None, None)
    inputs = [random([2, 3], np.int32, 0, 9), kinds, random([9, 8]), random([5, 8]), table]
    microsoft("EmbedLayerNormalization", [*inputs, random([8]), random([8]), mask, positions], 3)


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_attention_masks(mask, unidirectional):
    inputs = [random([2, 3, 5]), random([5, 24]), random([24]), MASKS[mask], None, random([1, 2, 3, 3])]
    # A small filter shows that it is added to the scores, and keeps rows that are all padding precise.
    microsoft("Attention", inputs, num_heads=2, unidirectional=unidirectional, mask_filter_value=-3.0)


def test_attention_widths_and_past():
    x = random([2, 3, 5])
    inputs = [x, random([5, 20]), random([20]), MASKS["counts"]]
    microsoft("Attention", inputs, constants=[1, 2], num_heads=2, qkv_hidden_sizes=[4, 4, 12], scale=0.7)
    inputs = [x, random([5, 24]), random([24]), np.int32([4, 5]), random([2, 2, 2, 2, 4])]
    microsoft("Attention", inputs, 2, num_heads=2, unidirectional=1)


@pytest.mark.parametrize("mask", ["none", "counts", "keys", "queries and keys"])
@pytest.mark.parametrize("biased", [False, True])
def test_multi_head_attention(mask, biased):
    q, bias = random([2, 3, 8]), random([24]) if biased else None
    for shape in ([2, 3, 8], [2, 2, 3, 4]):
        microsoft("MultiHeadAttention", [q, random(shape), random(shape), bias, MASKS[mask]], num_heads=2)


@pytest.mark.parametrize("length", [1, 3])
def test_multi_head_attention_with_past(length):
    inputs = [random([2, length, 8]) for _ in range(3)] + [
        random([24]),
        None,
        random([2, 1, length, length + 2]),
    ]
    past = [random([2, 2, 2, 4]), random([2, 2, 2, 4])]
    microsoft("MultiHeadAttention", inputs + past, 3, num_heads=2, unidirectional=1)


@pytest.mark.parametrize(
    ("outputs", "node", "message"),
    [
        ("y", "Attention<num_heads = 2, do_rotary = 1>(x, w)", "do_rotary"),
        ("y", "Attention<num_heads = 2, past_present_share_buffer = 1>(x, w)", "past_present_share_buffer"),
        ("y", 'Attention<num_heads = 2>(x, w, "", m)', r"mask of shape \[6\]"),
        ("y", "MultiHeadAttention<num_heads = 2>(x)", "packed QKV"),
        ("y", "MultiHeadAttention<num_heads = 2, unidirectional = 1>(x, k, k)", "unidirectional"),
        ("y, a, b, qk", "MultiHeadAttention<num_heads = 2>(x, x, x)", "'qk'"),
        ("y, mean", "SkipLayerNormalization(x, x, x)", "'mean'"),
    ],
)
def test_refusals(outputs, node, message):
    inputs = "float[1, 3, 4] x, float[1, 2, 4] k, float[4, 12] w, int32[6] m"
    refused(f"g ({inputs}) => (y) {{ {outputs} = com.microsoft.{node} }}", match=message)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_pairwise_distances(metric, dtype):
    microsoft("CDist", [random([5, 7], dtype), random([4, 7], dtype)], metric=metric)


TEXTS = np.array([["red, fox;;ab a", ""], [" größe:über 12\nx ", "abcd abd"]], object)


@pytest.mark.parametrize(("mark", "shortest"), [(0, 1), (1, 2)])
@pytest.mark.parametrize(
    "how",
    [
        {"tokenexp": "[a-zA-Z0-9_]+"},
        {"tokenexp": r"\b\w\w+\b"},
        {"tokenexp": "a|abcd|bc|[^ -~]*"},
        {"tokenexp": "nothing"},
        {"separators": [" ", ";+", ",|:"]},
        {"separators": ["b*"]},
    ],
)
def test_tokenizer(how, mark, shortest):
    microsoft("Tokenizer", [TEXTS], mark=mark, mincharnum=shortest, pad_value="#", **how)


@pytest.mark.parametrize("how", [{"tokenexp": "."}, {"separators": [""]}])
def test_each_character_as_a_token(how):
    microsoft("Tokenizer", [TEXTS[1]], mark=1, mincharnum=1, pad_value="", **how)
