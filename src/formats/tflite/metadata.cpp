#include "formats/tflite/metadata.h"

#include "base/error.h"
#include "formats/arrays/zip_archive.h"
#include "formats/tflite/flat_table.h"

namespace tercel {
namespace {

std::optional<TfliteNormalization> read_normalization(const FlatTable& tensor) {
  constexpr int kNormalizationTag = 1;
  std::optional<TfliteNormalization> found;
  tensor.for_each_table(4, "process unit", [&](const FlatTable& unit) {
    if (unit.scalar<std::uint8_t>(0, "type") != kNormalizationTag) return;
    if (const std::optional<FlatTable> options = unit.table(1, "options"))
      found = {options->numbers<float, float>(0, "mean"), options->numbers<float, float>(1, "std")};
  });
  return found;
}

void read_input_content(const FlatTable& tensor, TfliteMetadata& result) {
  constexpr int kImageTag = 2;
  constexpr int kAudioTag = 4;
  constexpr int kRgb = 1;
  const std::optional<FlatTable> content = tensor.table(3, "content");
  const std::optional<FlatTable> properties = content ? content->table(1, "properties") : std::nullopt;
  if (!content || !properties) return;
  const int tag = content->scalar<std::uint8_t>(0, "type").value_or(0);
  if (tag == kImageTag && properties->scalar<std::uint8_t>(0, "color_space") == kRgb) result.takes_rgb = true;
  if (tag != kAudioTag) return;
  result.sample_rate = properties->scalar<std::uint32_t>(0, "sample_rate").value_or(0);
  result.sound_channels = properties->scalar<std::uint32_t>(1, "channels").value_or(0);
}

/// The first that labels an axis, as a classifier's does, or else one that labels values, as a detector's
/// does.
std::string label_file_of(const FlatTable& subgraph) {
  constexpr int kAxisLabels = 2;
  constexpr int kValueLabels = 3;
  std::map<int, std::string> names;
  subgraph.for_each_table(3, "output", [&](const FlatTable& tensor) {
    tensor.for_each_table(6, "file", [&](const FlatTable& file) {
      names.emplace(file.scalar<std::uint8_t>(2, "type").value_or(0), file.text(0, "name"));
    });
  });
  return names.contains(kAxisLabels) ? names[kAxisLabels] : names[kValueLabels];
}

std::vector<std::string> label_lines(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::size_t kMostBytes = std::size_t{16} << 20;
  if (text.size() > kMostBytes)
    fail(ErrorCode::Unsupported, "it has {} bytes of labels, but the limit is {}", text.size(), kMostBytes);
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return lines;
}

/// A tool that rewrites the FlatBuffer drops the archive, and the model still runs.
bool ends_in_archive(std::span<const std::byte> file) {
  constexpr std::size_t kLongestEndRecord = 22 + 0xFFFF;
  return as_text(file.last(std::min(file.size(), kLongestEndRecord))).find("PK\5\6") !=
         std::string_view::npos;
}

std::vector<std::string> read_labels(std::span<const std::byte> file, const std::string& name) {
  std::vector<std::string> labels;
  if (name.empty() || !ends_in_archive(file)) return labels;
  try {
    for_each_zip_entry(file, [&](std::string_view entry, const SharedBytes& content) {
      if (entry == name) labels = label_lines(as_text(content.bytes));
    });
  } catch (const Error& error) {
    fail(error.code() == ErrorCode::InvalidArgument ? ErrorCode::InvalidModel : error.code(),
         "the labels at the end of the file: {}", error.what());
  }
  return labels;
}

}  // namespace

TfliteMetadata read_tflite_metadata(std::span<const std::byte> metadata, std::span<const std::byte> file) {
  // The copy is aligned.
  const std::vector<std::byte> copy(metadata.begin(), metadata.end());
  TfliteMetadata result;
  bool is_first = true;
  FlatTable::root(copy, "the metadata").for_each_table(3, "subgraph", [&](const FlatTable& subgraph) {
    if (!std::exchange(is_first, false)) return;
    std::size_t position = 0;
    subgraph.for_each_table(2, "input", [&](const FlatTable& tensor) {
      if (auto normalization = read_normalization(tensor)) result.normalizations[position] = *normalization;
      read_input_content(tensor, result);
      ++position;
    });
    result.labels = read_labels(file, label_file_of(subgraph));
  });
  return result;
}

}  // namespace tercel
