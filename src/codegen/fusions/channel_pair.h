#pragma once

#include "ops/step_spec.h"

namespace tercel {

/// x * a + b, or (x - a) / b, on floats of shape [outer, channels, inner]. The constants a and b are inputs 1
/// and 2, and have a number for each channel.
struct ChannelPairSpec {
  bool standardizes = false;
  int64_t outer = 1;
  int64_t channels = 1;
  int64_t inner = 1;

  static std::string_view name() { return "ChannelPair"; }
  std::string_view familiar_type() const { return standardizes ? "Sub" : "Mul"; }
  static std::unique_ptr<Operator> make(const NodeContext& node);
  bool operator==(const ChannelPairSpec&) const = default;
};

}  // namespace tercel
