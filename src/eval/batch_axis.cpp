#include "eval/batch_axis.h"

#include <algorithm>

#include "base/ascii.h"
#include "eval/axis_trace.h"

namespace tercel {
namespace {

/// In order of preference. A vector of fixed length is one sample, and a size that repeats is a square's.
std::vector<size_t> possible_batch_axes(const std::vector<Dimension>& axes) {
  std::vector<size_t> possible;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto has_same_name = [&](const Dimension& other) { return other.name == axes[i].name; };
    const bool repeats =
        !is_placeholder_name(axes[i].name) && std::count_if(axes.begin(), axes.end(), has_same_name) > 1;
    if (axes[i].size ? i == 0 && axes.size() > 1 : !repeats)
      possible.insert(is_called_batch(axes[i]) ? possible.begin() : possible.end(), i);
  }
  return possible;
}

}  // namespace

BatchAxis find_batch_axis(const Analysis& analysis, const ValueSpec& input) {
  if (input.element_type == DataType::Undefined) return {};
  if (!input.shape) return {0, "an input that declares no shape"};
  BatchAxis found;
  for (const size_t axis : possible_batch_axes(*input.shape)) {
    const AxisTrace trace = trace_axis(analysis, input.name, static_cast<int64_t>(axis));
    if (trace.use == AxisTrace::Use::Along) continue;
    // Either of the two may be the batch.
    if (found.axis) return {};
    found = {axis, trace.node, trace.leads_first_output};
    const Dimension& size = (*input.shape)[axis];
    if (trace.use == AxisTrace::Use::Apart || size.size || is_called_batch(size)) break;
  }
  return found;
}

bool is_called_batch(const Dimension& axis) {
  return in_lower_case(axis.name).find("batch") != std::string::npos;
}

}  // namespace tercel
