import numpy as np
import pytest

import tercel
from support.oracle import check_node, random, refused, with_header


@pytest.mark.parametrize("length", [None, 1, 2, 5, 16, 97])
@pytest.mark.parametrize(
    ("parts", "inverse", "onesided"), [(1, 0, 0), (2, 0, 0), (1, 0, 1), (2, 1, 0), (2, 1, 1)]
)
def test_dft(length, parts, inverse, onesided):
    inputs = [random([2, 12, 3, parts], np.float64), length and np.array(length)]
    attributes = {"oracle": "reference", "inverse": inverse, "onesided": onesided}
    check_node("DFT", inputs, opset=17, **attributes)
    check_node("DFT", [*inputs, np.array(0)], opset=20, **attributes)
    check_node("DFT", inputs, constants=[1], opset=20, **attributes)


def test_dft_of_a_long_prime_length():
    check_node("DFT", [random([1, 10007, 1], np.float64)], oracle="reference", atol=1e-9)


@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
@pytest.mark.parametrize(("window", "length"), [(10, None), (None, 16), (7, 7)])
def test_stft(parts, onesided, window, length):
    inputs = [random([2, 41, parts]), np.array(5), window and random([window]), length and np.array(length)]
    check_node("STFT", inputs, oracle="reference", onesided=onesided)


def test_stft_of_a_signal_without_its_last_axis():
    check_node("STFT", [random([2, 40]), np.array(4), random([8]), np.array(8)], constants=[1, 3])


@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
@pytest.mark.parametrize("periodic", [0, 1])
@pytest.mark.parametrize("size", [0, 2, 9])
def test_windows(op, periodic, size):
    check_node(op, [np.array(size, np.int32)], oracle="reference", periodic=periodic, output_datatype=11)


@pytest.mark.parametrize(("bands", "length"), [(40, 512), (80, 400), (8, 15)])
def test_mel_weight_matrix(bands, length):
    check_node("MelWeightMatrix", [*map(np.array, (bands, length, 16000)), np.float32(20), np.float32(7600)])


@pytest.mark.parametrize(
    ("node", "value", "match"),
    [
        ("DFT(x, n)", 0, "at least 1"),
        ('DFT(x, "", n)', -1, "last axis"),
        ('STFT(x, n, "", n)', 0, "frame_step"),
        ('STFT(x, n, "", n)', 9, "signal only 8"),
        ("STFT(x, one, w, n)", 9, "window"),
        ("MelWeightMatrix(n, n, n, f, f)", 8, "half the sample rate"),
    ],
)
def test_refusals(node, value, match):
    constants = "float f = {100}, int64 one = {1}, float[2] w = {1, 1}"
    text = f"g (float[1,8,1] x, int64 n) => (y) <{constants}> {{ y = {node} }}"
    refused(text, {"x": random([1, 8, 1]), "n": np.array(value)}, match=match)


@pytest.mark.parametrize("length", [7, 16, 20, 400])
@pytest.mark.parametrize("inverse", [0, 1])
def test_the_real_bins_of_a_real_signal_have_no_imaginary_part(length, inverse):
    x = random([50, length, 1])
    (y,) = check_node("DFT", [x], inverse=inverse, oracle="reference")
    real_bins = [0] if length % 2 else [0, length // 2]
    assert not y[:, real_bins, 1].any()


@pytest.mark.parametrize("length", [16, 20])
def test_the_phases_of_a_real_signal_are_numpys(length):
    x, window = random([1, 50 * length, 1]), random([length], low=0)
    (y,) = check_node("STFT", [x, np.int64(length), window], oracle="reference")
    expected = np.angle(np.fft.rfft(np.float64(x).reshape(50, length) * window))
    np.testing.assert_allclose(np.arctan2(y[0, ..., 1], y[0, ..., 0]), expected, atol=1e-5)


@pytest.mark.parametrize(("opset", "first"), [(28, 4 / 46), (29, 0.08)])
def test_hamming_window_has_the_coefficients_of_its_opset(opset, first):
    (y,) = check_node("HammingWindow", [np.int64(8)], opset=opset, oracle="reference")
    assert y[0] == pytest.approx(first, abs=1e-6)


def test_the_exported_phase_of_a_negative_mean_is_pi():
    """PyTorch writes atan2 so that an imaginary part of exactly 0 would give minus pi."""
    text = """g (float[1, 40] x) => (y) <int64 hop = {10}, int64 size = {20}, int64 re = {0}, int64 im = {1},
        float zero = {0}, float pi = {3.14159265}> {
        z = STFT(x, hop, , size)  real = Gather<axis = 3>(z, re)  imaginary = Gather<axis = 3>(z, im)
        slope = Div(imaginary, real)  angle = Atan(slope)  more = Add(angle, pi)  less = Sub(angle, pi)
        is_up = Greater(imaginary, zero)  turned = Where(is_up, more, less)
        is_left = Less(real, zero)  y = Where(is_left, turned, angle) }"""
    x = random([1, 40], low=-2, high=0)
    [phase] = tercel.Session(with_header(text).encode()).run(None, {"x": x})
    frames = np.lib.stride_tricks.sliding_window_view(x[0], 20)[::10]
    np.testing.assert_allclose(phase[0, :, :-1], np.angle(np.fft.rfft(frames))[:, :-1], atol=1e-4)
