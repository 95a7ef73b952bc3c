#pragma once

#include "kernels/recurrent.h"
#include "ops/common/packed_matrix.h"
#include "ops/recurrent/sweep.h"

namespace tercel {

/// One step of the whole batch, on the fast path.
struct FastStep {
  const Sweep<float>& sweep;
  const RecurrentLayout& layout;
  WatchedPool& pool;
  /// This direction's packed R and its activations, and the recurrence bias that is not in `sums` yet.
  const float* recurrence;
  int64_t gates;
  const kernels::GateActivation* activations;
  const float* separate_bias;
  /// The gates' sums, which start as the input's share with the biases. Items are `stride` apart.
  float* sums;
  int64_t stride;
  int64_t time;
  /// As in `kernels::CellStep`.
  const float* peepholes;
  bool couples_gates;

  /// Multiplies the states by the weights that `update` needs, and applies it to the active items.
  void advance(kernels::CellUpdate update) const;
};

}  // namespace tercel
