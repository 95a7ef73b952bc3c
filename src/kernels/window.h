#pragma once

#include <algorithm>
#include <cstdint>

namespace tercel::kernels {

/// A window along one spatial axis, for known sizes. Output `o` and tap `k` read `position(o, k)`.
struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_begin = 0;
  std::int64_t pad_end = 0;

  std::int64_t position(std::int64_t o, std::int64_t k) const {
    return o * stride + k * dilation - pad_begin;
  }

  /// Where the inputs start that the outputs from `o` on read.
  std::int64_t first_input(std::int64_t o) const { return std::max<std::int64_t>(position(o, 0), 0); }

  /// The outputs from `begin` up to `end`, as if what they read, from `first_input(begin)` on, were the whole
  /// input. They must not read padding alone.
  WindowAxis part(std::int64_t begin, std::int64_t end) const {
    const std::int64_t reach_end = position(end - 1, kernel - 1) + 1;
    const std::int64_t input_end = std::min(reach_end, input);
    return {.input = input_end - first_input(begin),
            .output = end - begin,
            .kernel = kernel,
            .stride = stride,
            .dilation = dilation,
            .pad_begin = first_input(begin) - position(begin, 0),
            .pad_end = reach_end - input_end};
  }
};

}  // namespace tercel::kernels
