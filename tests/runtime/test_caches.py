"""A stream's cache of keys and values, against ONNX Runtime with the cache fed by hand."""

import numpy as np
import onnx.parser
import pytest

import tercel
from support.compare import assert_same
from support.oracle import random, run_oracle, with_header
from tercel import _core

PASTS = ["past_key_values.0.key", "past_key_values.0.value"]
PRESENTS = ["present.0.key", "present.0.value"]
# Four query heads share two key heads, all of size 16. The mask has a 0 for each token that is padding.
GRAPH = """g (float[B, S, 64] q, float[B, S, 32] k, float[B, S, 32] v, int64[B, T] mask,
    float[B, 2, P, 16] "past_key_values.0.key", float[B, 2, P, 16] "past_key_values.0.value")
    => (y, "present.0.key", "present.0.value")
    <int64[1] one = {1}, int64[1] two = {2}, int64[1] four = {4}, int64[2] middle = {1, 2}, float far = {1e4},
     int64[4] in_heads = {0, 0, -1, 16}, int64[1] size = {16}> { NODES }"""
LENGTHS = """counts = ReduceSum<keepdims = 0>(mask, one)  lasts = Sub(counts, one)  last = Cast<to = 6>(lasts)
    width = Shape<start = 1>(mask)  total = Cast<to = 6>(width)"""
GROUP_QUERY = f"""{LENGTHS}  y, KEYS, VALUES = com.microsoft.GroupQueryAttention
    <num_heads = 4, kv_num_heads = 2 MORE>(q, k, v, PAST_KEYS, PAST_VALUES, last, total)"""
BIAS = """flat = Sub(mask, one)  real = Cast<to = 1>(flat)  hidden = Mul(real, far)
    bias = Unsqueeze(hidden, middle)  length = Shape<start = 1, end = 2>(q)
    ends = Concat<axis = 0>(length, one)  biases = Expand(bias, ends)"""
JOINED = f"""{BIAS}
    q4 = Reshape(q, in_heads)  k4 = Reshape(k, in_heads)  v4 = Reshape(v, in_heads)
    qt = Transpose<perm = [0, 2, 1, 3]>(q4)  kt = Transpose<perm = [0, 2, 1, 3]>(k4)
    vt = Transpose<perm = [0, 2, 1, 3]>(v4)
    KEYS = Concat<axis = 2>(PAST_KEYS, kt)  VALUES = Concat<axis = -2>(PAST_VALUES, vt)"""


def repeated(name, source, axis="two"):
    return f"""{name}b = Shape<end = 1>({source})  {name}t = Shape<start = 2, end = 3>({source})
        {name}5 = Concat<axis = 0>({name}b, two, two, {name}t, size)
        {name}4 = Concat<axis = 0>({name}b, four, {name}t, size)
        {name}u = Unsqueeze({source}, {axis})  {name}e = Expand({name}u, {name}5)
        {name} = Reshape({name}e, {name}4)"""


def spelt_out(axis="two"):
    return f"""{JOINED}  {repeated("ks", "KEYS", axis)}  {repeated("vs", "VALUES", axis)}
        zero = Sub(one, one)  three = Add(one, two)  keys = Shape<start = 2, end = 3>(ks)
        cut = Slice(bias, zero, keys, three)  turned = Transpose<perm = [0, 1, 3, 2]>(ks)
        scores = MatMul(qt, turned)  masked = Add(scores, cut)  p = Softmax(masked)  y = MatMul(p, vs)"""


DECODERS = {
    "grouped": GROUP_QUERY.replace("MORE", ""),
    "window": GROUP_QUERY.replace("MORE", ", local_window_size = 4"),
    "standard": f"""{BIAS}  y, KEYS, VALUES = Attention
        <q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(q, k, v, biases, PAST_KEYS, PAST_VALUES)""",
    "standard after Concat": f"{JOINED}  y = Attention(qt, KEYS, VALUES, biases)",
    "spelt out": spelt_out(),
    "heads in another order": spelt_out(axis="one"),
    "read elsewhere": f"""{JOINED}  a = Attention(qt, KEYS, VALUES, biases)
        m = ReduceMax(KEYS)  y = Add(a, m)""",
    "rows cut anew": f"""{JOINED}  wide = Constant<value_ints = [0, 1, -1, 16]>()
        ks = Reshape(KEYS, wide)  vs = Reshape(VALUES, wide)  y = Attention(qt, ks, vs)""",
}


def decoder(nodes):
    names = dict(zip(["PAST_KEYS", "PAST_VALUES", "KEYS", "VALUES"], PASTS + PRESENTS, strict=True))
    for short, name in names.items():
        nodes = nodes.replace(short, f'"{name}"')
    return with_header(GRAPH.replace("NODES", nodes), 23)


class ByHand:
    """It makes up each step's inputs too. The second item of a batch starts with two tokens of padding."""

    def __init__(self, text, batch, capacity=0):
        self.model = onnx.parser.parse_model(text)
        self.cache = [np.zeros([batch, 2, capacity, 16], np.float32)] * 2
        self.batch, self.length = batch, 0

    def inputs(self, new):
        feeds = {
            name: random([self.batch, new, width]) for name, width in zip("qkv", (64, 32, 32), strict=True)
        }
        mask = np.ones([self.batch, self.length + new], np.int64)
        mask[1:, :2] = 0
        return feeds | {"mask": mask}

    def step(self, feeds):
        y, *self.cache = run_oracle(self.model, feeds | dict(zip(PASTS, self.cache, strict=True)))
        self.length = feeds["mask"].shape[1]
        return y

    def truncate(self, length):
        self.cache, self.length = [each[:, :, :length].copy() for each in self.cache], length

    def check(self, stream, *steps):
        for new in steps:
            feeds = self.inputs(new)
            is_first = self.length == 0
            y, expected = stream.run(None, feeds)[0], self.step(feeds)
            # What the padding itself attends to is not defined.
            assert_same(y[: 1 if is_first else None], expected[: 1 if is_first else None], atol=2e-5)


@pytest.mark.parametrize("name", DECODERS)
@pytest.mark.parametrize(("batch", "optimize"), [(1, True), (2, True), (2, False)])
def test_a_stream_agrees_with_feeding_the_cache(name, batch, optimize):
    text = decoder(DECODERS[name])
    stream = tercel.Session(text.encode(), optimize=optimize).stream()
    for _ in range(2):
        oracle = ByHand(text, batch)
        oracle.check(stream, 6, 1, 1)
        # The cache outgrows its memory. ONNX Runtime takes a second prompt only for a single item.
        oracle.check(stream, *([90, 1] if batch == 1 else []))
        stream.truncate(7)
        oracle.truncate(7)
        oracle.check(stream, 1, 1)
        stream.reset()


def test_repeated_heads_are_never_made():
    assert "Expand" not in _core.steps(decoder(DECODERS["spelt out"]).encode())
    assert "Expand" in _core.steps(decoder(DECODERS["heads in another order"]).encode())


@pytest.mark.parametrize("name", ["grouped", "spelt out"])
def test_a_cache_can_be_saved_and_restored(name):
    text = decoder(DECODERS[name])
    session, oracle = tercel.Session(text.encode()), ByHand(text, 1)
    first, second = session.stream(), session.stream()
    oracle.check(first, 4, 1)
    feeds = oracle.inputs(1)
    saved = first.run(PRESENTS, feeds)
    oracle.step(feeds)
    assert_same(saved, oracle.cache)
    feeds = oracle.inputs(1)
    assert_same(second.run(None, feeds | dict(zip(PASTS, saved, strict=True))), [oracle.step(feeds)])
    oracle.check(second, 1, 2)


def test_a_step_that_fails_leaves_the_cache():
    """A shorter mask makes the step overwrite older rows, before a later node refuses its index."""
    nodes = GROUP_QUERY.replace("MORE", "").replace("y, KEYS", "a, KEYS")
    text = decoder(f"""{nodes}  top = ReduceMax<keepdims = 0>(mask)  n = Gather(middle, top)
        f = CastLike(n, a)  y = Mul(a, f)""")
    stream, oracle = tercel.Session(text.encode()).stream(), ByHand(text, 1)
    oracle.check(stream, 5)
    with pytest.raises(tercel.Error, match="index"):
        stream.run(None, oracle.inputs(1) | {"mask": np.int64([[2, 0, 0]])})
    oracle.check(stream, 1)


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("capacity", [4, 7])
def test_a_cache_that_slides_with_its_window(optimize, capacity):
    text = decoder(GROUP_QUERY.replace("MORE", ", local_window_size = 4, sliding_window_cache = 1"))
    session, oracle = tercel.Session(text.encode(), optimize=optimize), ByHand(text, 1, capacity)
    stream, cache = session.stream(), oracle.cache
    for new in (2, 1, 1, 1, 9, 1, 1, 1, 1, 3):
        feeds = oracle.inputs(new)
        y, *cache = session.run(None, feeds | dict(zip(PASTS, cache, strict=True)))
        expected = oracle.step(feeds)
        assert_same([y, *stream.run(None, feeds)], [expected, expected], atol=2e-5)
        assert_same(cache[0][:, :, : min(4, oracle.length)], oracle.cache[0][:, :, : min(4, oracle.length)])
    with pytest.raises(tercel.Error, match="sliding window is full"):
        stream.truncate(2)


def test_only_a_cache_can_be_cut_back():
    text = decoder(DECODERS["grouped"])
    stream = tercel.Session(text.encode()).stream()
    ByHand(text, 1).check(stream, 3)
    for length in (4, -1):
        with pytest.raises(tercel.Error, match=f"cannot keep {length} positions, as state .* has 3"):
            stream.truncate(length)
    total = tercel.Session(
        with_header("g (float[2] x, float[2] sum) => (next) { next = Add(sum, x) }").encode()
    )
    with pytest.raises(tercel.Error, match="state 'sum' does not grow"):
        total.stream({"sum": "next"}).truncate(0)
    with pytest.raises(tercel.Error, match="no cache"):
        total.stream().truncate(0)


def test_a_merged_decoder_keeps_its_cross_attention_cache():
    """As Hugging Face's Optimum writes it: the branch with a past gives that cache empty."""
    text = """g (float[1, 1, S, 2] x, bool again, float[B, 1, P, 2] "past_key_values.0.decoder.key",
            float[B, 1, E, 2] "past_key_values.0.encoder.key")
        => (y, "present.0.decoder.key", "present.0.encoder.key") {
        y, "present.0.decoder.key", "present.0.encoder.key" = If(again) <
            then_branch = later () => (a, keys, none) {
                keys = Concat<axis = 2>("past_key_values.0.decoder.key", x)
                own = Attention(x, keys, keys)
                a = Add(own, "past_key_values.0.encoder.key")
                none = Constant<value = float[0, 1, 1, 2] {}>() },
            else_branch = first () => (b, fresh, encoded) {
                b = Abs(x)  fresh = Identity(x)  encoded = Neg(x) }> }"""
    stream, steps = tercel.Session(with_header(text, 23).encode()).stream(), random([4, 1, 1, 1, 2])
    for _ in range(2):
        for i, x in enumerate(steps):
            (y,) = stream.run(None, {"x": x, "again": np.array(i > 0)})
        keys = steps.reshape(4, 2)
        weights = np.exp(keys @ keys[3] / np.sqrt(2))
        np.testing.assert_allclose(y.ravel(), weights @ keys / weights.sum() - keys[0], atol=1e-5)
    stream.truncate(3)
    assert_same(stream.run(None, {"x": steps[3], "again": np.array(True)}), [y])
