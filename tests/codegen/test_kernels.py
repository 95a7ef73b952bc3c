"""The C kernels on their own, without the generator."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

KERNELS = Path(__file__).parents[2] / "src/codegen/kernels"
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Werror", "-Wno-unused-function"]


@pytest.mark.parametrize(
    "compiler", [["cc", "-std=c99"], ["c++", "-x", "c++", "-std=c++11"]], ids=["c", "c++"]
)
def test_each_file_compiles_alone(compiler):
    files = sorted(KERNELS.glob("*.c"))
    assert files
    result = subprocess.run(
        [*compiler, *WARNINGS, "-fsyntax-only", *files], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr


CALLERS = """
#include "conv.c"
#include "dense.c"
#include "depthwise.c"
#include "pool.c"
#include "rnn.c"

void dense(const float* w, const float* x, float* y) {
  const tercel_dense_layer layer = {w, 5, 13, TERCEL_HAS_LOW, 0, 0};
  tercel_dense(&layer, x, NULL, y);
}

// Three taps over seven pixels of four channels, padded by one at each end.
static tercel_conv_layer signal(const float* w, int32_t depth, const int32_t* columns) {
  static const int32_t rows[] = {0, 1, 0, 0, 1, 0};
  const tercel_conv_layer layer = {
      .weights = w, .rows = rows, .row_spans = 1, .columns = columns, .column_spans = 3, .column_step = 1,
      .column_input = 4, .column_tap_input = 4, .column_tap_weights = 4 * depth, .images = 1, .channels = 4,
      .groups = 4 / depth, .width = 7, .filters = 4, .pool_height = 1, .pool_width = 1, .output_width = 7};
  return layer;
}

void conv(const float* w, const float* x, float* y) {
  static const int32_t columns[] = {0, 1, 0, 16, 1, 8, 1, 5, 0, 0, 1, 12, 6, 1, 20, 0, 1, 8};
  const tercel_conv_layer layer = signal(w, 4, columns);
  tercel_conv(&layer, x, NULL, y, NULL);
}

void depthwise(const float* w, const float* x, float* y) {
  static const int32_t columns[] = {0, 1, 0, 4, 2, 1, 1, 5, 0, 0, 3, 1, 6, 1, 20, 0, 2, 1};
  const tercel_conv_layer layer = signal(w, 1, columns);
  tercel_depthwise(&layer, x, NULL, y, NULL);
}

void max_pool(float* x) {
  const tercel_pool_layer layer = {TERCEL_POOL_MAX, 1, 3, 4, 2, 2, 2, 1, 0, 0, 6, 2, 3, 3, 1, 0, 0};
  tercel_pool(&layer, x, x);
}

void rnn(const float* w, const float* r, const float* x, const int32_t* lengths, float* y) {
  static const int32_t functions[] = {TERCEL_GATE_TANH};
  static const float parameters[] = {0, 0};
  const tercel_recurrent_layer layer = {
      .input_weights = w, .state_weights = r, .steps = 3, .batch = 1, .features = 2, .hidden = 4,
      .input_step = 2, .functions = functions, .parameters = parameters};
  float work[12];
  tercel_rnn(&layer, x, lengths, NULL, NULL, y, work);
}
"""


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernels") / "kernels.so"
    command = ["cc", "-std=c99", "-shared", "-fPIC", f"-I{KERNELS}", "-x", "c", "-", "-o", path]
    subprocess.run(command, input=CALLERS, text=True, check=True)
    library = ctypes.CDLL(str(path))
    return lambda name, *arrays: library[name](*(array.ctypes for array in arrays))


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def test_dense(call):
    bias_and_weights, x, y = normal(6, 13), normal(5), np.empty(13, np.float32)
    call("dense", np.concatenate([block.ravel() for block in np.hsplit(bias_and_weights, [8, 12])]), x, y)
    np.testing.assert_allclose(y, np.maximum(bias_and_weights[0] + x @ bias_and_weights[1:], 0), atol=1e-5)


@pytest.mark.parametrize(
    ("kernel", "taps", "formula"), [("conv", (3, 4, 4), "pck,kcf->pf"), ("depthwise", (3, 4), "pck,kc->pc")]
)
def test_convolutions_keep_nan_within_its_windows(call, kernel, taps, formula):
    bias, weights, x, y = normal(4), normal(*taps), normal(7, 4), np.empty((7, 4), np.float32)
    x[4, 1] = np.nan
    call(kernel, np.append(bias, weights), x, y)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(1, 1), (0, 0)]), 3, axis=0)
    np.testing.assert_allclose(y, bias + np.einsum(formula, windows, weights), atol=1e-5)


def test_max_pool_in_place_with_nan(call):
    x = normal(4, 6, 3)
    x[0, 1, 2] = np.nan
    expected = x.reshape(2, 2, 2, 3, 3).max(axis=(1, 3)).ravel()
    call("max_pool", x)
    np.testing.assert_array_equal(x.ravel()[:12], expected)


@pytest.mark.parametrize(("length", "steps"), [(2, 2), (-1, 0), (100, 3)])
def test_a_sequence_length_is_held_to_the_sequence(call, length, steps):
    w, r, x, y = normal(3, 4), normal(5, 4), normal(3, 2), np.empty(4, np.float32)
    call("rnn", w, r, x, np.array([length], np.int32), y)
    state = np.zeros(4)
    for step in x[:steps]:
        state = np.tanh(w[0] + step @ w[1:] + r[0] + state @ r[1:])
    np.testing.assert_allclose(y, state, atol=1e-5)
