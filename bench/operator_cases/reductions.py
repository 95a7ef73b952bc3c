"""Operators that work along an axis."""

from collections.abc import Iterator

from operator_cases.case import Case, case, floats, indices, typed, weights

ROWS = (128, 1000)
IMAGE = (1, 32, 56, 56)
SCORES = (1, 21, 256, 256)


def reductions() -> Iterator[Case]:
    for name in ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"):
        for axes in ([1], [0]):
            yield case(f"Reduce{name}(x, axes)", x=floats(*ROWS, low=0.95, high=1.05), axes=axes)
    for shape, axes in [(IMAGE, [2, 3]), (IMAGE, [1]), ((8, 32, 28, 28), [0, 2, 3]), ((50000, 4), [1])]:
        for name in ("Mean", "Max"):
            yield case(f"Reduce{name}(x, axes)", x=floats(*shape, low=0), axes=axes)
    yield case("ReduceSum(x, axes)", x=floats(50000, 3, low=0), axes=[0])
    yield case("ReduceSum(x)", x=floats(1000, 1000, low=0))
    for dtype in ("float64", "int32", "int64"):
        for name, axes in [("Sum", [1]), ("Sum", [0]), ("Max", [1])]:
            yield case(f"Reduce{name}(x, axes)", x=typed(dtype, *ROWS), axes=axes)
    yield case("ReduceMax(x, axes)", x=typed("uint8", *ROWS), axes=[1])
    yield case("CumSum(x, axis)", x=floats(1, 20000, 9), axis=1)
    for dtype in ("float32", "int64"):
        for axis in (0, 1):
            yield case("CumSum(x, axis)", x=typed(dtype, *ROWS), axis=axis)
    yield case("CumSum<exclusive = 1, reverse = 1>(x, axis)", x=floats(*ROWS), axis=1)
    yield case("CumProd(x, axis)", opset=26, x=floats(*ROWS, low=0.95, high=1.05), axis=1)
    for name in ("SoftmaxCrossEntropyLoss", "NegativeLogLikelihoodLoss"):
        yield case(f"{name}(x, labels)", x=floats(*ROWS, low=0), labels=indices(1000, 128))


def order() -> Iterator[Case]:
    for shape, axis in [(ROWS, 1), (ROWS, 0), (SCORES, 1), ((1, 50000), 1), ((25000, 5), 1)]:
        yield case(f"ArgMax<axis = {axis}>(x)", x=floats(*shape))
    yield case("ArgMin<axis = 1, select_last_index = 1>(x)", x=floats(*ROWS))
    for dtype in ("int32", "uint8", "float64"):
        yield case("ArgMax<axis = 1>(x)", x=typed(dtype, *ROWS))
    yield case("Hardmax(x)", x=floats(*ROWS))
    for shape, axis, k in [
        (ROWS, 1, 1),
        (ROWS, 1, 5),
        (ROWS, 0, 5),
        (ROWS, 1, 1000),
        ((1, 50000), 1, 50),
        ((1, 25200), 1, 1000),
        ((10_000_000,), 0, 10),
    ]:
        yield case(f"TopK<axis = {axis}>(x, k)", "y, i", x=floats(*shape), k=[k])
    yield case("TopK<largest = 0>(x, k)", "y, i", x=typed("int64", *ROWS, high=10**9), k=[5])
    yield case("Unique(x)", "y, first, inverse, counts", x=indices(1000, 50000))
    yield case("NonZero(x)", x=typed("bool", *ROWS))
    yield case("NonZero(x)", x=floats(*ROWS))
    yield case(
        "NonMaxSuppression<center_point_box = 1>(boxes, scores, most, overlap, least)",
        boxes=floats(1, 5000, 4, low=10, high=300),
        scores=floats(1, 10, 5000, low=0, high=1),
        most=[100],
        overlap=[0.5],
        least=[0.9],
    )


def normalisations() -> Iterator[Case]:
    for name in ("Softmax", "LogSoftmax"):
        for shape, axis in [(ROWS, 1), (SCORES, 1), ((25000, 4), 1)]:
            yield case(f"{name}<axis = {axis}>(x)", x=floats(*shape))
    for dtype, tolerance in [("float32", 1e-4), ("float16", 2e-3), ("float64", 1e-4)]:
        affine = {name: weights(768, dtype=dtype) for name in "gb"}
        yield case("LayerNormalization(x, g, b)", tolerance=tolerance, x=typed(dtype, 128, 768), **affine)
        if dtype != "float32":
            yield case("Softmax(x)", tolerance=tolerance, x=typed(dtype, 128, 256))
    tokens = {"x": floats(1, 128, 768), "g": weights(768)}
    yield case("RMSNormalization(x, g)", opset=23, **tokens)
    for name in ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"):
        yield case(f"com.microsoft.{name}(x, skip, g)", skip=floats(1, 128, 768), **tokens)
    affine = {"g": weights(32), "b": weights(32)}
    yield case("BatchNormalization(x, g, b, b, v)", x=floats(*IMAGE), v=floats(32, low=1), **affine)
    for shape in (IMAGE, (1, 32, 8000)):
        yield case("InstanceNormalization(x, g, b)", x=floats(*shape), **affine)
    yield case("GroupNormalization<num_groups = 8>(x, g, b)", x=floats(*IMAGE), **affine)
    yield case("LRN<size = 5>(x)", x=floats(*IMAGE))
    yield case("MeanVarianceNormalization(x)", x=floats(*IMAGE))
    for shape, p in [(ROWS, 2), (ROWS, 1), (IMAGE, 2)]:
        yield case(f"LpNormalization<axis = 1, p = {p}>(x)", x=floats(*shape))
