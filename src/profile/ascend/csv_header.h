// The columns of Ascend's CSVs, under all the headings that they have had.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dataset/fields.h"

namespace tercel {

enum class CaptureColumn : std::uint8_t {
  Name,
  Type,
  Core,
  State,
  Start,
  Duration,
  Device,
  Stream,
  TaskId,
  Step,
  Blocks,
  MixBlocks,
  InputShapes,
  InputTypes,
  InputFormats,
  OutputShapes,
  OutputTypes,
  OutputFormats,
  Count,
  Total,
  Min,
  Max,
  Other,
};

struct CaptureHeader {
  static constexpr std::size_t kAbsent = SIZE_MAX;

  Dialect dialect;
  std::vector<std::string> headings;
  /// Where each column is in a row.
  std::array<std::size_t, static_cast<std::size_t>(CaptureColumn::Other)> positions{};

  std::size_t position(CaptureColumn column) const { return positions[static_cast<std::size_t>(column)]; }
  bool has(CaptureColumn column) const { return position(column) != kAbsent; }
  const std::string& heading(CaptureColumn column) const { return headings[position(column)]; }
  /// True of `op_statistic`, whose rows are sums.
  bool has_only_totals() const { return !has(CaptureColumn::Duration); }
  /// True of `task_time`, whose rows are all that the device did, and not only operators.
  bool has_raw_tasks() const;
  /// The usual name of such a file, such as "kernel_details.csv".
  std::string_view kind() const;
};

/// Absent unless `line` names the columns that one of the kinds of file must have.
std::optional<CaptureHeader> parse_capture_header(std::string_view line);

/// What a heading has in brackets: "us" for "Duration(us)". Empty if there are none.
std::string unit_of_heading(std::string_view heading);

}  // namespace tercel
