"""3x3 convolutions large enough for Winograd's method. winograd_conv_test.cpp checks that they are."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tercel
from support.oracle import check_node, random, run_oracle
from support.rewriting import check_two_threads, make_model, steps_of


def filters_of(count, channels):
    return random([count, channels, 3, 3]) / np.float32(np.sqrt(channels))


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize(
    ("channels", "filters"), [(32, 32), (33, 47), (31, 65), (70, 40), (100, 130), (16, 64), (64, 16)]
)
def test_channels_around_the_block_and_filters_around_the_panel(channels, filters):
    inputs = [random([1, channels, 11, 12]), filters_of(filters, channels), random([filters])]
    check_node("Conv", inputs, constants=[1, 2], pads=[1] * 4)


@pytest.mark.parametrize("size", [(7, 7), (8, 13), (14, 6), (4, 41), (29, 31)])
@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [1, 1, 1, 1], [0, 2, 1, 0], [2, 2, 2, 2], [7, 1, 2, 9]])
@pytest.mark.parametrize("images", [1, 3])
def test_patches_that_overhang_or_lie_in_the_padding(size, pads, images):
    check_node("Conv", [random([images, 40, *size]), filters_of(48, 40)], constants=[1], pads=pads)


@pytest.mark.parametrize("activation", ["Relu", "Sigmoid", "HardSwish", "Identity"])
def test_residual_and_activation(activation):
    nodes = f"c = Conv<pads = [1, 1, 1, 1]>(x, w, b) s = Add(c, x) y = {activation}(s)"
    steps = steps_of(nodes, {"x": random([2, 35, 11, 12])}, {"w": filters_of(35, 35), "b": random([35])})
    assert steps.endswith("Transpose ChannelsLastConv Transpose")


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("pixel", [(0, 0), (5, 6), (11, 3)])
def test_what_is_not_finite_reaches_only_its_neighbours(value, pixel):
    x = random([1, 32, 12, 12])
    x[0, 7][pixel] = value
    (y,) = check_node("Conv", [x, filters_of(32, 32)], constants=[1], pads=[1] * 4)
    assert np.count_nonzero(~np.isfinite(y[0, 0])) <= 9


@pytest.mark.parametrize("step", [1, 1 / 256])
def test_weights_on_a_grid_give_exact_sums(step):
    x, w = (random(shape, np.int8).astype(np.float32) for shape in ([1, 32, 12, 12], [32, 32, 3, 3]))
    check_node("Conv", [x, w * np.float32(step)], constants=[1], rtol=0, atol=0)


def convolve(x, w):
    padded = np.pad(np.float64(x), [(0, 0), (0, 0), (1, 1), (1, 1)])
    return np.einsum("ncyxij,fcij->nfyx", sliding_window_view(padded, (3, 3), (2, 3)), w, optimize=True)


def result_of(x, w, after="y = Identity(c)", threads=1):
    model = make_model(f"c = Conv<pads = [1, 1, 1, 1]>(x, w) {after}", {"x": x}, {"w": w})
    return tercel.Session(model.SerializeToString(), threads).run(None, {"x": x})[0]


def check_each_window(x, w, threads=1):
    """An output's error must be small beside the terms of its own sum, and 0 where they all are."""
    error = np.abs(result_of(x, w, threads=threads) - convolve(x, w))
    assert np.all(error <= 2e-5 * convolve(np.abs(x), np.abs(w)))


@pytest.mark.parametrize("threads", [1, 2])
def test_zeros_around_a_patch_stay_zeros(simd_target, threads):
    x = np.zeros([2, 32, 30, 37], np.float32)
    x[0, :, 9:18, 9:18] = random([32, 9, 9], low=0)
    x[1, 5, 29, 33] = 1
    check_each_window(x, np.abs(filters_of(32, 32)), threads)


@pytest.mark.parametrize("fill", [30, 300, -9999, 1e9, 1e20, 3e38])
@pytest.mark.parametrize("channels", [slice(7, 8), slice(None)])
def test_a_fill_value_reaches_only_its_neighbours(fill, channels):
    x = random([1, 35, 21, 22], low=0)
    x[0, channels, 3::7, 2::5] = fill
    check_each_window(x, np.abs(filters_of(32, 35)) / 100)


def test_a_steep_decay_keeps_its_digits():
    squares = np.square(np.arange(-12, 12))
    x = random([1, 32, 24, 24], low=0.5) * np.float32(np.exp(-(squares + squares[:, np.newaxis]) / 4))
    check_each_window(x, np.abs(filters_of(32, 32)))


def test_a_channel_counts_by_its_weights():
    x, w = random([1, 32, 16, 16]), filters_of(32, 32)
    x[0, 0], w[:, 0], x[0, 1, 6, 6] = 1e8, w[:, 0] / 1e8, 1e6
    check_each_window(x, w)


@pytest.mark.parametrize("ignored", [np.s_[:, :, 2], np.s_[:, :, 1, 1], np.s_[3, 1:]])
def test_a_filter_does_not_see_what_its_zeros_hide(ignored):
    x, w = random([1, 32, 16, 16]), filters_of(32, 32)
    w[ignored] = 0
    x[0, :, 1::2] = 0
    x[0, 0, :, 4:] = 0
    x[0, :, 8:, 1::2] = 0
    check_each_window(x, w)


@pytest.mark.parametrize("activation", ["Relu", "Sigmoid"])
def test_uneven_patches_get_their_bias_residual_and_activation(activation):
    x = random([1, 35, 23, 24]) * random([23, 24], low=0) ** 40
    nodes = f"c = Conv<pads = [1, 1, 1, 1]>(x, w, b) s = Add(c, x) y = {activation}(s)"
    steps = steps_of(nodes, {"x": x}, {"w": filters_of(35, 35), "b": random([35])})
    assert steps.count("ChannelsLastConv") == 1


@pytest.mark.parametrize(
    "after",
    [
        "m = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(c) y = Equal(c, m)",
        "s = Sigmoid(c) y = ArgMax<axis = 3>(s)",
        "m = ReduceMax(c) d = Sub(c, m) y = Sign(d)",
    ],
)
def test_equal_windows_tie(after):
    x, w = np.ones([1, 32, 16, 16], np.float32), np.abs(filters_of(32, 32)) / 20
    model = make_model(f"c = Conv<pads = [1, 1, 1, 1]>(x, w) {after}", {"x": x}, {"w": w})
    np.testing.assert_array_equal(result_of(x, w, after), run_oracle(model, {"x": x})[0])


@pytest.mark.parametrize(("channels", "size"), [(32, 8), (32, 30), (96, 8), (96, 40)])
def test_two_threads_share_filters_or_strips(channels, size):
    feeds = {"x": random([1, channels, size, size])}
    check_two_threads("y = Conv<pads = [1, 1, 1, 1]>(x, w)", feeds, {"w": filters_of(channels, channels)})
