#include "profile/ascend/csv_header.h"

#include <algorithm>
#include <utility>

#include "base/ascii.h"

namespace tercel {
namespace {

/// In lower case, and without spaces or underscores.
std::string plain_heading(std::string_view text) {
  std::string plain;
  for (const char c : text) {
    if (c != '_' && !is_ascii_space(c)) plain += ascii_lower(c);
  }
  return plain;
}

CaptureColumn column_of_heading(std::string_view heading) {
  using enum CaptureColumn;
  static constexpr auto kColumns =
      std::to_array<std::pair<std::string_view, CaptureColumn>>({{"name", Name},
                                                                 {"opname", Name},
                                                                 {"kernelname", Name},
                                                                 {"type", Type},
                                                                 {"optype", Type},
                                                                 {"acceleratorcore", Core},
                                                                 {"tasktype", Core},
                                                                 {"coretype", Core},
                                                                 {"kerneltype", Core},
                                                                 {"opstate", State},
                                                                 {"starttime", Start},
                                                                 {"taskstarttime", Start},
                                                                 {"taskstart", Start},
                                                                 {"duration", Duration},
                                                                 {"taskduration", Duration},
                                                                 {"tasktime", Duration},
                                                                 {"deviceid", Device},
                                                                 {"streamid", Stream},
                                                                 {"taskid", TaskId},
                                                                 {"stepid", Step},
                                                                 {"inferid", Step},
                                                                 {"blockdim", Blocks},
                                                                 {"blocknum", Blocks},
                                                                 {"mixblockdim", MixBlocks},
                                                                 {"mixblocknum", MixBlocks},
                                                                 {"inputshapes", InputShapes},
                                                                 {"inputdatatypes", InputTypes},
                                                                 {"inputformats", InputFormats},
                                                                 {"outputshapes", OutputShapes},
                                                                 {"outputdatatypes", OutputTypes},
                                                                 {"outputformats", OutputFormats},
                                                                 {"count", Count},
                                                                 {"totaltime", Total},
                                                                 {"mintime", Min},
                                                                 {"maxtime", Max}});
  const std::string plain = plain_heading(heading.substr(0, heading.find('(')));
  const auto* found =
      std::find_if(kColumns.begin(), kColumns.end(), [&](const auto& entry) { return entry.first == plain; });
  return found == kColumns.end() ? Other : found->second;
}

CaptureHeader header_split_at(char separator, std::string_view line) {
  CaptureHeader header;
  header.dialect.separator = separator;
  header.headings = split_fields(line, header.dialect).texts;
  header.positions.fill(CaptureHeader::kAbsent);
  for (std::size_t i = 0; i < header.headings.size(); ++i) {
    const CaptureColumn column = column_of_heading(header.headings[i]);
    if (column == CaptureColumn::Other) continue;
    // Beside "Block Num", "Block Dim" is the size of a SIMT block.
    if (!header.has(column) || plain_heading(header.headings[i]).ends_with("num")) {
      header.positions[static_cast<std::size_t>(column)] = i;
    }
  }
  return header;
}

}  // namespace

bool CaptureHeader::has_raw_tasks() const {
  return !has_only_totals() && plain_heading(heading(CaptureColumn::Name)) == "kernelname";
}

std::string_view CaptureHeader::kind() const {
  if (has_only_totals()) return "op_statistic.csv";
  if (has_raw_tasks()) return "task_time.csv";
  const auto is_frequency = [](const std::string& text) { return plain_heading(text) == "ratedfreq"; };
  if (std::any_of(headings.begin(), headings.end(), is_frequency)) return "OpBasicInfo.csv";
  return plain_heading(heading(CaptureColumn::Name)) == "name" ? "kernel_details.csv" : "op_summary.csv";
}

std::optional<CaptureHeader> parse_capture_header(std::string_view line) {
  using enum CaptureColumn;
  constexpr std::size_t kLongestHeader = 1 << 16;
  if (line.size() > kLongestHeader) return std::nullopt;
  for (const char separator : {',', ';', '\t', '|'}) {
    CaptureHeader header = header_split_at(separator, line);
    const bool has_tasks = header.has(Name) && header.has(Duration);
    if (has_tasks ||
        (header.has_only_totals() && header.has(Type) && header.has(Count) && header.has(Total))) {
      return header;
    }
  }
  return std::nullopt;
}

std::string unit_of_heading(std::string_view heading) {
  const std::size_t open = heading.find('(');
  if (open == std::string_view::npos) return "";
  heading.remove_prefix(open + 1);
  return plain_heading(heading.substr(0, heading.find(')')));
}

}  // namespace tercel
