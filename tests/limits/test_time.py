"""Small files that ask for minutes of work or more. Loading does not do it, and a time limit ends it."""

import pytest

from support.confined import filled, graph, ints, listed, pools, refusal_of, result_of
from support.oracle import with_header

LIMIT = ("--time-limit", 0.05)
DOUBLE = "double[1] {1}"
SIGNAL = filled("x", 1, 1, 1 << 18)
IMAGE = filled("x", 1, 1, 512, 512)


def recurrent(value):
    weights = filled("w", 1, 2048, 1, value=value) + filled("r", 1, 2048, 2048, value=value)
    return filled("x", 1 << 17, 1, 1, value=value) + weights + '"", y = RNN<hidden_size = 2048>(x, w, r)'


def deep_trees(count):
    """As many trees as each has levels. They are all one chain of branches."""
    zeros, ones = listed([0] * count), listed([1] * count)
    return f"""{filled("x", 4096, 1)} y = ai.onnx.ml.TreeEnsemble<
        n_targets = 1, tree_roots = [{zeros}], leaf_targetids = [0], leaf_weights = float[1] {{1}},
        nodes_modes = uint8[{count}] {{{zeros}}}, nodes_splits = float[{count}] {{{ones}}},
        nodes_featureids = [{zeros}], nodes_falsenodeids = [{zeros}], nodes_falseleafs = [{ones}],
        nodes_truenodeids = [{listed([*range(1, count), 0])}],
        nodes_trueleafs = [{listed([0] * (count - 1) + [1])}]>(x)"""


# Most inputs are small enough to be folded, so that the slow node is offered for folding too.
SLOW = {
    "Loop": ints("v", 1) + 'y = Loop<body = b (int64 i, bool c, x) => (c, x) {}>("", "", v)',
    "Scan of nothing": filled("x", 1 << 40, 0)
    + "y = Scan<num_scan_inputs = 1, body = b (row) => (z) { z = Neg(row) }>(x)",
    "Conv": filled("x", 1, 1, 64, 64, 64)
    + filled("w", 1, 1, 63, 63, 63)
    + 'y = Conv<auto_pad = "SAME_UPPER">(x, w)',
    "Conv of a column": filled("x", 1, 1, 1 << 17, 1, value=DOUBLE)
    + filled("w", 1, 1, 1 << 15, 1, value=DOUBLE)
    + "y = Conv(x, w)",
    "Conv of many signals": filled("x", 64, 1, 1 << 17)
    + filled("w", 1, 1, 1 << 12)
    + "y = Conv<pads = [1, 1]>(x, w)",
    "depthwise Conv of one line": filled("x", 1, 2, 1 << 19)
    + filled("w", 2, 1, 1 << 16)
    + "y = Conv<group = 2>(x, w)",
    "Convs in bands": filled("x", 1, 2, 2048, 1024)
    + filled("w", 2, 1, 1, 3)
    + filled("v", 2, 1, 16, 512)
    + "a = Conv<group = 2>(x, w) y = Conv<group = 2>(a, v)",
    "DeformConv": filled("x", 1, 1, *[2] * 18)
    + filled("w", *[1] * 20)
    + filled("o", 1, 18, *[1] * 17, 1 << 15, value="float[1] {0.5}")
    + f"y = DeformConv<strides = [{listed([2] * 17)}, 1], pads = [{listed([0] * 35)}, 32766]>(x, w, o)",
    "ConvTranspose": filled("x", 1, 1, 48, 48, 48) + "y = ConvTranspose(x, x)",
    "MaxPool": SIGNAL + f"y = MaxPool<kernel_shape = [{1 << 17}]>(x)",
    "MaxPool of long lines": filled("x", 1, 1, 256, 12288) + "y = MaxPool<kernel_shape = [1, 4096]>(x)",
    "MaxPool of padding": filled("x", 1, 1, 1, 1 << 20, value=DOUBLE)
    + f"y = MaxPool<kernel_shape = [1, {1 << 20}], pads = [40000, 0, 0, 0]>(x)",
    "AveragePool": filled("x", 1, 1, 2048, 2048) + "y = AveragePool<kernel_shape = [1024, 1024]>(x)",
    "LpPool": SIGNAL + f"y = LpPool<kernel_shape = [{1 << 17}]>(x)",
    "LRN": filled("x", 1, 1 << 18, 1) + f"y = LRN<size = {1 << 18}>(x)",
    "MatMul": filled("x", 8192, 4096) + filled("w", 4096, 8192) + "y = MatMul(x, w)",
    "MatMul of doubles": filled("x", 3000, 3000, value=DOUBLE) + "y = MatMul(x, x)",
    "Gemm of doubles": filled("x", 2048, 2048, value=DOUBLE) + "y = Gemm(x, x)",
    "CausalConvWithState": SIGNAL + "y = CausalConvWithState(x, x)",
    "Sum": filled("x", 1 << 22) + f"y = Sum({listed(['x'] * 5000)})",
    "TreeEnsemble": deep_trees(2000),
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
    model = with_header(graph(SLOW[case]), {"": 27, "ai.onnx.ml": 5})
    assert "time limit" in refusal_of(model, *LIMIT)


@pytest.mark.parametrize(
    "members",
    ["[:" * 100_000, "".join(map(chr, range(0x10FFFF, 0x10000, -2)))],
    ids=["unclosed names", "descending"],
)
def test_a_long_class_of_characters_loads_quickly(members):
    nodes = f'x = Constant<value_string = "a">() y = RegexFullMatch<pattern = "[{members}a]">(x)'
    assert "true" in result_of(graph(nodes)).lower()


def test_many_folds_that_are_each_quick():
    assert "time limit" in refusal_of(graph(pools(2000, length=20_000, kernel=1001)), *LIMIT)


def test_a_time_limit_ends_a_long_plan():
    """The pools' tables would take 14 GB."""
    assert "time limit" in refusal_of(graph(pools(2000, length=300_000, kernel=3)), *LIMIT)
