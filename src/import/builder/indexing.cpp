#include "import/builder/indexing.h"

#include <algorithm>

#include "tensor/access.h"

namespace tercel {
namespace {

using enum Subscript::Kind;

/// One of Slice's inputs, from a part for each axis.
GraphValue joined_bounds(GraphBuilder& graph, std::string_view role, const GraphValues& parts) {
  const GraphValue joined = parts.size() == 1 ? parts.front() : graph.concat(parts, 0);
  const std::optional<Tensor> known = graph.contents_of(joined);
  return known ? graph.constant(role, *known) : joined;
}

GraphValue sliced_by(GraphBuilder& graph, const GraphValue& x,
                     const std::vector<std::pair<int64_t, const Subscript*>>& ranges) {
  GraphValues starts;
  GraphValues ends;
  Ints axes;
  Ints steps;
  for (const auto& [axis, range] : ranges) {
    require(range->step != 0, "a slice's step cannot be 0");
    if (range->begin.name.empty() && range->end.name.empty() && range->step == 1) continue;
    const bool ascends = range->step > 0;
    starts.push_back(range->begin.name.empty() ? graph.ints("first", {ascends ? 0 : -1}) : range->begin);
    ends.push_back(range->end.name.empty() ? graph.ints("last", {ascends ? INT64_MAX : INT64_MIN})
                                           : range->end);
    axes.push_back(x.stored_axis(axis));
    steps.push_back(range->step);
  }
  if (axes.empty()) return x;
  return graph.node("Slice", {x, joined_bounds(graph, "starts", starts), joined_bounds(graph, "ends", ends),
                              graph.ints("axes", axes), graph.ints("steps", steps)});
}

}  // namespace

GraphValue subscripted(GraphBuilder& graph, GraphValue x, std::span<const Subscript> subscripts) {
  const auto count = [&](Subscript::Kind kind) {
    return std::ranges::count(subscripts, kind, &Subscript::kind);
  };
  const int64_t unnamed_axes = x.rank() - count(Range) - count(Index);
  require(unnamed_axes >= 0, "there are {} indices for a tensor of shape {}", x.rank() - unnamed_axes,
          list_text(x.shape));
  require(count(Ellipsis) <= 1, "an index may have only one ellipsis");

  std::vector<std::pair<int64_t, const Subscript*>> ranges;
  std::vector<std::pair<int64_t, const Subscript*>> indices;
  Ints new_axes;
  int64_t axis = 0;
  int64_t result_axis = 0;
  for (const Subscript& each : subscripts) {
    if (each.kind == Range) ranges.emplace_back(axis, &each);
    if (each.kind == Index) indices.emplace_back(axis, &each);
    if (each.kind == NewAxis) new_axes.push_back(result_axis);
    const int64_t width = each.kind == Ellipsis ? unnamed_axes : 1;
    axis += each.kind == NewAxis ? 0 : width;
    result_axis += each.kind == Index ? 0 : width;
  }
  x = sliced_by(graph, x, ranges);
  // From the last, so that the earlier axes keep their numbers.
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    const GraphValue& position = index->second->begin;
    const std::optional<Tensor> known = graph.contents_of(position);
    x = graph.node(
        "Gather",
        {graph.plain(x), known ? graph.constant("index", known->reshape({})) : graph.squeeze(position, 0)},
        {int_attribute("axis", index->first)});
  }
  return graph.unsqueeze(x, new_axes);
}

}  // namespace tercel
