#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "optimize/rewriter.h"

namespace tercel {

/// Queries, keys or values as a view of an earlier tensor, before it was transposed, split and scaled.
struct AttentionOperand {
  std::string source;
  /// The axis of `source` behind each of the operand's. If one is left out, `part` is the position along it.
  std::vector<int64_t> axes;
  int64_t part = 0;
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
