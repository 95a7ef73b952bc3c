#pragma once

#include "steps/fused.h"

namespace tercel {

/// A product by one constant matrix. fused.h has its inputs, but here a residual of floats may broadcast.
struct MatMulSpec {
  /// The matrix is stored as [columns, depth].
  bool transposed = false;
  EpilogueSpec epilogue;
  /// Set if other steps have the same weights. The first product packs them.
  std::shared_ptr<PackedMatrix> shared;

  int64_t depth(const InputInfos& inputs) const { return inputs.sizes(kFusedWeights)[transposed ? 1 : 0]; }
  int64_t columns(const InputInfos& inputs) const { return inputs.sizes(kFusedWeights)[transposed ? 0 : 1]; }

  std::string_view name() const { return epilogue.integers ? "IntegerMatMul" : "PackedMatMul"; }
  static std::string_view familiar_type() { return "MatMul"; }
  static Traits traits() { return kHidesRounding; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const MatMulSpec&) const = default;
};

}  // namespace tercel
