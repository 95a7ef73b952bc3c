// The operator table, which the JSON and the CSV both give.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/json/json_writer.h"
#include "profile/report.h"

namespace tercel {

/// Written as microseconds.
struct NanosecondCell {
  std::int64_t count = 0;
};

/// With ';' between tensors and ',' between sizes.
struct ShapesCell {
  std::string_view text;
};

/// The first alternative is what the source does not record.
using ReportCell = std::variant<std::monostate, bool, std::int64_t, double, NanosecondCell, std::string_view,
                                ShapesCell, std::span<const std::string>>;

struct NamedCell {
  std::string_view column;
  ReportCell value;
};

ReportCell text_cell(const TaskTable& table, TextId id);
ReportCell cell_unless_empty(std::string_view text);
/// To three decimals.
ReportCell rounded_cell(double number);
ReportCell time_cell(std::optional<std::int64_t> ns);

/// All rows of a report have the same columns.
std::vector<NamedCell> operator_cells(const TaskTable& table, const OperatorRow& row);
std::vector<NamedCell> tensor_cells(const TaskTable& table, const TaskRow& task);
std::vector<std::string_view> operator_columns(const TaskTable& table);

void write_cell(JsonWriter& json, std::string_view key, const ReportCell& cell);

}  // namespace tercel
