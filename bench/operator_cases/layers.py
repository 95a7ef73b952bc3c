"""Operators with weights, and pools."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from operator_cases.case import Case, case, constant, floats, indices, typed, weights

IMAGE = (1, 32, 56, 56)
VOLUME = (1, 16, 8, 24, 24)
SIGNAL = (1, 64, 4000)


def products() -> Iterator[Case]:
    for a, b in [((128, 384), (384, 1536)), ((1, 1024), (1024, 1000)), ((10000, 16), (16, 3))]:
        yield case("MatMul(x, w)", x=floats(*a), w=weights(*b))
    yield case("MatMul(w, x)", w=weights(80, 257), x=floats(257, 300))
    for left, right in [
        ((256, 256), (256, 256)),
        ((12, 128, 64), (12, 64, 128)),
        ((5000, 4, 4), (5000, 4, 4)),
        ((1, 1024), (1024, 1000)),
        ((1000, 1024), (1024,)),
        ((9_600_000,), (9_600_000,)),
    ]:
        yield case("MatMul(a, b)", a=floats(*left, low=0), b=floats(*right, low=0))
    for dtype, tolerance in [("float64", 1e-4), ("float16", 2e-3), ("int32", 0), ("int64", 0)]:
        yield case("MatMul(a, b)", tolerance=tolerance, a=typed(dtype, 256, 256), b=typed(dtype, 256, 256))
    for dtype in ("float32", "float64"):
        layer = {"w": weights(512, 256, dtype=dtype), "b": weights(512, dtype=dtype)}
        for rows in (1, 64):
            yield case("Gemm<transB = 1>(x, w, b)", x=typed(dtype, rows, 256), **layer)
    yield case("Gemm<transA = 1, alpha = 0.5>(a, b)", a=floats(256, 128), b=floats(256, 128))
    yield case("com.microsoft.FusedMatMul<transB = 1>(a, b)", a=floats(12, 128, 64), b=floats(12, 128, 64))
    for equation, left, right in [
        ("bhqd,bhkd->bhqk", (1, 12, 128, 64), (1, 12, 128, 64)),
        ("bchw,bkc->bkhw", (1, 64, 40, 40), (1, 80, 64)),
        ("bd,bd->b", (128, 1000), (128, 1000)),
        ("i,j->ij", (400,), (400,)),
    ]:
        yield case(f'Einsum<equation = "{equation}">(a, b)', a=floats(*left), b=floats(*right))
    yield case('com.microsoft.CDist<metric = "sqeuclidean">(a, b)', a=floats(200, 64), b=floats(500, 64))
    yield case("Det(x)", x=floats(2000, 3, 3))


def convolutions() -> Iterator[Case]:
    for attributes, x, w in [
        ("pads = [1, 1, 1, 1]", IMAGE, (32, 32, 3, 3)),
        ("pads = [1, 1, 1, 1], strides = [2, 2]", IMAGE, (64, 32, 3, 3)),
        ("pads = [2, 2, 2, 2], dilations = [2, 2]", IMAGE, (32, 32, 3, 3)),
        ("pads = [1, 1, 1, 1]", (1, 256, 7, 7), (256, 256, 3, 3)),
        ("pads = [1, 1, 1, 1]", IMAGE, (1, 32, 3, 3)),
        ("pads = [1, 1, 1, 1]", IMAGE, (3, 32, 3, 3)),
        ("pads = [3, 3, 3, 3], strides = [2, 2]", (1, 3, 224, 224), (64, 3, 7, 7)),
        ("strides = [16, 16]", (1, 3, 224, 224), (384, 3, 16, 16)),
        ("group = 1", IMAGE, (128, 32, 1, 1)),
        ("pads = [1, 1, 1, 1], group = 32", IMAGE, (32, 1, 3, 3)),
        ("pads = [3, 3, 3, 3], group = 32", IMAGE, (32, 1, 7, 7)),
        ("pads = [1, 1, 1, 1], group = 32", IMAGE, (64, 1, 3, 3)),
        ("pads = [1, 1, 1, 1], group = 32", (1, 128, 28, 28), (128, 4, 3, 3)),
        ("pads = [3, 3]", SIGNAL, (64, 64, 7)),
        ("pads = [3, 3]", SIGNAL, (1, 64, 7)),
        ("pads = [15, 15], group = 64", SIGNAL, (64, 1, 31)),
        ("strides = [160]", (1, 1, 16000), (402, 1, 400)),
        ("pads = [1, 1, 1, 1, 1, 1]", VOLUME, (16, 16, 3, 3, 3)),
        ("strides = [2, 2, 2]", VOLUME, (32, 16, 2, 2, 2)),
        ("pads = [1, 1, 1, 1, 1, 1], group = 16", VOLUME, (16, 1, 3, 3, 3)),
    ]:
        yield case(f"Conv<{attributes}>(x, w)", x=floats(*x), w=weights(*w))
    yield case("Conv<pads = [1, 1, 1, 1]>(x, w)", x=floats(1, 32, 32, 32), w=floats(32, 32, 3, 3))
    yield case("Conv<group = 256>(x, w)", x=floats(1, 256, 29, 29), w=floats(256, 1, 5, 5))
    for attributes, x, w in [
        ("strides = [2, 2]", (1, 64, 28, 28), (64, 32, 2, 2)),
        ("strides = [2, 2], pads = [1, 1, 1, 1]", (1, 32, 24, 24), (32, 32, 4, 4)),
        ("strides = [2, 2], pads = [1, 1, 1, 1], group = 2", (1, 32, 24, 24), (32, 16, 4, 4)),
        ("strides = [2, 2], pads = [1, 1, 1, 1], group = 32", (1, 32, 24, 24), (32, 1, 4, 4)),
        ("strides = [2, 2]", (1, 24, 160, 160), (24, 1, 2, 2)),
        ("strides = [8], pads = [4, 4]", (1, 128, 200), (128, 64, 16)),
        ("strides = [256]", (1, 513, 64), (513, 1, 1024)),
        ("strides = [2, 2, 2]", VOLUME, (16, 16, 2, 2, 2)),
    ]:
        yield case(f"ConvTranspose<{attributes}>(x, w)", x=floats(*x), w=weights(*w))
    yield case("ConvTranspose<strides = [2, 2]>(x, w)", x=floats(1, 32, 24, 24), w=floats(32, 32, 3, 3))
    deformed = {"x": floats(1, 32, 28, 28), "w": weights(32, 32, 3, 3), "offsets": floats(1, 18, 26, 26)}
    yield case("DeformConv(x, w, offsets)", **deformed)


def pools() -> Iterator[Case]:
    for name in ("MaxPool", "AveragePool"):
        for attributes, x in [
            ("kernel_shape = [2, 2], strides = [2, 2]", IMAGE),
            ("kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]", IMAGE),
            ("kernel_shape = [5, 5], pads = [2, 2, 2, 2]", (1, 128, 20, 20)),
            ("kernel_shape = [3, 3], pads = [1, 1, 1, 1]", (1, 1, 256, 256)),
            ("kernel_shape = [4], strides = [4]", SIGNAL),
            ("kernel_shape = [2, 2, 2], strides = [2, 2, 2]", VOLUME),
        ]:
            yield case(f"{name}<{attributes}>(x)", x=floats(*x))
    halving = "kernel_shape = [2, 2], strides = [2, 2]"
    yield case(f"MaxPool<{halving}>(x)", "y, i", x=floats(*IMAGE))
    yield case(f"MaxPool<{halving}>(x)", x=typed("uint8", *IMAGE))
    yield case(f"p, i = MaxPool<{halving}>(x) y = MaxUnpool<{halving}>(p, i)", x=floats(*IMAGE))
    yield case(f"LpPool<{halving}>(x)", x=floats(*IMAGE))
    for name in ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"):
        for shape in (IMAGE, (1, 1280, 7, 7)):
            yield case(f"{name}(x)", x=floats(*shape))


def recurrent(name: str, attributes: str = "", batch: int = 1, more: str = "", **tensors: object) -> Case:
    rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[name] * 128
    sides = 2 if "bidirectional" in attributes else 1
    given = {"x": floats(100, batch, 64), "w": weights(sides, rows, 64), "r": weights(sides, rows, 128)}
    nodes = f"{name}<{', '.join(filter(None, ['hidden_size = 128', attributes]))}>(x, w, r{more})"
    return replace(case(nodes), tensors=given | tensors)


def sequences() -> Iterator[Case]:
    for name in ("RNN", "GRU", "LSTM"):
        yield recurrent(name)
        yield recurrent(name, 'direction = "bidirectional"', batch=16)
    yield recurrent("GRU", "linear_before_reset = 1")
    yield recurrent("GRU", "clip = 3.0")
    yield recurrent("RNN", 'activations = ["Relu"]')
    yield recurrent("LSTM", "input_forget = 1")
    yield recurrent("LSTM", 'activations = ["HardSigmoid", "Tanh", "Tanh"]')
    yield recurrent("LSTM", more=", , , , , p", p=weights(1, 384))
    yield recurrent("LSTM", batch=8, more=", , lengths", lengths=typed("int32", 8, low=50, high=100))
    yield recurrent("LSTM", w=floats(1, 512, 64, low=-0.1, high=0.1))
    heads = floats(1, 12, 128, 64)
    for attributes in ("", "<is_causal = 1>"):
        yield case(f"Attention{attributes}(q, k, v)", opset=23, q=heads, k=heads, v=heads)
    tokens = floats(1, 128, 768)
    yield case("com.microsoft.MultiHeadAttention<num_heads = 12>(q, k, v)", q=tokens, k=tokens, v=tokens)
    packed = {"x": tokens, "w": weights(768, 2304), "b": weights(2304)}
    yield case("com.microsoft.Attention<num_heads = 12>(x, w, b)", **packed)
    grouped = (
        "com.microsoft.GroupQueryAttention<num_heads = 9, kv_num_heads = 3>(q, k, v, pk, pv, last, total)"
    )
    for new, past in ((128, 0), (1, 511)):
        lengths = {"last": np.array([past + new - 1], np.int32), "total": np.int32(past + new)}
        rows, cache = floats(1, new, 192), floats(1, 3, past, 64)
        yield case(
            grouped, "y, keys, values", q=floats(1, new, 576), k=rows, v=rows, pk=cache, pv=cache, **lengths
        )
    angles = floats(1, 128, 32)
    yield case("RotaryEmbedding(x, cos, sin)", opset=23, x=heads, cos=angles, sin=angles)
    body = "b (float[64] s, float[64] e) => (float[64] t, float[64] o) { t = Add(s, e) o = Tanh(t) }"
    scan = f"Scan<num_scan_inputs = 1, body = {body}>(start, x)"
    yield case(scan, "y, all", title="Scan of Add and Tanh", start=floats(64), x=floats(500, 64))
    body = "b (int64 i, bool c, float[64] s) => (bool d, float[64] t) { d = Identity(c) t = Tanh(s) }"
    yield case(f"Loop<body = {body}>(trips, go, x)", title="Loop of Tanh", trips=500, go=True, x=floats(64))


def quantised() -> Iterator[Case]:
    scalars = {"s": 0.05, "z": np.uint8(128), "t": 50.0, "zero": np.int8(0)}
    yield case("QuantizeLinear(x, s, z)", x=floats(*IMAGE), **scalars)
    yield case("DequantizeLinear(x, s, z)", x=typed("uint8", *IMAGE), **scalars)
    scales = constant(floats(32, low=0.02, high=0.05))
    yield case("QuantizeLinear(x, s)", x=floats(*IMAGE), s=scales)
    yield case("DequantizeLinear(x, s)", x=typed("int8", *IMAGE), s=scales)
    yield case("DynamicQuantizeLinear(x)", "y, s, z", tolerance=5e-3, x=floats(128, 1000))
    layer = {"x": typed("uint8", 32, 384), "w": constant(typed("int8", 384, 1536))}
    yield case("MatMulInteger(x, w)", **layer)
    yield case("MatMulInteger(a, b)", a=typed("uint8", 12, 128, 64), b=typed("uint8", 12, 64, 128))
    yield case("QLinearMatMul(x, s, z, w, s, zero, t, z)", tolerance=1e-2, **layer, **scalars)
    filters = {"x": typed("uint8", *IMAGE), "w": constant(typed("int8", 32, 32, 3, 3))}
    yield case("ConvInteger(x, w)", **filters)
    yield case("QLinearConv(x, s, z, w, s, zero, t, z)", tolerance=1e-2, **filters, **scalars)
    dynamic = (
        "q, s, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, w, z) f = Cast<to = 1>(p) y = Mul(f, s)"
    )
    yield case(dynamic, tolerance=1e-2, x=floats(32, 384), w=layer["w"])
    blocks = {"w": constant(typed("uint8", 1536, 18, 16, high=256)), "s": weights(1536, 18)}
    for level, rows in ((0, 1), (0, 64), (4, 1), (4, 64)):
        attributes = f"K = 576, N = 1536, block_size = 32, accuracy_level = {level}"
        yield case(
            f"com.microsoft.MatMulNBits<{attributes}>(x, w, s)", tolerance=2e-2, x=floats(rows, 576), **blocks
        )
    table = {"w": constant(typed("uint8", 5000, 288, high=256)), "s": weights(5000, 18)}
    yield case("com.microsoft.GatherBlockQuantized<block_size = 32>(w, i, s)", i=indices(5000, 128), **table)
    pair = {"a": typed("uint8", *IMAGE), "b": typed("uint8", *IMAGE)}
    for name in ("QLinearAdd", "QLinearMul"):
        yield case(f"com.microsoft.{name}(a, s, z, b, s, z, s, z)", tolerance=1e-2, **pair, **scalars)
