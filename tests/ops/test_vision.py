import numpy as np
import pytest

import tercel
from support.oracle import check_node, random, refused, with_header


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align", [0, 1])
@pytest.mark.parametrize("image", [(5,), (4, 5), (2, 3, 4)])
def test_grid_sample(mode, padding, align, image):
    # Here the reference evaluator moves outside points onto the border, unlike PyTorch and ONNX Runtime.
    reach = 1 if (mode, padding) == ("cubic", "border") else 2.5
    grid = random([2, *[9 if len(image) == 1 else 2] * len(image), len(image)], low=-reach, high=reach)
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": align}
    check_node("GridSample", [random([2, 2, *image]), grid], oracle="reference", **attributes)


def test_grid_sample_of_an_empty_image_with_a_huge_axis():
    model = with_header(f"""g (float[1, 1, 1, 2] grid) => (y) <int64[4] shape = {{1, 1, 0, {1 << 62}}}> {{
        x = ConstantOfShape(shape)  y = GridSample<padding_mode = "reflection">(x, grid) }}""")
    (y,) = tercel.Session(model.encode()).run(None, {"grid": random([1, 1, 1, 2])})
    assert y.tolist() == [[[[0]]]]


@pytest.mark.parametrize("align", [0, 1])
def test_cubic_grid_sample_beyond_the_border(align):
    inputs = [random([1, 2, 4, 3]), random([1, 20, 20, 2], low=-4, high=4)]
    check_node("GridSample", inputs, opset=20, mode="cubic", padding_mode="border", align_corners=align)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_grid_sample_at_opset_16(mode):
    check_node("GridSample", [random([1, 3, 6, 7]), random([1, 4, 5, 2])], opset=16, mode=mode)


@pytest.mark.parametrize("align", [0, 1])
@pytest.mark.parametrize("size", [(2, 1, 3, 4), (2, 1, 3, 4, 2)])
def test_affine_grid(align, size):
    check_node("AffineGrid", [random([2, len(size) - 2, len(size) - 1]), np.array(size)], align_corners=align)


@pytest.mark.parametrize("centred", [0, 1])
@pytest.mark.parametrize("given", [0, 1, 2, 3])
def test_non_max_suppression(centred, given):
    limits = [np.array([9]), np.array([0.3], np.float32), np.array([0.25], np.float32)][:given]
    scores = np.round(random([2, 3, 60]), 1)
    check_node("NonMaxSuppression", [random([2, 60, 4], low=0), scores, *limits], center_point_box=centred)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("opset", [10, 16])
def test_roi_align(mode, ratio, opset):
    rois = np.array([[1, 2, 13.3, 9.1], [-9, -7, 30, 41], [3, 3, 3.4, 3.2], [50, 50, 60, 60]], np.float32)
    inputs = [random([2, 3, 8, 9]), rois, np.array([1, 0, 1, 0])]
    sizes = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    check_node("RoiAlign", inputs, opset=opset, mode=mode, sampling_ratio=ratio, **sizes)


def test_max_roi_pool():
    rois = np.array([[0, 1, 2, 13, 9], [1, -9, -7, 30, 41], [1, 3, 3, 2, 2], [0, 50, 50, 60, 60]], np.float32)
    check_node("MaxRoiPool", [random([2, 3, 8, 9]), rois], pooled_shape=[2, 3], spatial_scale=0.5)


@pytest.mark.parametrize(("image", "corner", "match"), [(2, 1, "batch has 2"), (0, np.inf, "corner at inf")])
def test_bad_regions(image, corner, match):
    text = "g (float[2,1,4,4] x, float[1,4] r, int64[1] b) => (float[1,1,1,1] y) { y = RoiAlign(x, r, b) }"
    feeds = {"x": random([2, 1, 4, 4]), "r": np.full([1, 4], corner, np.float32), "b": np.array([image])}
    refused(text, feeds, match=match)


@pytest.mark.parametrize(("dtype", "oracle"), [(np.float32, "onnxruntime"), (np.int32, "reference")])
def test_col2im(dtype, oracle):
    inputs = [random([2, 12, 15], dtype), np.array([5, 7]), np.array([2, 3])]
    check_node("Col2Im", inputs, oracle=oracle, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 1, 2])


def test_col2im_counts_its_blocks():
    text = (
        "g (float[1,2,9] x) => (float[1,1,5] y) <int64[1] i = {5}, int64[1] b = {2}> { y = Col2Im(x, i, b) }"
    )
    refused(text, match="9 blocks, but the image has room for 4")


@pytest.mark.parametrize(("groups", "offset_groups"), [(1, 1), (2, 1), (1, 2), (2, 4)])
def test_deform_conv(groups, offset_groups):
    offsets = random([2, offset_groups * 12, 3, 4], low=-3, high=3)
    mask = random([2, offset_groups * 6, 3, 4])
    inputs = [random([2, 4, 5, 6]), random([6, 4 // groups, 2, 3]), offsets, random([6]), mask]
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 1, 1, 1]}
    check_node("DeformConv", inputs, group=groups, offset_group=offset_groups, **window)
