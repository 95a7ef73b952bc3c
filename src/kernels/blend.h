#pragma once

#include <cstdint>
#include <span>

namespace tercel::kernels {

struct Tap {
  std::int64_t offset;
  double weight;
};

/// The weighted sum of some pixels of `length` floats each, times `factor`. A pixel starts at
/// `x + offset * stride`.
void blend_pixels(const float* x, std::int64_t stride, std::span<const Tap> taps, float factor, float* y,
                  std::int64_t length);

}  // namespace tercel::kernels
