#pragma once

#include "kernels/activation.h"
#include "kernels/int8/requantization.h"

namespace tercel::kernels {

/// What a kernel does to its sums before they leave the cache: activation(sum + bias + residual).
struct Epilogue {
  /// One for each column or channel, or null. A product of integers must have them.
  const float* bias = nullptr;
  /// Laid out like the result, or null.
  const float* residual = nullptr;
  Activation activation;
  /// Only for a product of integers.
  IntegerEpilogue integers;

  std::int64_t result_bytes() const {
    return integers.constants && gives_bytes(integers.constants->result) ? 1 : 4;
  }
  /// Whether something is left to do once a tile is stored.
  bool needs_pass() const {
    const Requantization* constants = integers.constants;
    return !activation.fits_in_registers() || (constants && (constants->table || constants->with_residual));
  }
};

/// Does what is left, to `count` elements of the result `y` from `first` on.
void finish_pass(const Epilogue& epilogue, void* y, std::int64_t first, std::int64_t count);

}  // namespace tercel::kernels
