#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "kernels/attention.h"
#include "ops/step_spec.h"

namespace tercel {

/// How queries, keys or values are read in place from an input.
struct OperandView {
  bool operator==(const OperandView&) const = default;

  /// The input's axis behind each of the operand's. If one is left out, `part` is the position along it.
  std::vector<int64_t> axes;
  int64_t part = 0;
};

/// MatMul(Softmax(Where(condition, scale * MatMul(Q, K), fill) + bias), V) on floats, broadcasting as those
/// do. The inputs are Q, K, V, the condition and the bias; the last two may be left out.
struct PatternAttentionSpec {
  bool operator==(const PatternAttentionSpec&) const = default;
  static std::string_view name() { return "FusedAttention"; }
  static std::string_view familiar_type() { return "Attention"; }
  static Traits traits() { return kHidesRounding; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;

  /// Q, K and V. The last axis of Q stays last.
  std::array<OperandView, 3> operands;
  /// Transposes the result, whose last axis stays last.
  std::vector<int64_t> output_axes;
  kernels::ScoreRule rule;
  /// Each head of K and of V, along their axis 1 of 4, stands for this many in a row.
  int64_t repeats = 1;
};

}  // namespace tercel
