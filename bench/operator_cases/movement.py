"""Operators that move data, or sample it."""

from collections.abc import Iterator

import numpy as np

from operator_cases.case import Case, case, constant, floats, indices, typed

ROWS = (128, 1000)
IMAGE = (1, 32, 56, 56)


def copies() -> Iterator[Case]:
    for dtype, shape, order in [
        ("float32", (512, 512), [1, 0]),
        ("float32", IMAGE, [0, 2, 3, 1]),
        ("float32", (1, 128, 12, 64), [0, 2, 1, 3]),
        ("float32", (224, 224, 3), [2, 0, 1]),
        ("float32", (3, 224, 224), [1, 2, 0]),
        ("uint8", (480, 640, 3), [2, 0, 1]),
        ("int64", (300, 300), [1, 0]),
        ("float16", (512, 512), [1, 0]),
    ]:
        yield case(f"Transpose<perm = {order}>(x)", x=typed(dtype, *shape))
    for shape, axis in [(IMAGE, 1), (ROWS, 1), ((25000, 2), 1), ((25000, 1), 1)]:
        yield case(f"Concat<axis = {axis}>(a, b)", a=floats(*shape), b=floats(*shape))
    for shape in (ROWS, (25000, 4)):
        yield case("Split<axis = 1, num_outputs = 2>(x)", "y, z", x=floats(*shape))
    for start, end, step in [(4, 52, 1), (0, 56, 2), (55, -99, -1)]:
        bounds = {"starts": [start] * 2, "ends": [end] * 2, "axes": [2, 3], "steps": [step] * 2}
        yield case("Slice(x, starts, ends, axes, steps)", x=floats(*IMAGE), **bounds)
    for mode in ("constant", "reflect", "edge", "wrap"):
        yield case(f'Pad<mode = "{mode}">(x, pads)', x=floats(*IMAGE), pads=[0, 0, 2, 2] * 2)
    yield case("CenterCropPad(x, to)", x=typed("uint8", 256, 256, 3), to=[224, 224, 3])
    for shape in ((128, 1), (1, 1000)):
        yield case("Expand(x, to)", x=floats(*shape), to=list(ROWS))
    yield case("Tile(x, times)", x=floats(64, 250), times=[2, 4])
    for mode in ("DCR", "CRD"):
        yield case(f'DepthToSpace<blocksize = 2, mode = "{mode}">(x)', x=floats(*IMAGE))
    yield case("SpaceToDepth<blocksize = 2>(x)", x=floats(*IMAGE))
    yield case("Trilu(x)", x=floats(400, 400))
    yield case("ReverseSequence(x, lengths)", x=floats(100, 8, 128), lengths=indices(100, 8))
    for nodes in ("Identity(x)", "Flatten(x)", "Squeeze(x)", "Dropout(x)", "Shape(x)", "Size(x)"):
        yield case(nodes, x=floats(*IMAGE))
    yield case("Reshape(x, to)", x=floats(*IMAGE), to=[32, -1])
    yield case("Unsqueeze(x, axes)", x=floats(*IMAGE), axes=[0])
    yield case("ConstantOfShape(shape)", shape=typed("int64", 2, low=400, high=401))
    yield case("Range(start, limit, step)", start=0, limit=typed("int64", low=50000, high=50001), step=1)
    yield case("s = SplitToSequence(x) y = ConcatFromSequence<axis = 1>(s)", x=floats(*ROWS))


def gathers() -> Iterator[Case]:
    yield case("Gather(table, i)", table=constant(floats(30000, 384)), i=indices(30000, 1, 256))
    for dtype in ("float32", "int64"):
        yield case("Gather(x, i)", x=typed(dtype, 1000), i=indices(1000, 100000))
    yield case("Gather<axis = 1>(x, i)", x=floats(*ROWS), i=indices(1000, 500))
    yield case("Gather<axis = 1>(x, i)", x=floats(25000, 4), i=2)
    yield case("Gather<axis = 2>(x, i)", x=typed("uint8", 480, 640, 3), i=[2, 1, 0])
    for axis in (0, 1):
        picks = indices(ROWS[axis], *ROWS)
        yield case(f"GatherElements<axis = {axis}>(x, i)", x=floats(*ROWS), i=picks)
    yield case("GatherND(x, i)", x=floats(128, 128), i=indices(128, 50000, 2))
    yield case("GatherND(x, i)", x=floats(*ROWS), i=indices(128, 100, 1))
    updates = {"x": floats(*ROWS), "i": indices(1000, 128, 200), "u": floats(128, 200)}
    yield case("ScatterElements<axis = 1>(x, i, u)", **updates)
    yield case('ScatterElements<axis = 1, reduction = "add">(x, i, u)', **updates)
    yield case("ScatterND(x, i, u)", x=floats(*ROWS), i=np.arange(0, 128, 2)[:, None], u=floats(64, 1000))
    yield case(
        'ScatterND<reduction = "add">(x, i, u)', x=floats(*ROWS), i=indices(128, 20000, 2), u=floats(20000)
    )
    cache = {"x": floats(1, 4, 512, 64), "u": floats(1, 4, 1, 64), "i": indices(512, 1)}
    yield case("TensorScatter(x, u, i)", opset=24, **cache)
    yield case("Compress<axis = 0>(x, keep)", x=floats(25000, 6), keep=typed("bool", 25000))
    yield case("Compress(x, keep)", x=floats(100000), keep=typed("bool", 100000))
    yield case("OneHot(i, depth, values)", i=indices(257, 2048), depth=257, values=[0.0, 1.0])


def images() -> Iterator[Case]:
    for mode in ("nearest", "linear", "cubic"):
        yield case(f'Resize<mode = "{mode}">(x, , scales)', x=floats(*IMAGE), scales=[1.0, 1, 2, 2])
    for options in ('mode = "linear"', 'mode = "linear", antialias = 1'):
        yield case(f"Resize<{options}>(x, , , to)", x=floats(1, 3, 480, 640), to=[1, 3, 224, 224])
    for mode in ("nearest", "linear"):  # ONNX Runtime truncates, where the standard's reference rounds.
        picture = typed("uint8", 1, 480, 640, 3, high=256)
        yield case(f'Resize<mode = "{mode}">(x, , , to)', tolerance=5e-3, x=picture, to=[1, 224, 224, 3])
    for mode in ("nearest", "linear"):
        yield case(f'Resize<mode = "{mode}">(x, , scales)', x=floats(1, 9, 100), scales=[1.0, 1, 300])
    yield case('Resize<mode = "linear">(x, , scales)', x=floats(1, 8, 16, 24, 24), scales=[1.0, 1, 2, 2, 2])
    for mode in ("linear", "nearest", "cubic"):
        grid = floats(1, 96, 96, 2, low=-1, high=1)
        yield case(f'GridSample<mode = "{mode}">(x, grid)', x=floats(1, 32, 96, 96), grid=grid)
    yield case("AffineGrid(theta, size)", theta=floats(1, 2, 3), size=[1, 3, 224, 224])
    boxes = np.array([[i % 20, i % 17, 25 + i % 30, 20 + i % 35] for i in range(100)], np.float32)
    regions = "RoiAlign<output_height = 7, output_width = 7, sampling_ratio = 2>(x, boxes, batch)"
    yield case(regions, x=floats(1, 64, 56, 56), boxes=boxes, batch=np.zeros(100, np.int64))
    batched = np.insert(boxes, 0, 0, axis=1)
    yield case("MaxRoiPool<pooled_shape = [7, 7]>(x, boxes)", x=floats(1, 64, 56, 56), boxes=batched)
    yield case("Col2Im(x, image, block)", x=floats(1, 144, 2916), image=[56, 56], block=[3, 3])
    for length in (512, 400):
        yield case("DFT(x, , axis)", x=floats(100, length, 1), axis=1)
        frames = {"x": floats(1, 16000, 1), "hop": 160, "window": constant(floats(length))}
        yield case("STFT(x, hop, window)", tolerance=1e-3, **frames)
