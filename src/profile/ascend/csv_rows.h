#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/dataset/dialect.h"
#include "formats/dataset/line_reader.h"
#include "profile/ascend/cell_text.h"
#include "profile/ascend/csv_header.h"
#include "profile/ascend/exact_decimal.h"

namespace tercel {

/// Streams the rows of one of Ascend's CSVs. Errors name the file, the line and the column.
class CaptureRows {
 public:
  explicit CaptureRows(const std::filesystem::path& path);

  const CaptureHeader& header() const { return header_; }
  /// Moves to the next row. False at the end.
  bool next();
  std::int64_t line() const { return line_; }
  /// Whether the row has fewer cells than the header. Those after its time may have moved, so they are
  /// absent.
  bool is_short() const { return cell_count_ < header_.headings.size(); }

  CellText text(CaptureColumn column) const;
  /// In nanoseconds. Absent for an empty cell or "N/A".
  std::optional<ExactDecimal> time(CaptureColumn column) const;
  /// An id or a count. Also absent for -1.
  std::optional<std::uint32_t> number(CaptureColumn column) const;

  [[noreturn]] void refuse(CaptureColumn column, std::string_view expected) const;

 private:
  void find_header();
  void read_opening();
  void find_units();
  std::optional<std::string_view> next_line();
  /// False if a quote is still open at the end.
  bool split(std::string_view line);
  void split_with_next_lines(std::string_view first);
  void check_cell_count();
  std::optional<ExactDecimal> decimal(CaptureColumn column, int shift) const;

  std::string file_;
  LineReader lines_;
  CaptureHeader header_;
  /// The first rows, which were read ahead to find the decimal mark.
  std::vector<NumberedLine> opening_;
  std::size_t opening_used_ = 0;
  std::int64_t line_ = 0;

  /// These three reach as far as the last column that is used.
  std::vector<std::string_view> cells_;
  std::vector<std::string> buffers_;
  /// The power of ten that turns a cell into nanoseconds.
  std::vector<int> shifts_;
  std::size_t cell_count_ = 0;
  std::size_t trusted_cells_ = 0;
  std::string spare_buffer_;
  std::string joined_lines_;
};

}  // namespace tercel
