#pragma once

#include "kernels/element_loops.h"

namespace tercel::kernels {

/// The part of `element_loop` that computes in vectors of doubles: their own functions, and float32's Pow.
ElementLoop loop_through_doubles(ElementFunction function, DataType type);

struct DoubleLayerNorm {
  std::int64_t length = 0;
  const double* scale = nullptr;
  /// It may be null.
  const double* bias = nullptr;
  double epsilon = 0;
  bool centers = true;
};

/// These two are for one row.
void layer_norm_doubles(const DoubleLayerNorm& norm, const double* x, double* y);
void softmax_doubles(const double* x, double* y, std::int64_t length);

}  // namespace tercel::kernels
