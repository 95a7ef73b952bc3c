#include "profile/run_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/text.h"

namespace tercel {
namespace {

/// A value that is not a tensor has "?" for its shape and its type.
TensorTexts texts_of_layouts(const std::vector<TensorLayout>& layouts, TextPool& texts) {
  std::vector<std::string> shapes;
  std::vector<std::string> types;
  for (const TensorLayout& layout : layouts) {
    const bool is_tensor = layout.type != DataType::Undefined;
    shapes.push_back(is_tensor ? fmt::to_string(fmt::join(layout.shape, ",")) : "?");
    types.emplace_back(is_tensor ? to_string(layout.type) : "?");
  }
  if (layouts.empty()) return {};
  return {.shapes = texts.add(join(shapes, ";")), .types = texts.add(join(types, ";"))};
}

}  // namespace

TaskTable table_of_run(RunProfile run, std::string title) {
  TaskTable table{.kind = "Tercel run", .title = std::move(title)};
  std::int64_t start_ns = 0;
  for (const StepProfile& step : run.steps) {
    const std::int64_t duration_ns = std::llround(step.median_us * 1e3);
    table.tasks.push_back({.name = table.texts.add(step.name),
                           .type = table.texts.add(step.type),
                           .core = table.texts.add("CPU"),
                           .sources = table.texts.add(join(step.nodes, "\n")),
                           .state = step.dynamic_cause.empty() ? ShapeState::Static : ShapeState::Dynamic,
                           .start_ns = start_ns,
                           .duration_ns = duration_ns,
                           .inputs = texts_of_layouts(step.inputs, table.texts),
                           .outputs = texts_of_layouts(step.outputs, table.texts)});
    start_ns += duration_ns;
  }
  table.run = std::move(run);
  return table;
}

}  // namespace tercel
