#pragma once

#include <optional>
#include <string>

#include "optimize/rewriter.h"

namespace tercel {

/// Keys or values of [batch, heads, length, size], with each head repeated for the queries that share it.
struct RepeatedHeads {
  std::string source;
  int64_t repeats;
};

/// Matches PyTorch's `repeat_kv`: an Unsqueeze, an Expand and a Reshape.
std::optional<RepeatedHeads> as_repeated_heads(const std::string& name, const Rewriter& rewriter);

}  // namespace tercel
