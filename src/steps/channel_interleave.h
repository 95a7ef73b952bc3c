#pragma once

#include <vector>

#include "ops/step_spec.h"

namespace tercel {

/// A channel shuffle, which can also stand for the Concat before it and the Split after it. Along the last
/// axis, it takes one float or unsigned byte from each input in turn.
struct InterleaveSpec {
  /// The first channel that it takes of each input.
  std::vector<int64_t> starts;
  /// How many it takes of each.
  int64_t count = 0;

  static std::string_view name() { return "Interleave"; }
  static std::string_view familiar_type() { return "ChannelShuffle"; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const InterleaveSpec&) const = default;
};

}  // namespace tercel
