// Follows one axis of an input through a graph.
#pragma once

#include <string>

#include "optimize/analysis.h"

namespace tercel {

struct AxisTrace {
  /// From the weakest finding to the strongest.
  enum class Use {
    /// Each node treats the slices along the axis apart, and alike.
    Apart,
    /// Some node cannot be followed.
    Unclear,
    /// Some node works along the axis, as a recurrent layer does along time.
    Along,
  };

  Use use = Use::Apart;
  /// Describes that node.
  std::string node;
  /// Whether it is the first axis of the first output.
  bool leads_first_output = false;
};

/// The input must have a shape with that axis.
AxisTrace trace_axis(const Analysis& analysis, const std::string& input, std::int64_t axis);

}  // namespace tercel
