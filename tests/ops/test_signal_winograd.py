"""Convolutions along one axis that are large enough for Winograd's method."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tercel
from support.compare import assert_same
from support.oracle import random, run_oracle
from support.rewriting import make_model


def filters_of(count, channels, *kernel):
    return random([count, channels, *kernel]) / np.float32(np.sqrt(channels * np.prod(kernel)))


def check(nodes, x, constants):
    model = make_model(nodes, {"x": x}, constants)
    expected = run_oracle(model, {"x": x})
    for threads in (1, 2):
        assert_same(tercel.Session(model.SerializeToString(), threads).run(None, {"x": x}), expected)


@pytest.mark.parametrize(("taps", "dilation"), [(3, 1), (4, 2), (5, 1), (7, 3), (11, 1)])
def test_each_length_of_segment(taps, dilation, simd_target):
    reach = (taps - 1) * dilation
    nodes = (
        f"c = Conv<pads = [1, {reach - 1}], dilations = [{dilation}]>(x, w, b)  s = Add(c, x)  y = Tanh(s)"
    )
    check(nodes, random([1, 99, 215]), {"w": filters_of(99, 99, taps), "b": random([99])})


@pytest.mark.parametrize(("image", "kernel"), [([90, 1], [5, 1]), ([3, 41], [1, 5]), ([90, 2], [5, 1])])
def test_an_image_that_holds_signals(image, kernel):
    check("y = Conv(x, w)", random([2, 64, *image]), {"w": filters_of(70, 64, *kernel)})


@pytest.mark.parametrize("taps", [5, 7])
def test_no_output_takes_errors_from_outside_its_window(taps):
    x = random([1, 64, 400])
    x[..., 100:200] = 0
    x[..., 250] *= 1e5
    x[0, 3, 301], x[0, 9, 350] = np.nan, np.inf
    w = filters_of(64, 64, taps)
    [y] = tercel.Session(make_model("y = Conv(x, w)", {"x": x}, {"w": w}).SerializeToString()).run(
        None, {"x": x}
    )

    def convolve(signal, weights):
        return np.einsum("ncxk,fck->nfx", sliding_window_view(np.float64(signal), taps, 2), weights)

    expected = convolve(x, w)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(y[~finite], expected[~finite])
    assert np.all(np.abs(y[finite] - expected[finite]) <= 2e-5 * convolve(np.abs(x), np.abs(w))[finite])
