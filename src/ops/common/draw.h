#pragma once

#include <cstddef>

#include "kernels/twister.h"

namespace tercel {

/// Draws the fractions that NumPy's legacy generator does, so that a seed gives ONNX's own numbers.
class FractionSource {
 public:
  explicit FractionSource(std::uint32_t seed) {
    for (std::uint32_t i = 0; i < kernels::Twister::kWords; seed = 1812433253 * (seed ^ (seed >> 30)) + i)
      twister_.state[i++] = seed;
  }

  /// From 0 up to 1.
  double draw() {
    if (used_ == twister_.fractions.size()) {
      kernels::twist(twister_);
      used_ = 0;
    }
    return twister_.fractions[used_++];
  }

 private:
  kernels::Twister twister_;
  std::size_t used_ = kernels::Twister::kWords / 2;
};

}  // namespace tercel
