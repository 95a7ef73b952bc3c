#pragma once

#include <string>

#include "optimize/rewriter.h"
#include "steps/attention/pattern_attention.h"

namespace tercel {

/// Queries, keys or values as a view of an earlier tensor, before it was transposed, split and scaled.
struct AttentionOperand {
  std::string source;
  OperandView view;
  double scale = 1;
};

/// What an operand's role allows.
struct OperandFreedom {
  bool scales = false;
  bool moves_last_axis = false;
};

/// Follows `name`, whose rank must be known, back as far as it stays a view.
AttentionOperand trace_operand(const std::string& name, OperandFreedom freedom, const Rewriter& rewriter);

/// If `name` is a value times or over a constant of moderate size: that value. The factor joins `scale`.
const std::string* unscaled_value(const std::string& name, double& scale, const Rewriter& rewriter);

}  // namespace tercel
