import numpy as np
import pytest

import tercel
from support.oracle import check, check_node, random, refused
from support.rewriting import check_two_threads, make_model

WEIGHTS = [1, 2]


def conv(x_shape, filters, kernel, *, constants=WEIGHTS, group=1, dtype=np.float32, **options):
    shapes = [x_shape, [filters, x_shape[1] // group, *kernel], [filters]]
    inputs = [random(shape, dtype) for shape in shapes]
    check_node("Conv", inputs, constants=constants, group=group, atol=1e-4, **options)


def conv_transpose(x_shape, filters, kernel, *, constants=WEIGHTS, group=1, **options):
    inputs = [random(x_shape), random([x_shape[1], filters // group, *kernel]), random([filters])]
    check_node("ConvTranspose", inputs, constants=constants, group=group, atol=1e-4, **options)


WINDOWS = [
    ([9], [3], {}),
    ([20], [5], {"strides": [2], "pads": [4, 1]}),
    ([11], [2], {"dilations": [3], "pads": [0, 5]}),
    ([3], [3], {"pads": [7, 12]}),
    ([1], [1], {}),
    ([5, 7], [1, 1], {}),
    ([5, 7], [1, 1], {"strides": [2, 3]}),
    ([4, 3], [1, 1], {"pads": [1, 0, 0, 2]}),
    ([6, 9], [3, 3], {"pads": [1, 1, 1, 1]}),
    ([7, 10], [3, 3], {"strides": [2, 2], "pads": [0, 0, 1, 1]}),
    ([8, 9], [2, 4], {"strides": [3, 1], "dilations": [2, 2], "pads": [2, 0, 1, 3]}),
    ([2, 2], [3, 3], {"pads": [5, 4, 3, 13]}),
    ([2, 2], [3, 3], {"pads": [0, 2, 6, 21]}),
    ([1, 1], [5, 5], {"pads": [2, 2, 2, 2]}),
    ([9, 5], [3, 3], {"dilations": [3, 1], "pads": [2, 1, 2, 1]}),
    ([7, 8], [2, 3], {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ([7, 8], [2, 3], {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
    ([6, 8], [1, 2], {"strides": [2, 3], "auto_pad": "SAME_UPPER"}),
    ([7, 8], [3, 2], {"dilations": [2, 3], "auto_pad": "SAME_LOWER", "oracle": "reference"}),
    ([7, 8], [3, 3], {"strides": [2, 2], "auto_pad": "VALID"}),
    ([4, 5, 6], [2, 3, 2], {"strides": [1, 2, 3], "dilations": [2, 1, 1], "pads": [1, 0, 2, 0, 1, 1]}),
]


@pytest.mark.parametrize(("image", "kernel", "options"), WINDOWS)
@pytest.mark.parametrize(("channels", "filters", "group"), [(3, 5, 1), (6, 9, 3), (19, 19, 19), (2, 6, 2)])
def test_windows(image, kernel, options, channels, filters, group):
    conv([2, channels, *image], filters, kernel, group=group, **options)


@pytest.mark.parametrize(("image", "kernel", "options"), WINDOWS)
def test_weights_that_are_inputs(image, kernel, options):
    conv([2, 4, *image], 6, kernel, group=2, constants=[], **options)


@pytest.mark.parametrize("stride", [1, 2, 7])
@pytest.mark.parametrize(
    ("dilation", "pads"), [(1, [2, 2]), (3, [12, 0]), (5, [0, 7]), (2, [1, 8]), (1, [5, 5])]
)
@pytest.mark.parametrize("group", [1, 2])
def test_long_signals_are_padded_only_at_their_ends(stride, dilation, pads, group):
    conv([2, 10, 601], 6, [5], group=group, strides=[stride], dilations=[dilation], pads=pads)


def test_constant_weights_with_a_bias_that_is_an_input_or_absent():
    conv([1, 3, 5, 5], 4, [3, 3], constants=[1])
    check_node("Conv", [random([1, 3, 5, 5]), random([4, 3, 3, 3])], constants=[1])


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("filters", [1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65, 130])
def test_filters_and_pixels_around_the_tile(filters):
    for width in (1, 2, 5, 6, 7, 9, 13, 200):
        conv([1, 3, 1, width], filters, [1, 3], pads=[0, 1, 0, 1])
    conv([3, 10, 5, 7], 2 * filters, [3, 3], group=2)


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("size", [2, 3, 4, 5, 7, 9])
@pytest.mark.parametrize("stride", [1, 2, 3])
def test_depthwise_around_the_vector_and_the_block(size, stride):
    for channels, width in [(2, 9), (4, 1), (7, 8), (8, 7), (9, 17), (16, 16), (17, 2), (35, 33)]:
        for pads in ([size // 2] * 4, [size - 1, size - 1, 0, 0]):
            conv(
                [1, channels, 4, width], channels, [size] * 2, group=channels, strides=[stride] * 2, pads=pads
            )


def test_a_long_depthwise_line_goes_in_parts():
    x, w, r = (np.rint(3 * random(shape)) for shape in ([2, 2, 1, 8000], [2, 1, 3, 4096], [2, 2, 2, 4005]))
    nodes = "c = Conv<group = 2, pads = [2, 70, 1, 30]>(x, w) s = Add(c, r) y = Relu(s)"
    model = make_model(nodes, {"x": x}, {"w": w, "r": r})
    [y] = tercel.Session(model.SerializeToString(), threads=2).run(None, {"x": x})
    for image, channel, row in np.ndindex(2, 2, 2):
        sums = np.correlate(np.pad(x[image, channel, 0], (70, 30)), w[channel, 0, 2 - row])
        np.testing.assert_array_equal(y[image, channel, row], np.maximum(sums + r[image, channel, row], 0))


def test_other_types():
    conv([1, 2, 5, 5], 3, [2, 2], dtype=np.float64, oracle="reference")
    conv([1, 2, 5, 5], 3, [2, 2], dtype=np.float16)


@pytest.mark.parametrize("op_type", ["Conv", "ConvTranspose"])
def test_an_empty_batch(op_type):
    inputs = [random([0, 2, 4, 4]), random([2, 2, 1, 1])]
    assert check_node(op_type, inputs, constants=[1])[0].shape == (0, 2, 4, 4)


TRANSPOSED_WINDOWS = [
    ([5], [3], {}),
    ([7], [16], {"strides": [8], "pads": [4, 4]}),
    ([4], [2], {"strides": [5]}),
    ([4], [3], {"strides": [2], "dilations": [2]}),
    ([4], [3], {"strides": [3], "dilations": [2], "pads": [1, 4], "output_padding": [2]}),
    ([1], [4], {"strides": [4], "pads": [2, 1]}),
    ([9], [2], {"pads": [5, 3]}),
    ([3, 4], [2, 2], {"strides": [2, 2]}),
    ([3, 4], [1, 1], {"strides": [3, 2], "output_padding": [2, 1]}),
    ([3, 4], [3, 3], {"strides": [2, 2], "pads": [1, 1, 1, 1], "output_padding": [1, 1]}),
    ([3, 4], [3, 2], {"strides": [1, 3], "dilations": [2, 3], "pads": [3, 0, 0, 2]}),
    ([3, 4], [3, 3], {"strides": [2, 2], "output_shape": [6, 6]}),
    ([3, 3], [3, 3], {"strides": [3, 2], "output_shape": [10, 8]}),
    ([3, 4], [3, 3], {"strides": [2, 2], "output_shape": [6, 6], "auto_pad": "SAME_UPPER"}),
    ([3, 4], [3, 4], {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ([3, 4], [3, 4], {"strides": [2, 1], "auto_pad": "SAME_LOWER"}),
    ([3, 4], [3, 2], {"strides": [2, 2], "dilations": [2, 2], "auto_pad": "SAME_UPPER"}),
    ([3, 4], [3, 3], {"strides": [2, 2], "auto_pad": "VALID"}),
    ([2, 3, 2], [2, 2, 3], {"strides": [2, 1, 3], "pads": [0, 1, 1, 1, 0, 0]}),
]


@pytest.mark.parametrize(("image", "kernel", "options"), TRANSPOSED_WINDOWS)
def test_transposed_windows(image, kernel, options):
    conv_transpose([2, 3, *image], 5, kernel, **options)
    conv_transpose([2, 3, *image], 5, kernel, constants=[], **options)
    conv_transpose([2, 4, *image], 6, kernel, group=2, **options)


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("filters", [1, 7, 8, 17, 33, 130])
def test_transposed_around_the_tile(filters):
    for width in (1, 5, 7, 13):
        conv_transpose([1, 5, 2, width], filters, [3, 1], strides=[2, 2], pads=[1, 0, 0, 0])


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize(
    ("node", "x", "w"),
    [
        ("Conv<pads = [1, 1, 1, 1]>", [2, 16, 29, 31], [20, 16, 3, 3]),
        ("Conv", [1, 64, 5, 5], [150, 64, 3, 3]),
        ("Conv<group = 2>", [1, 32, 20, 21], [70, 16, 3, 3]),
        ("Conv<group = 8>", [1, 64, 20, 21], [40, 8, 3, 3]),
        ("Conv<group = 37, pads = [2, 2, 2, 2]>", [2, 37, 30, 31], [37, 1, 5, 5]),
        ("ConvTranspose<strides = [2, 2]>", [2, 32, 15, 17], [32, 19, 4, 4]),
        ("ConvTranspose<strides = [4]>", [1, 48, 300], [48, 35, 8]),
    ],
)
def test_two_threads(node, x, w):
    check_two_threads(f"y = {node}(x, w)", {"x": random(x)}, {"w": random(w)})


def with_weights(node, x="float[1, 2, 4, 4]"):
    return f"g ({x} x) => (y) <float[2, 2, 1, 1] w = {{1, 2, 3, 4}}, float[1] b = {{1}}> {{ y = {node} }}"


FAULTS = [
    ("Conv(x, w, b)", "the bias"),
    ("Conv<group = 0>(x, w)", "at least 1"),
    ("Conv<group = 3>(x, w)", "cannot be split into 3 groups"),
    ("Conv<group = 2>(x, w)", "has 2 channels.*need 4"),
    ("Conv<strides = [1]>(x, w)", "'strides' has 1"),
    ("Conv<kernel_shape = [3, 3]>(x, w)", "'kernel_shape' is"),
    ("ConvTranspose(x, w, b)", "the bias"),
    ("ConvTranspose<strides = [2]>(x, w)", "'strides' has 1"),
    ("ConvTranspose<output_padding = [1]>(x, w)", "'output_padding' has 1"),
    ("ConvTranspose<output_shape = [5]>(x, w)", "'output_shape' has 1"),
    ("ConvTranspose<pads = [3, 3, 3, 3]>(x, w)", "-2"),
]


@pytest.mark.parametrize(("node", "match"), FAULTS)
def test_refusals(node, match):
    refused(with_weights(node), match=match)
    refused(with_weights(node, x="float[]"), {"x": random([1, 2, 4, 4])}, match=match)


@pytest.mark.parametrize("op_type", ["Conv", "ConvTranspose"])
def test_an_input_of_unknown_rank(op_type):
    model = with_weights(f"{op_type}(x, w)", x="float[]")
    check(model, {"x": random([1, 2, 3, 4])})
    refused(model, {"x": random([1, 3, 3, 4])}, match="has 3 channels")
    refused(model, {"x": random([2, 3, 4])}, match="rank|axes")
