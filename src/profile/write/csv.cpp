#include "profile/write/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "profile/write/columns.h"

namespace tercel {
namespace {

/// Spreadsheets skip white space before a sign, and in East Asian locales take the full-width signs too.
bool could_start_formula(std::string_view text) {
  constexpr std::array kSigns{"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
  if (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') return true;
  return text.starts_with('"') ||
         std::any_of(kSigns.begin(), kSigns.end(), [&](const char* sign) { return text.starts_with(sign); });
}

/// Where the locale's separator is not the comma, Excel ignores our quotes and starts a cell after each of
/// these, so what follows them needs the apostrophe too.
std::string csv_text(std::string_view bytes) {
  constexpr std::string_view kCellBreaks = ";\t\r\n";
  const std::string text = valid_utf8(bytes);
  std::string cell;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts_cell = i == 0 || kCellBreaks.find(text[i - 1]) != std::string_view::npos;
    if (starts_cell && could_start_formula(std::string_view(text).substr(i))) cell += '\'';
    cell.append(text[i] == '"' ? 2 : 1, text[i]);
  }
  return cell.find_first_of(",\";\t\r\n") == std::string::npos ? cell : fmt::format("\"{}\"", cell);
}

struct CsvCellWriter {
  std::string operator()(std::monostate /*unknown*/) const { return ""; }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(std::int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return fmt::format("{}", value); }
  std::string operator()(NanosecondCell time) const { return decimal_text(time.count); }
  std::string operator()(std::string_view text) const { return csv_text(text); }
  std::string operator()(std::span<const std::string> texts) const { return csv_text(join(texts, ";")); }
  /// Without the brackets, a spreadsheet would read the shape 32,128 as a number.
  std::string operator()(ShapesCell shapes) const {
    std::string text = "[";
    for (const char c : shapes.text) text += c == ';' ? std::string("];[") : std::string(1, c);
    return csv_text(text + "]");
  }
};

}  // namespace

void write_operator_csv(const ProfileReport& report, const TextSink& sink) {
  // Excel takes a file for UTF-8 only if it starts with this.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::vector<std::string_view> columns = operator_columns(*report.table);
  std::vector<std::string> cells(columns.begin(), columns.end());
  sink(kByteOrderMark);
  sink(join(cells, ",") + "\r\n");
  for (const OperatorRow& row : report.operators) {
    cells.clear();
    for (const NamedCell& cell : operator_cells(*report.table, row))
      cells.push_back(std::visit(CsvCellWriter(), cell.value));
    sink(join(cells, ",") + "\r\n");
  }
}

}  // namespace tercel
