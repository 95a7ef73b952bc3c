import numpy as np
import pytest

import tercel
from support.compare import assert_same
from support.oracle import check_node, random, refused, run_oracle
from support.rewriting import make_model, steps_of


def attention(inputs, outputs=1, opset=24, oracle="reference", **attributes):
    return check_node("Attention", inputs, outputs, opset=opset, oracle=oracle, **attributes)


@pytest.mark.parametrize(("queries", "keys", "size"), [(1, 1, 1), (5, 17, 9), (131, 70, 33)])
def test_kernels(queries, keys, size, simd_target):
    q, k, v = random([2, queries, 4 * size]), random([2, keys, 2 * size]), random([2, keys, 2 * (size + 2)])
    past = [random([2, 2, 3, size]), random([2, 2, 3, size + 2])]
    heads = {"q_num_heads": 4, "kv_num_heads": 2}
    attention([q, k, v], **heads)
    mask = random([4, queries, keys + 3])
    attention([q, k, v, mask, *past], 4, is_causal=1, softcap=2.0, qk_matmul_output_mode=2, **heads)


@pytest.mark.parametrize(("queries", "group"), [(1, 1), (1, 7), (1, 50), (3, 2), (60, 2)])
@pytest.mark.parametrize("size", [5, 116])
@pytest.mark.usefixtures("simd_target")
def test_grouped_heads_over_several_blocks_of_keys(queries, group, size):
    """Few queries read the keys in place, and many pack them. Windows start and end within blocks."""
    q, k, v = random([2, 2 * group, queries, size]), random([2, 2, 601, size]), random([2, 2, 601, size])
    mask, lengths = random([2 * group, queries, 601]), np.int64([601, 290])
    attention([q, k, v, mask, None, None, lengths], opset=25, is_causal=1, left_window_size=301, softcap=3.0)


@pytest.mark.parametrize("queries", [1, 50])
@pytest.mark.parametrize("stage", [0, 1, 2, 3])
def test_scores_of_skipped_keys_are_reported(queries, stage):
    q, k, past = random([1, 4, queries, 4]), random([1, 2, queries, 4]), random([1, 2, 530, 4])
    mask = random([4, queries, 530 + queries], bool)
    mask[1, 0] = False
    # The reference evaluator caps the product too.
    options = {"left_window_size": 40, "softcap": 2.0 if stage else 0.0, "qk_matmul_output_mode": stage}
    attention([q, k, k, mask, past, past], 4, opset=25, is_causal=1, **options)


@pytest.mark.parametrize("queries", [1, 20])
def test_the_unfilled_part_of_a_cache_is_not_read(queries):
    q, k, v = random([1, 2, queries, 4]), random([1, 1, 300, 4]), random([1, 1, 300, 4])
    (expected,) = attention([q, k[:, :, :261], v[:, :, :261]])
    k[:, :, 261:] = v[:, :, 261:] = np.nan
    feeds = {"q": q, "k": k, "v": v, "n": np.int64([261])}
    model = make_model('y = Attention(q, k, v, "", "", "", n)', feeds, {}, opset=24)
    assert_same(tercel.Session(model.SerializeToString()).run(None, feeds), [expected])


@pytest.mark.parametrize(("queries", "key_heads"), [(1, 1), (1, 3), (100, 3)])
def test_two_threads(queries, key_heads):
    k = random([1, key_heads, 400, 32])
    feeds = {"q": random([1, 9, queries, 32]), "k": k, "v": k + 1}
    model = make_model("y = Attention(q, k, v)", feeds, {}, opset=23)
    assert_same(
        tercel.Session(model.SerializeToString(), threads=2).run(None, feeds), run_oracle(model, feeds)
    )


@pytest.mark.parametrize(
    ("dtype", "step"), [(np.float16, "Cast FusedAttention Cast"), (np.float64, "Attention")]
)
def test_only_doubles_stay_on_the_plain_path(dtype, step):
    feeds = {"x": random([1, 2, 3, 4], dtype)}
    assert steps_of("y = Attention(x, x, x)", feeds, oracle="reference", opset=23) == step


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("mask", [np.array([[True, False, True]]), np.array([True])])
def test_short_masks_and_key_counts(dtype, mask):
    q, k, v = (random([2, 2, length, 4], dtype) for length in (3, 5, 5))
    attention([q, k, v, mask])
    attention([q, k, v, random([2, 1, 3, 4], dtype), None, None, np.int64([2, 4])])


def test_a_boolean_mask_with_causal():
    q, k, v = (random([1, 2, 3, 4]) for _ in range(3))
    attention([q, k, v, np.array([[True, False, True]] * 3)], opset=23, oracle="onnxruntime", is_causal=1)


def test_no_queries_still_extend_the_cache():
    q, k = random([1, 2, 0, 4]), random([1, 2, 3, 4])
    attention([q, k, k, None, k, k], 3)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("Attention(q, k, k)", "4 query heads must be a positive multiple of the 3"),
        ("Attention(q, q, k)", "value must have shape"),
        ("Attention(q, q, q, k)", "mask covers 6 keys"),
        ('Attention(q, q, q, "", q)', "together"),
        ("Attention(p, p, p)", "number of heads"),
        ("Attention<q_num_heads = 4, kv_num_heads = 4>(p, p, p)", "width 6"),
        ("RotaryEmbedding<rotary_embedding_dim = 8>(q, p, p)", "at most its size, 6"),
        ("RotaryEmbedding(q, p, p)", "cosine cache must have shape"),
        ("LinearAttention<q_num_heads = 2, kv_num_heads = 2>(p, p, p)", "decay"),
        ("CausalConvWithState(p, p)", "weights must have shape"),
    ],
)
def test_refusals(node, message):
    inputs = "float[1, 4, 2, 6] q, float[1, 3, 2, 6] k, float[1, 2, 6] p"
    refused(f"g ({inputs}) => (y) {{ y = {node} }}", match=message, opset=27)


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_positions_are_shared_by_the_batch(interleaved):
    inputs = [random([2, 3, 12]), random([9, 2]), random([9, 2]), np.int64([[8, 0, 3]])]
    attributes = {"num_heads": 2, "rotary_embedding_dim": 4, "interleaved": interleaved}
    check_node("RotaryEmbedding", inputs, opset=23, oracle="reference", **attributes)


@pytest.mark.parametrize("position", [-1, 3])
def test_rotary_positions_are_checked(position):
    model = "g (float[1, 1, 1, 4] x, float[3, 2] c, int64[1, 1] p) => (y) { y = RotaryEmbedding(x, c, c, p) }"
    feeds = {"x": random([1, 1, 1, 4]), "c": random([3, 2]), "p": np.int64([[position]])}
    refused(model, feeds, match="outside the caches", opset=23)


@pytest.mark.parametrize(("decays", "rates"), [(2, 1), (6, 2)])
def test_linear_attention(decays, rates):
    q, k, v, past = random([2, 5, 12]), random([2, 5, 6]), random([2, 5, 8]), random([2, 2, 3, 4])
    inputs = [q, k, v, past, random([2, 5, decays], high=0), random([2, 5, rates], low=0)]
    check_node("LinearAttention", inputs, 2, opset=27, oracle="reference", q_num_heads=4, kv_num_heads=2)


@pytest.mark.parametrize("taps", [1, 4])
def test_causal_convolution(taps):
    inputs = [random([2, 3, 2]), random([3, 1, taps]), random([3]), random([2, 3, taps - 1])]
    check_node("CausalConvWithState", inputs, 2, opset=27, oracle="reference", activation="silu")


@pytest.mark.parametrize("oracle", ["reference", "onnxruntime"])
def test_a_decoded_token_sees_the_whole_cache(oracle):
    q, k, v = (
        np.zeros([1, 1, 1, 1], np.float32),
        np.zeros([1, 1, 4, 1], np.float32),
        np.float32([10, 20, 30, 99]),
    )
    (y,) = attention([q, k, v.reshape(k.shape), None, None, None, np.int64([3])], is_causal=1, oracle=oracle)
    assert y == pytest.approx(20)


@pytest.mark.parametrize("oracle", ["reference", "onnxruntime"])
@pytest.mark.parametrize(
    "mask", [np.array([[False, False], [True, True]]), np.float32([[-np.inf] * 2, [0, 0]])]
)
def test_a_fully_masked_row_is_zeros(mask, oracle):
    q = np.zeros([1, 1, 2, 1], np.float32)
    (y,) = attention([q, q, np.float32([10, 20]).reshape(q.shape), mask], opset=23, oracle=oracle)
    assert y.ravel().tolist() == [0, 15]


@pytest.mark.parametrize("causal", [0, 1])
@pytest.mark.parametrize(("left", "right"), [(-1, -1), (0, 0), (2, -1), (-1, 1), (1, 3), (2**62, 2**62)])
def test_windows_with_each_kind_of_cache(left, right, causal):
    q, k, v = (random([3, 2, length, 4]) for length in (4, 7, 7))
    window = {"opset": 25, "left_window_size": left, "right_window_size": right, "is_causal": causal}
    attention([q, k, v], **window)
    attention([q, k, v, random([4, 14], bool), k, v], 4, qk_matmul_output_mode=3, **window)
    attention([q, k, v, random([3, 1, 4, 7], bool), None, None, np.int64([0, 2, 6])], **window)


@pytest.mark.parametrize("length", [-1, 3])
def test_the_cache_length_is_checked(length):
    model = 'g (float[1, 1, 2, 1] q, int64[1] n) => (y) { y = Attention(q, q, q, "", "", "", n) }'
    refused(
        model, {"q": random([1, 1, 2, 1]), "n": np.int64([length])}, match="from 0 to the 2 keys", opset=24
    )
