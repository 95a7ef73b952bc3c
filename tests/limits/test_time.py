"""Small files that ask for minutes of work or more. Loading does not do it, and a time limit ends it."""

import pytest

from support.confined import filled, graph, ints, refusal_of

LIMIT = ("--time-limit", 0.05)
DOUBLE = "double[1] {1}"
SIGNAL = filled("x", 1, 1, 1 << 18)
IMAGE = filled("x", 1, 1, 512, 512)


def recurrent(value):
    weights = filled("w", 1, 2048, 1, value=value) + filled("r", 1, 2048, 2048, value=value)
    return filled("x", 1 << 17, 1, 1, value=value) + weights + '"", y = RNN<hidden_size = 2048>(x, w, r)'


# Most inputs are small enough to be folded, so that the slow node is offered for folding too.
SLOW = {
    "Loop": ints("v", 1) + 'y = Loop<body = b (int64 i, bool c, x) => (c, x) {}>("", "", v)',
    "Scan of nothing": filled("x", 1 << 40, 0)
    + "y = Scan<num_scan_inputs = 1, body = b (row) => (z) { z = Neg(row) }>(x)",
    "Conv": filled("x", 1, 1, 64, 64, 64)
    + filled("w", 1, 1, 63, 63, 63)
    + 'y = Conv<auto_pad = "SAME_UPPER">(x, w)',
    "ConvTranspose": filled("x", 1, 1, 48, 48, 48) + "y = ConvTranspose(x, x)",
    "MaxPool": SIGNAL + f"y = MaxPool<kernel_shape = [{1 << 17}]>(x)",
    "AveragePool": IMAGE + "y = AveragePool<kernel_shape = [256, 256]>(x)",
    "LpPool": SIGNAL + f"y = LpPool<kernel_shape = [{1 << 17}]>(x)",
    "LRN": filled("x", 1, 1 << 18, 1) + f"y = LRN<size = {1 << 18}>(x)",
    "MatMul": filled("x", 8192, 4096) + filled("w", 4096, 8192) + "y = MatMul(x, w)",
    "MatMul of doubles": filled("x", 3000, 3000, value=DOUBLE) + "y = MatMul(x, x)",
    "Einsum": filled("x", 3000, 3000, value=DOUBLE) + 'y = Einsum<equation = "ij,kj->ik">(x, x)',
    "Det": filled("x", 4000, 4000, value=DOUBLE) + "y = Det(x)",
    "RNN": recurrent(DOUBLE),
    "Attention": filled("x", 1, 1, 1 << 17, 2) + "y = Attention(x, x, x)",
    "NonMaxSuppression": filled("b", 1, 1 << 18, 4)
    + filled("s", 1, 1, 1 << 18)
    + ints("n", 1 << 18)
    + "y = NonMaxSuppression(b, s, n)",
    "RoiAlign": IMAGE
    + filled("r", 1, 4)
    + ints("i", 0)
    + "y = RoiAlign<output_height = 256, output_width = 256, sampling_ratio = 1024>(x, r, i)",
    "MaxRoiPool": IMAGE
    + "one = Constant<value = float[1, 5] {0, 0, 0, 511, 511}>()"
    + ints("n", 50_000, 1)
    + "r = Tile(one, n) y = MaxRoiPool<pooled_shape = [1, 1]>(x, r)",
    "TfIdfVectorizer": filled("x", 1 << 17, value="int64[1] {1}")
    + f"""y = TfIdfVectorizer<mode = "TF", min_gram_length = 2, max_gram_length = 2,
          max_skip_count = {1 << 17}, ngram_counts = [0, 0], ngram_indexes = [0], pool_int64s = [1, 1]>(x)""",
    "RegexFullMatch": f'x = Constant<value_string = "{"a" * 500_000}">()'
    + f'y = RegexFullMatch<pattern = "{"(a*){1000}" * 10}">(x)',
}


@pytest.mark.parametrize("case", SLOW)
def test_a_time_limit_ends_one_long_step(case):
    assert "time limit" in refusal_of(graph(SLOW[case]), *LIMIT)


def test_many_folds_that_are_each_quick():
    pools = "".join(
        f"v{i + 1} = MaxPool<kernel_shape = [1001], pads = [500, 500]>(v{i})\n" for i in range(2000)
    )
    assert "time limit" in refusal_of(graph(filled("v0", 1, 1, 20_000) + pools + "y = Neg(v2000)"), *LIMIT)
