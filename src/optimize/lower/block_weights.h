#pragma once

#include <optional>

#include "optimize/rewriter.h"

namespace tercel {

/// For a MatMul or Gemm whose weights a DequantizeLinear makes from blocks: the step for `a` times those.
std::optional<Node> blocked_product(const Node& node, const std::string& a, const Rewriter& rewriter);

}  // namespace tercel
