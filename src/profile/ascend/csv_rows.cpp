#include "profile/ascend/csv_rows.h"

#include <algorithm>

#include "base/error.h"
#include "base/excerpt.h"
#include "base/text.h"
#include "formats/recording/file_format.h"

namespace tercel {
namespace {

constexpr std::int64_t kMostTitleLines = 100;
constexpr std::size_t kOpeningBytes = 32 << 10;
constexpr std::size_t kLongestQuotedBytes = 1 << 20;

std::string_view without_carriage_returns(std::string_view line) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

bool has_no_cell_text(std::string_view line) {
  return line.find_first_not_of(" \t,;|\"\x1A") == std::string_view::npos;
}

}  // namespace

CaptureRows::CaptureRows(const std::filesystem::path& path) : file_(path.string()), lines_(path, "utf-8") {
  find_header();
  for (const std::size_t position : header_.positions) {
    if (position != CaptureHeader::kAbsent) cells_.resize(std::max(cells_.size(), position + 1));
  }
  buffers_.resize(cells_.size());
  find_units();
  read_opening();
}

void CaptureRows::find_header() {
  while (lines_.line_number() < kMostTitleLines) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line) break;
    if (std::optional<CaptureHeader> header = parse_capture_header(without_line_end(*line))) {
      header_ = std::move(*header);
      return;
    }
  }
  fail(
      ErrorCode::InvalidArgument,
      "{} is not a profile: no header names the columns 'Name' and 'Duration(us)', as in kernel_details.csv, "
      "or 'Op Name' and 'Task Duration(us)', as in op_summary.csv, "
      "or 'kernel_name' and 'task_time(us)', as in task_time.csv, "
      "or 'OP Type', 'Count' and 'Total Time(us)', as in op_statistic.csv{}",
      file_,
      first_bytes(file_, 64).find('\0') == std::string::npos ? "" : "; if it is text, save it as UTF-8");
}

void CaptureRows::find_units() {
  using enum CaptureColumn;
  shifts_.resize(cells_.size());
  for (const CaptureColumn column : {Start, Duration, Total, Min, Max}) {
    if (!header_.has(column)) continue;
    const std::string unit = unit_of_heading(header_.heading(column));
    const bool is_micro = unit.empty() || unit == "us" || unit == "\u00B5s" || unit == "\u03BCs";
    if (!is_micro && unit != "ns" && unit != "ms") {
      fail(ErrorCode::InvalidArgument, "{}:{}: the unit of column {} should be us, ns or ms", file_,
           lines_.line_number(), quoted_excerpt(header_.heading(column)));
    }
    shifts_[header_.position(column)] = is_micro ? 3 : unit == "ms" ? 6 : 0;
  }
}

void CaptureRows::read_opening() {
  for (std::size_t bytes = 0; bytes < kOpeningBytes;) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line) break;
    opening_.push_back({lines_.line_number(), std::string(without_carriage_returns(*line))});
    bytes += line->size() + 1;
  }
  // Only times are asked, since a shape such as 16,256 looks like a number too.
  std::vector<NumberedLine> times;
  const auto has_comma = [&](CaptureColumn column) {
    return text(column).value_or("").find(',') != std::string_view::npos;
  };
  for (const NumberedLine& line : opening_) {
    split(line.text);
    trusted_cells_ = cell_count_;
    using enum CaptureColumn;
    for (const CaptureColumn column : {Start, Duration, Total, Min, Max}) {
      const CellText cell = text(column);
      if (cell && !(column == Start && has_comma(Duration))) {
        times.push_back({line.number, fmt::format("\"{}\"", *cell)});
      }
    }
  }
  Dialect& dialect = header_.dialect;
  dialect.decimal_mark = choose_decimal_mark(times, dialect, file_, DataOptions());
  if (dialect.decimal_mark == 0) dialect.decimal_mark = dialect.separator == ';' ? ',' : '.';
}

std::optional<std::string_view> CaptureRows::next_line() {
  if (opening_used_ < opening_.size()) {
    line_ = opening_[opening_used_].number;
    return opening_[opening_used_++].text;
  }
  const std::optional<std::string_view> line = lines_.next();
  line_ = lines_.line_number();
  return line ? std::optional(without_carriage_returns(*line)) : std::nullopt;
}

bool CaptureRows::split(std::string_view line) {
  const Dialect& dialect = header_.dialect;
  const std::size_t width = header_.headings.size();
  for (cell_count_ = 0;; line.remove_prefix(1)) {
    // Half of a row is counters, which need only be counted.
    if (cell_count_ == cells_.size() && cell_count_ < width && line.find('"') == std::string_view::npos &&
        cell_count_ + std::count(line.begin(), line.end(), dialect.separator) + 1 == width) {
      cell_count_ = width;
      return true;
    }
    const bool is_used = cell_count_ < cells_.size();
    const Field field = take_field(line, dialect, is_used ? buffers_[cell_count_] : spare_buffer_);
    if (is_used) cells_[cell_count_] = field.text;
    if (cell_count_ < width || !field.text.empty()) ++cell_count_;
    if (line.empty()) return !field.has_open_quote;
  }
}

void CaptureRows::split_with_next_lines(std::string_view first) {
  const std::int64_t first_line = line_;
  joined_lines_ = first;
  for (bool is_open = true; is_open && joined_lines_.size() < kLongestQuotedBytes;) {
    const std::optional<std::string_view> line = next_line();
    if (!line) break;
    joined_lines_.append("\n").append(*line);
    is_open = std::count(line->begin(), line->end(), '"') % 2 == 0;
    if (!is_open && split(joined_lines_)) {
      line_ = first_line;
      return;
    }
  }
  fail(ErrorCode::InvalidArgument,
       "{}:{}: a quote is never closed; if the file was cut short, delete this line", file_, first_line);
}

void CaptureRows::check_cell_count() {
  const std::size_t width = header_.headings.size();
  const std::size_t through_time =
      header_.position(header_.has_only_totals() ? CaptureColumn::Total : CaptureColumn::Duration) + 1;
  trusted_cells_ = is_short() ? through_time : width;
  // A time at the very end of a short row may have lost digits.
  if (cell_count_ == width || (is_short() && cell_count_ > through_time)) return;
  fail(ErrorCode::InvalidArgument, "{}:{}: the row has {}, but the header has {}; {}", file_, line_,
       counted(static_cast<std::int64_t>(cell_count_), "cell"), width,
       is_short() ? "if it is a note, or the file was cut short, delete this line"
                  : fmt::format("put quotes around each cell that holds a '{}'", header_.dialect.separator));
}

bool CaptureRows::next() {
  const CaptureColumn label = header_.has_only_totals() ? CaptureColumn::Count : CaptureColumn::Duration;
  while (const std::optional<std::string_view> line = next_line()) {
    if (has_no_cell_text(*line)) continue;
    if (!split(*line)) split_with_next_lines(*line);
    check_cell_count();
    // Slices that were joined into one file repeat the header.
    if (text(label) != header_.heading(label)) return true;
  }
  return false;
}

CellText CaptureRows::text(CaptureColumn column) const {
  const std::size_t position = header_.position(column);
  return position < trusted_cells_ ? CellText(cells_[position]) : std::nullopt;
}

std::optional<ExactDecimal> CaptureRows::decimal(CaptureColumn column, int shift) const {
  const CellText cell = text(column);
  if (!cell || !cell_has_value(cell)) return std::nullopt;
  std::optional<ExactDecimal> value = parse_exact_decimal(*cell, header_.dialect.decimal_mark, shift);
  // The tab after a start time makes it text to a spreadsheet, so it keeps its point among decimal commas.
  if (!value && column == CaptureColumn::Start) value = parse_exact_decimal(*cell, '.', shift);
  if (!value) refuse(column, "a number that fits in 64 bits, or N/A");
  return value;
}

std::optional<ExactDecimal> CaptureRows::time(CaptureColumn column) const {
  if (!header_.has(column)) return std::nullopt;
  const std::optional<ExactDecimal> value = decimal(column, shifts_[header_.position(column)]);
  if (value && value->value < 0) refuse(column, "a time that is not negative");
  return value;
}

std::optional<std::uint32_t> CaptureRows::number(CaptureColumn column) const {
  constexpr std::int64_t kThousandths = 1000;
  const std::optional<ExactDecimal> value = decimal(column, 3);
  if (!value || value->value == -kThousandths) return std::nullopt;
  if (value->value < 0 || value->value % kThousandths != 0 || value->value / kThousandths > UINT32_MAX) {
    refuse(column, "a whole number from 0 to 4294967295, or N/A");
  }
  return static_cast<std::uint32_t>(value->value / kThousandths);
}

void CaptureRows::refuse(CaptureColumn column, std::string_view expected) const {
  fail(ErrorCode::InvalidArgument, "{}:{}: column {} has {}, but should have {}", file_, line_,
       quoted_excerpt(header_.heading(column)), quoted_excerpt(text(column).value_or("")), expected);
}

}  // namespace tercel
