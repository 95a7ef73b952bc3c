"""The custom operators of vision models. Those that LiteRT lacks are compared with NumPy."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from support.oracle import random
from support.tflite_files import Builder, LiteRT, check, ints

SAME, VALID = 1, 2


@pytest.mark.parametrize(("regular", "per_box"), [(False, 1), (False, 2), (True, 1)])
@pytest.mark.parametrize("threshold", [0.25, 0.96875])
@pytest.mark.parametrize("is_quantized", [False, True])
def test_detection_post_process(regular, per_box, threshold, is_quantized, tmp_path):
    model, count, most = Builder(), 40, 6
    anchors = np.concatenate([random([count, 2], low=0), random([count, 2], low=0.3, high=0.6)], axis=1)
    if is_quantized:
        # No two scores are equal, as LiteRT's order of equal classes is not defined.
        scores = np.random.default_rng(0).permutation(256)[: count * 4].reshape(1, count, 4).astype(np.uint8)
        inputs = [
            model.input(random([1, count, 4], np.uint8, 0, 256), (0.02, 128)),
            model.input(scores, (1 / 256, 0)),
        ]
        inputs.append(model.constant((anchors * 250).astype(np.uint8), (0.004, 0)))
    else:
        inputs = [model.input(random([1, count, 4])), model.input(random([1, count, 4], low=0)), anchors]
    settings = {"max_detections": most, "max_classes_per_detection": per_box, "num_classes": 3}
    settings |= {"use_regular_nms": regular, "detections_per_class": 3}
    settings |= {"nms_score_threshold": threshold, "nms_iou_threshold": 0.3}
    settings |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    outputs = model.op(
        "TFLite_Detection_PostProcess",
        inputs,
        flexbuffers.Dumps(settings),
        [model.tensor() for _ in range(4)],
    )
    expected = LiteRT(model.gives(*outputs).to_bytes())(*model.feeds.values())
    for array in expected[:3]:  # LiteRT leaves what it does not fill as it finds it.
        array[:, int(expected[3][0]) * per_box :] = 0
    check(model, outputs, tmp_path, expected=expected)


@pytest.mark.parametrize(("padding", "kernel", "size"), [(SAME, 2, 10), (VALID, 3, 11)])
def test_transposed_convolution_with_bias(padding, kernel, size, tmp_path):
    model = Builder()
    inputs = [model.input(random([1, 5, 5, 3])), random([4, kernel, kernel, 3]), random([4])]
    y = model.op(
        "Convolution2DTransposeBias",
        inputs,
        ints([padding, 2, 2]).tobytes(),
        model.tensor(shape=[1, size, size, 4]),
    )
    check(model, [y], tmp_path, back_end="xnnpack")


def test_pooling_with_positions_and_unpooling(tmp_path):
    model, x = Builder(), random([1, 4, 6, 3])
    settings = ints([SAME, 3, 2, 3, 2, 0, 0, 0, 0, 0]).tobytes()
    largest, positions = model.op(
        "MaxPoolingWithArgmax2D", [model.input(x)], settings, [model.tensor(), model.tensor()]
    )
    spread = model.op("MaxUnpooling2D", [largest, positions], settings)
    windows = x.reshape(1, 2, 2, 2, 3, 3)
    peaks = windows.max(axis=(2, 4), keepdims=True)
    places = windows.transpose(0, 1, 3, 5, 2, 4).reshape(1, 2, 2, 3, 6).argmax(axis=-1) + 0.1
    expected = [
        peaks[:, :, 0, :, 0],
        places.astype(np.float32),
        np.where(windows == peaks, windows, 0).reshape(x.shape),
    ]
    check(model, [largest, positions, spread], tmp_path, expected=expected)


def bilinear(image, x, y):
    """With zeros beyond the edges."""
    rows = np.maximum(1 - np.abs(y[..., None] - np.arange(image.shape[0])), 0)
    columns = np.maximum(1 - np.abs(x[..., None] - np.arange(image.shape[1])), 0)
    return np.einsum("ijh,ijw,hwc->ijc", rows, columns, image)[None].astype(np.float32)


def test_resampler(tmp_path):
    model, image, points = Builder(), random([1, 4, 5, 2]), random([1, 4, 5, 2], low=-2, high=6)
    y = model.op("Resampler", [model.input(image), model.input(points)])
    check(model, [y], tmp_path, expected=[bilinear(image[0], points[0, ..., 0], points[0, ..., 1])])


def test_cropping_around_landmarks(tmp_path):
    landmarks, image, found = random([1, 7, 3], low=0, high=9), random([1, 9, 10, 2]), random([1, 5, 3])
    subset, size, scales, target = [0, 2, 5, 6], np.array([6, 4]), np.array([1.5, 1.25]), 0.25
    model, crop = Builder(), {"output_width": 6, "output_height": 4}
    settings = crop | {"left_rotation_idx": 1, "right_rotation_idx": 3, "target_rotation_radians": target}
    settings |= {"subset_idxs": subset, "scale_x": 1.5, "scale_y": 1.25}
    matrix = model.op(
        "Landmarks2TransformMatrix", [model.input(landmarks)], flexbuffers.Dumps(settings), version=2
    )
    cropped = model.op(
        "TransformTensorBilinear", [model.input(image), matrix], flexbuffers.Dumps(crop), version=2
    )
    moved = model.op("TransformLandmarks", [model.input(found), matrix], version=2)

    # As complex numbers, a turn is a product.
    points = landmarks[0, :, 0] + 1j * landmarks[0, :, 1]
    turn = np.exp(1j * (np.angle(points[3] - points[1]) - target))
    upright = np.stack([(points[subset] / turn).real, (points[subset] / turn).imag], axis=1)
    pixel, centre = np.ptp(upright, axis=0) * scales / size, (upright.min(0) + upright.max(0)) / 2

    def in_picture(x, y):
        return turn * (
            (x - size[0] / 2) * pixel[0] + centre[0] + 1j * ((y - size[1] / 2) * pixel[1] + centre[1])
        )

    origin = in_picture(0, 0)
    columns = np.array([in_picture(1, 0) - origin, in_picture(0, 1) - origin, 0, origin])
    transform = np.float32([[columns.real, columns.imag, [0, 0, 1, 0], [0, 0, 0, 1]]])
    at = in_picture(*np.meshgrid(np.arange(6) + 0.5, np.arange(4) + 0.5)) - (0.5 + 0.5j)
    inside = (at.real >= 0) & (at.real <= 9) & (at.imag >= 0) & (at.imag <= 8)
    back = in_picture(found[..., 0], found[..., 1])
    expected = [
        transform,
        bilinear(image[0], at.real, at.imag) * inside[..., None],
        np.stack([back.real, back.imag, found[..., 2]], axis=-1).astype(np.float32),
    ]
    check(model, [matrix, cropped, moved], tmp_path, expected=expected, tolerance=1e-4)
