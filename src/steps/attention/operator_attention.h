#pragma once

#include <memory>
#include <string_view>

#include "ops/attention/attention_options.h"
#include "ops/step_spec.h"

namespace tercel {

/// A `DotProductAttention`, with that operator's inputs and outputs, computed in float32.
struct OperatorAttentionSpec {
  bool operator==(const OperatorAttentionSpec&) const = default;
  static std::string_view name() { return "FusedAttention"; }
  std::string_view familiar_type() const {
    if (options.kind == AttentionOperator::GroupQuery) return "GroupQueryAttention";
    return options.kind == AttentionOperator::MultiHead ? "MultiHeadAttention" : "Attention";
  }
  static Traits traits() { return kHidesRounding; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;

  AttentionOptions options;
};

}  // namespace tercel
