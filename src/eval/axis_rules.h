// What each operator does with an axis of one of its inputs.
#pragma once

#include "eval/axis_trace.h"

namespace tercel {

/// Where a traced axis lies in a value. A Reshape may have merged it with the sizes before and after it.
struct AxisPlace {
  std::int64_t axis = 0;
  Dim before = 1;
  Dim after = 1;
};

struct AxisStep {
  AxisTrace::Use use = AxisTrace::Use::Apart;
  /// In each of the node's first outputs.
  std::vector<AxisPlace> places;
};

/// For a node without subgraphs, whose input number `input` has the axis at `place`.
AxisStep step_through(const Node& node, std::size_t input, const AxisPlace& place, const Analysis& analysis);

/// Whether `op_type` is among `names`, which have spaces between them.
bool is_one_of(std::string_view op_type, std::string_view names);

}  // namespace tercel
