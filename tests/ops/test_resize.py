import numpy as np
import pytest

import tercel
from support.oracle import check_node, random, refused, with_header

COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("size", [(11, 19), (3, 4), (4, 23)])
def test_sizes(coordinates, mode, size):
    inputs = [random([2, 2, 7, 9]), None, None, np.array([2, 2, *size])]
    check_node(
        "Resize",
        inputs,
        constants=[3],
        oracle="reference",
        mode=mode,
        coordinate_transformation_mode=coordinates,
    )


@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric"])
@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
@pytest.mark.parametrize("scales", [(2, 3), (0.5, 0.25), (0.6, 0.7), (1.5, 1)])
def test_nearest_with_scales(coordinates, rounding, scales):
    inputs = [random([1, 2, 10, 10]), None, floats(1, 1, *scales)]
    check_node(
        "Resize", inputs, constants=[2], nearest_mode=rounding, coordinate_transformation_mode=coordinates
    )


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("exclude", [0, 1])
@pytest.mark.parametrize("policy", ["stretch", "not_larger", "not_smaller"])
def test_antialias_on_some_axes(mode, exclude, policy):
    inputs = [random([17, 2, 23], np.float64), None, None, np.array([5, 6])]
    attributes = {"mode": mode, "exclude_outside": exclude, "keep_aspect_ratio_policy": policy}
    check_node("Resize", inputs, oracle="reference", atol=1e-6, antialias=1, axes=[2, 0], **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_crop_beyond_the_image(mode):
    inputs = [random([1, 2, 6, 7]), floats(0, 0, -0.3, 0.2, 1, 1, 0.8, 1.4), None, np.array([1, 2, 6, 5])]
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    check_node("Resize", inputs, oracle="reference", mode=mode, **crop)


@pytest.mark.parametrize(("op", "opset"), [("Upsample", 7), ("Upsample", 9), ("Resize", 10)])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_older_forms(op, opset, mode):
    x, scales = random([1, 2, 5, 4]), [1.0, 1.0, 0.6 if op == "Resize" else 2.0, 2.5]
    if opset == 7:
        check_node(op, [x], opset=opset, mode=mode, scales=scales)
    else:
        check_node(op, [x, floats(*scales)], opset=opset, mode=mode)


def test_opset_11_takes_empty_tensors_for_omitted_inputs():
    inputs = [random([1, 2, 3, 4]), floats(), floats(), np.array([1, 2, 7, 9])]
    coordinates = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    check_node("Resize", inputs, opset=11, **coordinates)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.float16])
def test_cubic_rounds_and_saturates(dtype):
    x = np.array([[0, 127, 127, 0, 3, 90]], dtype)
    check_node("Resize", [x, None, floats(1, 3)], oracle="reference", mode="cubic")


def test_nearest_moves_any_type():
    for name, x in [("string", np.array([["a", "b"]], object)), ("int64", np.array([[2**62 + 1, -1]]))]:
        text = f'g ({name}[1,2] x) => ({name}[2,4] y) <float[2] s = {{2, 2}}> {{ y = Resize(x, "", s) }}'
        (y,) = tercel.Session(with_header(text).encode()).run(None, {"x": x})
        assert y.tolist() == x.repeat(2, 0).repeat(2, 1).tolist()


@pytest.mark.parametrize(
    ("scales", "match"),
    [([0], "above 0"), ([np.nan], "above 0"), ([1e30], "too many"), ([1, 2], "must have 1 values")],
)
def test_bad_scales(scales, match):
    text = 'g (float[N] x, float[K] s) => (float[M] y) { y = Resize(x, "", s) }'
    refused(text, {"x": random([2]), "s": floats(*scales)}, match=match)


def test_an_empty_axis_cannot_grow():
    text = 'g (float[0] x) => (float[M] y) <int64[1] s = {3}> { y = Resize(x, "", "", s) }'
    refused(text, match="is empty")


@pytest.mark.parametrize("oracle", ["reference", "onnxruntime"])
def test_aligned_corners_end_at_the_last_element(oracle):
    inputs = [floats(0, 1, 2, 3, 4).reshape(1, 5), None, floats(1, 1.5)]
    (y,) = check_node(
        "Resize", inputs, mode="linear", coordinate_transformation_mode="align_corners", oracle=oracle
    )
    assert y[0, -1] == 4
