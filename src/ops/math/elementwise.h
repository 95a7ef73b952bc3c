// What the element-wise operators share with each other and with the reductions.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "ops/common/share_runs.h"
#include "ops/registry.h"

namespace tercel {

/// Calls `body(begin, end)` for ranges that cover `count` elements, and that start at whole cache lines.
template <class Body>
void share_elements(WatchedPool& pool, int64_t count, int64_t element_cost, const Body& body) {
  constexpr int64_t kGrain = 256;
  pool.parallel_for(ceil_div(count, kGrain), kGrain * element_cost,
                    [&](int64_t begin, int64_t end, int /*thread*/) {
                      body(begin * kGrain, std::min(end * kGrain, count));
                    });
}

/// For work along the middle axis of `split`: calls `body(outer, column, columns)` for strips that cover the
/// other two.
template <class Body>
void share_columns(WatchedPool& pool, const AxisSplit& split, int64_t element_cost, const Body& body) {
  constexpr int64_t kStrip = 64;
  const int64_t strips = ceil_div(split.inner, kStrip);
  const int64_t cost = element_cost * split.length * std::min(kStrip, split.inner);
  share_runs(pool, split.outer, strips, cost, [&](int64_t outer, int64_t first, int64_t count) {
    body(outer, first * kStrip, std::min(count * kStrip, split.inner - first * kStrip));
  });
}

/// The task that calls `kernel(x, y, count)` on parts of the float input 0 and output 0.
template <class Kernel>
Task float_map_task(const InferContext& context, int64_t element_cost, Kernel kernel) {
  return [count = element_count(context.output_sizes(0)), element_cost, kernel](RunContext& run) {
    const float* x = run.floats(0);
    float* y = run.output_floats(0);
    share_elements(run.pool(), count, element_cost,
                   [&](int64_t begin, int64_t end) { kernel(x + begin, y + begin, end - begin); });
  };
}

/// The shape that all inputs broadcast to.
Dims broadcast_inputs(const InferContext& context);

/// One element of the output from the matching ones of the inputs, or nothing if it cannot be told.
using ElementRule = FunctionRef<std::optional<Dim>(std::span<const Dim> operands)>;

/// Follows shape arithmetic through an element-wise node whose output shape is set.
void follow_elementwise(InferContext& context, ElementRule rule);

/// Before opset 7, `axis` said where input 1 lines up with input 0. This decomposition appends the axes that
/// make NumPy's rule do the same, so that nothing after loading has to know.
std::string align_legacy_operand(const NodeContext& node);
/// For the nodes that `align_legacy_operand` leaves alone.
void ignore_legacy_broadcast(const NodeContext& node);

/// Registers an operator of two inputs that are broadcast together.
template <class Op, class... Arguments>
void add_binary(OpRegistry& registry, std::string_view name, int64_t since, const Traits& traits,
                Arguments... arguments) {
  const Schema schema{.since = since, .inputs = {2}, .traits = traits};
  registry.add<Op>(name, schema, arguments...);
  if (since < 7) registry.add_decomposition(name, schema, align_legacy_operand);
}

}  // namespace tercel
