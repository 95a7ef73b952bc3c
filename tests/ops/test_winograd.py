"""3x3 convolutions large enough for Winograd's method. winograd_conv_test.cpp checks that they are."""

import numpy as np
import pytest

from support.oracle import check_node, random
from support.rewriting import check_two_threads, steps_of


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
@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [1, 1, 1, 1], [0, 2, 1, 0], [7, 1, 2, 9]])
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


def test_whole_numbers_stay_exact():
    inputs = [random(shape, np.int8).astype(np.float32) for shape in ([1, 32, 12, 12], [32, 32, 3, 3])]
    check_node("Conv", inputs, constants=[1], rtol=0, atol=0)


@pytest.mark.parametrize(("channels", "size"), [(32, 8), (32, 30), (96, 8), (96, 40)])
def test_two_threads_share_filters_or_strips(channels, size):
    feeds = {"x": random([1, channels, size, size])}
    check_two_threads("y = Conv<pads = [1, 1, 1, 1]>(x, w)", feeds, {"w": filters_of(channels, channels)})
