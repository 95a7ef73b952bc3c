#include "profile/write/columns.h"

#include <cmath>

namespace tercel {
namespace {

template <class Cell, class Number>
ReportCell cell_if_known(const std::optional<Number>& number) {
  return number ? ReportCell(static_cast<Cell>(*number)) : ReportCell();
}

ReportCell shapes_cell(const TaskTable& table, TextId id) {
  return id == TextId::Unknown ? ReportCell() : ReportCell(ShapesCell{table.texts[id]});
}

std::vector<NamedCell> cells_of_operator(const TaskTable& table, const OperatorRow& row, const TaskRow& task,
                                         const StepProfile* step) {
  std::vector<NamedCell> cells{{"name", text_cell(table, task.name)},
                               {"type", text_cell(table, task.type)},
                               {"state", to_string(task.state)},
                               {"core", text_cell(table, task.core)},
                               {"tasks", row.total.tasks},
                               {"total_us", time_cell(row.total.ns)},
                               {"median_us", time_cell(row.median_ns)},
                               {"min_us", time_cell(row.min_ns)},
                               {"max_us", time_cell(row.max_ns)},
                               {"blocks", cell_if_known<std::int64_t>(task.blocks)}};
  for (const NamedCell& cell : tensor_cells(table, task)) cells.push_back(cell);
  cells.insert(cells.end(), {{"shapes_varied", cell_if_known<bool>(row.shapes_varied)},
                             {"nodes", std::span(row.nodes)},
                             {"cause", cell_unless_empty(row.cause)}});
  if (!step) return cells;
  cells.insert(cells.end(), {{"kernel", std::string_view(step->kernel)},
                             {"p10_us", rounded_cell(step->p10_us)},
                             {"p90_us", rounded_cell(step->p90_us)},
                             {"flops", cell_if_known<std::int64_t>(step->flops)},
                             {"bytes", step->bytes},
                             {"share_of_peak", cell_if_known<double>(step->share_of_peak)},
                             {"live_bytes", step->live_bytes}});
  return cells;
}

struct JsonCellWriter {
  JsonWriter& json;

  void operator()(std::monostate /*unknown*/) const { json.null(); }
  void operator()(bool value) const { json.boolean(value); }
  void operator()(std::int64_t value) const { json.integer(value); }
  void operator()(double value) const { json.number(value); }
  void operator()(NanosecondCell time) const { json.decimal(time.count); }
  void operator()(std::string_view text) const { json.string(text); }
  void operator()(ShapesCell shapes) const { json.string(shapes.text); }
  void operator()(std::span<const std::string> texts) const {
    json.list(texts, [&](const std::string& text) { json.string(text); });
  }
};

}  // namespace

ReportCell text_cell(const TaskTable& table, TextId id) {
  return id == TextId::Unknown ? ReportCell() : ReportCell(table.texts[id]);
}

ReportCell cell_unless_empty(std::string_view text) { return text.empty() ? ReportCell() : ReportCell(text); }

ReportCell rounded_cell(double number) { return std::round(number * 1e3) / 1e3; }

ReportCell time_cell(std::optional<std::int64_t> ns) {
  return ns ? ReportCell(NanosecondCell{*ns}) : ReportCell();
}

std::vector<NamedCell> operator_cells(const TaskTable& table, const OperatorRow& row) {
  const StepProfile* step = table.run ? &table.run->steps[row.example] : nullptr;
  return cells_of_operator(table, row, table.tasks[row.example], step);
}

std::vector<NamedCell> tensor_cells(const TaskTable& table, const TaskRow& task) {
  return {{"input_shapes", shapes_cell(table, task.inputs.shapes)},
          {"input_types", text_cell(table, task.inputs.types)},
          {"input_formats", text_cell(table, task.inputs.formats)},
          {"output_shapes", shapes_cell(table, task.outputs.shapes)},
          {"output_types", text_cell(table, task.outputs.types)},
          {"output_formats", text_cell(table, task.outputs.formats)}};
}

std::vector<std::string_view> operator_columns(const TaskTable& table) {
  const StepProfile step;
  std::vector<std::string_view> columns;
  for (const NamedCell& cell : cells_of_operator(table, {}, {}, table.run ? &step : nullptr))
    columns.push_back(cell.column);
  return columns;
}

void write_cell(JsonWriter& json, std::string_view key, const ReportCell& cell) {
  std::visit(JsonCellWriter{json.key(key)}, cell);
}

}  // namespace tercel
