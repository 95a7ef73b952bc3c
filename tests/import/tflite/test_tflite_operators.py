"""The operators without weights. Data also comes from a pool, whose result is stored channels-first."""

import numpy as np
import pytest

from support.oracle import random
from support.tflite_files import Builder, check, ints, options

SHAPE = [2, 4, 6, 8]
Q = (0.02, -7)


def source(model, dtype=np.float32, pooled=True, shape=SHAPE, low=None, high=None):
    if dtype == np.int8:
        x = model.input(random(shape, dtype, -128 if low is None else 0, 128), Q)
    elif dtype == np.int16:
        x = model.input(random(shape, dtype, -32767, 32768), (1 / 8192, 0))
    else:
        x = model.input(random(shape, dtype, -3 if low is None else low, 3 if high is None else high))
    pool = options("Pool2D", strideW=1, strideH=1, filterWidth=1, filterHeight=1)
    return model.op("MAX_POOL_2D", [x], pool) if pooled else x


FLOAT_FUNCTIONS = [
    "CEIL",
    "COS",
    "ELU",
    "EXP",
    "FLOOR",
    "NEG",
    "ROUND",
    "SIGN",
    "SIN",
    "SQUARE",
    "RELU_0_TO_1",
]
QUANTIZED_FUNCTIONS = {
    "ABS": (None, Q),
    "HARD_SWISH": (None, (0.012, -100)),
    "RELU": (None, (0.01, -128)),
    "RELU6": (None, (0.01, -128)),
    "RELU_N1_TO_1": (None, (0.01, 0)),
    "LEAKY_RELU": (options("LeakyRelu", alpha=0.3), Q),
    "GELU": (options("Gelu", approximate=True), Q),
    "LOGISTIC": (None, (1 / 256, -128)),
    "TANH": (None, (1 / 128, 0)),
    "SOFTMAX": (options("Softmax", beta=1.5), (1 / 256, -128)),
    "LOG_SOFTMAX": (None, (16 / 256, 127)),
    "L2_NORMALIZATION": (options("L2Norm"), (1 / 128, 0)),
}


def test_float_functions(tmp_path):
    model = Builder()
    x, positive = source(model), source(model, low=0.1)
    outputs = [model.op(name, [x]) for name in (*FLOAT_FUNCTIONS, "ZEROS_LIKE")]
    outputs += [model.op(name, [x], settings) for name, (settings, _) in QUANTIZED_FUNCTIONS.items()]
    outputs += [model.op(name, [positive]) for name in ("LOG", "SQRT", "RSQRT")]
    check(model, [*outputs, model.op("GELU", [x], options("Gelu"))], tmp_path)


@pytest.mark.parametrize("name", QUANTIZED_FUNCTIONS)
def test_int8_function(name, tmp_path):
    model, (settings, q) = Builder(), QUANTIZED_FUNCTIONS[name]
    check(
        model,
        [model.op(name, [source(model, np.int8)], settings, model.tensor(np.int8, q=q))],
        tmp_path,
        steps=1,
    )


@pytest.mark.parametrize("name", ["LOGISTIC", "TANH", "SOFTMAX"])
def test_int16_function(name, tmp_path):
    """LiteRT interpolates in tables."""
    model = Builder()
    y = model.op(
        name, [source(model, np.int16)], QUANTIZED_FUNCTIONS[name][0], model.tensor(np.int16, q=(2**-15, 0))
    )
    check(model, [y], tmp_path, steps=12)


def test_changes_of_type(tmp_path):
    model = Builder()
    x, q = source(model), source(model, np.int8)
    outputs = [
        model.op("QUANTIZE", [x], out=model.tensor(dtype, q=(0.03, 3))) for dtype in (np.int8, np.uint8)
    ]
    outputs += [
        model.op("QUANTIZE", [q], out=model.tensor(np.uint8, q=to)) for to in ((0.02, 121), (0.033, 100))
    ]
    outputs += [model.op("DEQUANTIZE", [q], out=model.tensor())]
    outputs += [model.op("CAST", [x], out=model.tensor(dtype)) for dtype in (np.int32, np.int64, bool)]
    check(model, [*outputs, model.op("CAST", [q], out=model.tensor())], tmp_path, steps=1)


@pytest.mark.parametrize("other", [SHAPE, [8], [4, 1, 8], []])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_arithmetic(other, dtype, tmp_path):
    model = Builder()
    x, computed = source(model, dtype), source(model, dtype, pooled=False, shape=other)
    constant = model.constant(random(other, dtype, -100, 100), Q if dtype == np.int8 else None)
    outputs = []
    for y in (computed, constant):
        for name in ("Add", "Sub", "Mul"):
            out = model.tensor(dtype, q=(0.05, -90) if dtype == np.int8 else None)
            outputs.append(model.op(name.upper(), [y, x], options(name, fusedActivationFunction=3), out))
        outputs += [model.op(name, [x, y]) for name in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU")]
    check(model, outputs, tmp_path, steps=1)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_division_and_comparison(dtype, tmp_path):
    model = Builder()
    x, y = (
        model.input(random([3, 9], dtype, -9, 9)),
        model.input(np.array([-4, -3, -2, -1, 1, 2, 3, 4, 5], dtype)),
    )
    outputs = [model.op(name, [x, y]) for name in ("FLOOR_DIV", "FLOOR_MOD")]
    outputs += [
        model.op("DIV", [x, y], options("Div")),
        model.op("POW", [x, np.array(2, dtype)]),
        model.op("ADD_N", [x, x, x]),
    ]
    tests = [
        model.op(name, [x, y], out=model.tensor(bool))
        for name in ("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL")
    ]
    outputs += [model.op(name, tests[1:3]) for name in ("LOGICAL_AND", "LOGICAL_OR")]
    outputs += [model.op("LOGICAL_NOT", tests[:1]), model.op("SELECT", tests[2:5])]
    outputs += [model.op("SELECT_V2", [tests[2], x, y], out=model.like(x))]
    outputs += [model.op("SELECT", [np.array([True, False, True]), x, outputs[0]], out=model.like(x))]
    outputs += [
        model.op(name, [tests[2], ints([1])], options("Reducer")) for name in ("REDUCE_ANY", "REDUCE_ALL")
    ]
    check(model, [*outputs, *tests, model.op("WHERE", tests[2:3], out=model.tensor(np.int64))], tmp_path)


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.parametrize(
    ("axes", "keeps"), [([1, 2], True), ([2, 1], False), ([-1], False), ([0, 2, 2], False)]
)
def test_reductions(axes, keeps, dtype, tmp_path):
    model = Builder()
    x, settings = source(model, dtype), options("Reducer", keepDims=keeps)
    outputs = [model.op(name, [x, ints(axes)], settings) for name in ("MEAN", "REDUCE_MAX", "REDUCE_MIN")]
    total = model.tensor(dtype, q=(0.2, 3) if dtype == np.int8 else None)
    outputs.append(model.op("SUM", [x, ints(axes)], settings, total))
    if dtype == np.float32:
        outputs.append(model.op("REDUCE_PROD", [x, ints(axes)], settings))
    check(model, outputs, tmp_path, steps=1)


def test_ranking_and_running_sums(tmp_path):
    model = Builder()
    x = source(model)
    outputs = [
        model.op("ARG_MAX", [x, ints([-1])], options("ArgMax", outputType=2), model.tensor(np.int32)),
        model.op("ARG_MIN", [x, ints(1)], options("ArgMin", outputType=4), model.tensor(np.int64)),
        model.op("CUMSUM", [x, ints(2)], options("Cumsum", exclusive=True, reverse=True)),
        *model.op("TOPK_V2", [x, ints(3)], out=[model.like(x), model.tensor(np.int32)]),
    ]
    check(model, outputs, tmp_path)


def parts(model, x, count):
    return [model.like(x) for _ in range(count)]


MOVES = {
    "reshape": lambda m, x: m.op("RESHAPE", [x, ints([-1, 12, 2])]),
    "reshape by option": lambda m, x: m.op("RESHAPE", [x], options("Reshape", newShape=[8, -1])),
    "squeeze": lambda m, x: m.op("SQUEEZE", [m.op("EXPAND_DIMS", [x, ints(-2)])], options("Squeeze")),
    "transpose": lambda m, x: m.op("TRANSPOSE", [x, ints([2, 0, 3, 1])]),
    "concatenation": lambda m, x: m.op("CONCATENATION", [x, x], options("Concatenation", axis=-2)),
    "pack": lambda m, x: m.op("PACK", [x, x], options("Pack", valuesCount=2, axis=-2)),
    "unpack": lambda m, x: m.op("UNPACK", [x], options("Unpack", num=4, axis=1), parts(m, x, 4))[2],
    "split": lambda m, x: m.op("SPLIT", [ints(2), x], options("Split", numSplits=3), parts(m, x, 3))[1],
    "split_v": lambda m, x: m.op(
        "SPLIT_V", [x, ints([1, -1, 2]), ints(3)], options("SplitV", numSplits=3), parts(m, x, 3)
    )[1],
    "pad": lambda m, x: m.op("PAD", [x, ints([[0, 0], [1, 2], [0, 3], [2, 0]])]),
    "reflect": lambda m, x: m.op(
        "MIRROR_PAD", [x, ints([[0, 0], [1, 2], [0, 3], [0, 0]])], options("MirrorPad")
    ),
    "symmetric": lambda m, x: m.op(
        "MIRROR_PAD", [x, ints([[0, 0], [1, 4], [2, 0], [0, 0]])], options("MirrorPad", mode=1)
    ),
    "tile": lambda m, x: m.op("TILE", [x, ints([1, 2, 1, 3])]),
    "reverse": lambda m, x: m.op("REVERSE_V2", [x, ints([2])]),
    "broadcast": lambda m, x: m.op("BROADCAST_TO", [x, ints([3, *SHAPE])], version=2),
    "slice": lambda m, x: m.op(
        "SLICE", [x, ints([0, 1, 2, 3]), ints([1, -1, 3, 2])], out=m.like(x, [1, 3, 3, 2])
    ),
    "gather": lambda m, x: m.op("GATHER", [x, ints([[5, 0], [2, 2]])], options("Gather", axis=2)),
    "batched gather": lambda m, x: m.op(
        "GATHER", [x, ints([[5, 0, 1], [2, 2, 4]])], options("Gather", axis=2, batchDims=1)
    ),
    "gather_nd": lambda m, x: m.op("GATHER_ND", [x, ints([[1, 3], [0, 2]])]),
    "depth to space": lambda m, x: m.op("DEPTH_TO_SPACE", [x], options("DepthToSpace", blockSize=2)),
    "space to depth": lambda m, x: m.op("SPACE_TO_DEPTH", [x], options("SpaceToDepth", blockSize=2)),
    "space to batch": lambda m, x: m.op("SPACE_TO_BATCH_ND", [x, ints([2, 3]), ints([[1, 1], [0, 3]])]),
    "batch to space": lambda m, x: m.op("BATCH_TO_SPACE_ND", [x, ints([1, 2]), ints([[1, 0], [2, 1]])]),
}


@pytest.mark.parametrize("name", MOVES)
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_moving_data(name, dtype, tmp_path):
    model = Builder()
    check(model, [MOVES[name](model, source(model, dtype, pooled)) for pooled in (False, True)], tmp_path)


@pytest.mark.parametrize(
    ("begin", "end", "strides", "masks"),
    [
        ([0, 1, -4, 7], [2, 3, 9, 0], [1, 1, 2, -3], {}),
        ([0, -1, 1, 2], [0, 0, 4, 0], [1, 1, 1, -1], {"beginMask": 9, "endMask": 9, "shrinkAxisMask": 2}),
        (
            [1, 0, 0, 2],
            [2, 0, 0, 3],
            [1, 1, 1, 1],
            {"ellipsisMask": 2, "newAxisMask": 4, "shrinkAxisMask": 9},
        ),
        ([1, 1, 0, 2], [1, 2, 3, 4], [1, 1, 1, 1], {"offset": True}),
    ],
)
@pytest.mark.parametrize("is_computed", [False, True])
def test_strided_slice(begin, end, strides, masks, is_computed, tmp_path):
    model = Builder()
    # LiteRT crashes on computed bounds with an offset.
    is_computed = is_computed and "offset" not in masks
    bounds = [model.input(ints(each)) if is_computed else ints(each) for each in (begin, end)]
    y = model.op("STRIDED_SLICE", [source(model), *bounds, ints(strides)], options("StridedSlice", **masks))
    check(model, [y], tmp_path)


def test_sizes_that_follow_an_open_batch(tmp_path):
    model = Builder()
    x = model.input(random([3, 4, 5]), open_axes=[0])
    shape = model.op("SHAPE", [x], options("Shape", outType=2), model.tensor(np.int32))
    batch = model.op(
        "STRIDED_SLICE", [shape, ints([0]), ints([1]), ints([1])], options("StridedSlice", shrinkAxisMask=1)
    )
    target = model.op("PACK", [batch, ints(20)], options("Pack", valuesCount=2))
    outputs = [
        model.op("RESHAPE", [x, target]),
        model.op("FILL", [target, np.float32(1.5)], out=model.tensor()),
        model.op("RANGE", [ints(1), batch, ints(1)]),
        model.op("RANK", [x], out=model.tensor(np.int32)),
    ]
    check(model, outputs, tmp_path)


def test_tables_updates_and_computed_bounds(tmp_path):
    model = Builder()
    indices, x = model.input(ints([2, 0, 3])), model.input(random([4, 5]))
    start, pads = model.input(ints([3, 1])), model.input(ints([[1, 0], [2, 3]]))
    one_hot = [model.input(ints([[1, -1], [5, 0]])), ints(3), np.float32(2), np.float32(-1)]
    table = model.constant(random([4, 5], np.int8), (0.1, 0))
    outputs = [
        model.op("EMBEDDING_LOOKUP", [indices, table], out=model.tensor()),
        model.op("ONE_HOT", one_hot, options("OneHot", axis=1), model.tensor()),
        model.op("DYNAMIC_UPDATE_SLICE", [x, random([2, 3]), start]),
        model.op("SLICE", [x, start, ints([1, 3])], out=model.like(x, [1, 3])),
        model.op("PADV2", [x, pads, np.float32([7])]),
    ]
    check(model, outputs, tmp_path)


def test_concatenation_rescales_uint8(tmp_path):
    model = Builder()
    inputs = [model.input(random([2, 3], np.uint8, 0, 256), q) for q in ((0.1, 120), (0.04, 7))]
    check(model, [model.op("CONCATENATION", inputs, options("Concatenation", axis=1))], tmp_path, steps=1)


@pytest.mark.parametrize("name", ["ResizeBilinear", "ResizeNearestNeighbor"])
@pytest.mark.parametrize("mode", [{}, {"alignCorners": True}, {"halfPixelCenters": True}])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_resize(name, mode, dtype, tmp_path):
    model, op = Builder(), "RESIZE_BILINEAR" if "Bilinear" in name else "RESIZE_NEAREST_NEIGHBOR"
    x = source(model, dtype)
    outputs = [
        model.op(op, [x, ints(size)], options(name, **mode)) for size in ([8, 12], [7, 4], [1, 9], [2, 3])
    ]
    check(model, outputs, tmp_path, steps=1 if "Bilinear" in name else 0)


@pytest.mark.parametrize(("shape", "lengths"), [([3, 1, 12], [1, 16]), ([2, 5, 9], [4, 8])])
def test_spectrum(shape, lengths, tmp_path):
    model = Builder()
    spectrum = model.op("RFFT2D", [model.input(random(shape)), ints(lengths)], out=model.tensor(np.complex64))
    rows = model.op("RESHAPE", [spectrum, ints([shape[0], -1])])
    check(
        model,
        [model.op(name, [rows], out=model.tensor()) for name in ("COMPLEX_ABS", "REAL", "IMAG")],
        tmp_path,
    )
