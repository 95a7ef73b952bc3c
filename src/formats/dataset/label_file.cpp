#include "formats/dataset/label_file.h"

#include <algorithm>

#include "base/error.h"
#include "base/unicode.h"
#include "formats/dataset/fields.h"
#include "formats/dataset/line_reader.h"
#include "formats/recording/file_format.h"

namespace tercel {
namespace {

std::string_view without_spaces(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

bool is_utf8_text(std::string_view text) {
  while (!text.empty()) {
    if (const char32_t code = take_code_point(text); code == 0 || code == kNotUtf8) return false;
  }
  return true;
}

/// A spreadsheet quotes a name that has a comma.
std::string without_quotes(std::string_view line) {
  const bool is_quoted = line.size() > 2 && line.starts_with('"') && line.ends_with('"');
  const Fields fields = is_quoted ? split_fields(line, {}) : Fields();
  return fields.texts.size() == 1 ? fields.texts.front() : std::string(line);
}

/// Empty unless `line` is `index`, whitespace and a name.
std::string_view name_after_index(std::string_view line, std::size_t index) {
  const std::size_t end = line.find_first_of(" \t");
  const bool is_numbered = end != std::string_view::npos && line.substr(0, end) == std::to_string(index);
  return is_numbered ? without_spaces(line.substr(end)) : "";
}

void drop_indices(std::vector<std::string>& labels) {
  std::vector<std::string> names;
  for (const std::string& label : labels) {
    if (names.emplace_back(name_after_index(label, names.size())).empty()) return;
  }
  // In "0 fingers" and "1 fingers", the number is the name.
  if (std::ranges::count(names, names.back()) == 1) labels = std::move(names);
}

}  // namespace

std::vector<std::string> read_label_file(const std::filesystem::path& path) {
  constexpr std::int64_t kMostMegabytes = 16;
  LineReader lines(path, "utf-8");
  std::vector<std::string> labels;
  std::int64_t first_blank = 0;
  while (const std::optional<std::string_view> line = lines.next()) {
    if (lines.bytes_read() > kMostMegabytes << 20)
      fail(ErrorCode::LimitExceeded, "{}: the limit for a file of labels is {} MB", path.string(),
           kMostMegabytes);
    const std::string_view label = without_spaces(*line);
    if (label.empty()) {
      if (first_blank == 0) first_blank = lines.line_number();
      continue;
    }
    if (first_blank != 0) {
      fail(ErrorCode::InvalidArgument,
           "{}:{}: the line is empty; name its class, or delete the line if it has none", path.string(),
           first_blank);
    }
    if (!is_utf8_text(label))
      fail(ErrorCode::InvalidArgument, "{}:{}: this is not UTF-8 text; save the file as that", path.string(),
           lines.line_number());
    labels.push_back(without_quotes(label));
  }
  if (labels.empty()) fail(ErrorCode::InvalidArgument, "{}: the file has no labels", path.string());
  if (const auto name = text_format_name(labels.front()))
    fail(ErrorCode::InvalidArgument, "{}: the file is {}; put one label on each line", path.string(), *name);
  drop_indices(labels);
  return labels;
}

}  // namespace tercel
