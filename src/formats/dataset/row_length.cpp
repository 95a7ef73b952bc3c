#include "formats/dataset/row_length.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/dataset/columns.h"

namespace tercel {
namespace {

/// `header` without the columns that only count time or rows.
std::vector<std::string> sensor_names(std::span<const std::string> header) {
  std::vector<std::string> names;
  std::ranges::copy_if(header, std::back_inserter(names), [](const std::string& name) {
    constexpr std::string_view kCounters[] = {"", "t", "ts", "ms", "millis", "index", "date"};
    const std::string key = column_key(name);
    return key.find("time") == std::string::npos && std::ranges::count(kCounters, key) == 0;
  });
  return names;
}

}  // namespace

std::string advice_on_sensors(std::span<const std::string> header, std::int64_t wanted) {
  const std::vector<std::string> sensors = sensor_names(header);
  const auto is_plain = [](const std::string& name) {
    return name.size() < 30 && column_key(name).size() == name.size() &&
           name.find_first_of(" ,\"'$();&|<>*`\\") == std::string::npos;
  };
  if (std::ssize(sensors) == wanted && wanted <= 12 && std::ranges::all_of(sensors, is_plain))
    return "--features " + join(sensors, ",");
  return fmt::format("--features for the {} that the model takes, without any timestamp",
                     counted(wanted, "column"));
}

RowLength::RowLength(const DataSet& data, const RowRules& rules)
    : data_(data),
      options_(data.options()),
      rules_(rules),
      length_(data.form().series.is_cut() ? data.form().series.width
              : options_.maxlen > 0       ? options_.maxlen
                                          : rules.size.features) {}

void RowLength::start_file(const RecordSource& source) {
  usual_ = source.usual_size().features;
  header_ = source.header().is_rearranged ? std::vector<std::string>() : source.header().names;
  if (length_ == 0) length_ = usual_;
}

std::span<const double> RowLength::refitted(std::span<const double> features) {
  const std::int64_t count = std::ssize(features);
  if (length_ == 0) length_ = count;
  if (count == length_) return features;
  if (data_.form().series.is_cut())
    throw WrongLength(
        fmt::format("the row has {}, but a reading has {}", counted(count, "feature"), length_));
  if (options_.maxlen == 0) {
    throw WrongLength(fmt::format("the row has {}, but {} {}{}", counted(count, "feature"),
                                  rules_.size.features > 0 ? "the model takes" : "other rows have", length_,
                                  advice_on(count)));
  }
  if (count > length_) return features.first(length_);
  padded_.assign(length_, 0);
  std::ranges::copy(features, options_.pads_at_end ? padded_.begin() : padded_.end() - count);
  return padded_;
}

std::int64_t RowLength::frames_for_sound(std::int64_t frames) const {
  constexpr std::int64_t kMostValues = std::int64_t{1} << 26;
  const std::int64_t width = data_.form().series.width;
  if (options_.maxlen > 0) return length_ / width;
  if (!data_.form().open_shape.empty()) {
    if (frames * width <= kMostValues) return frames;
    throw BadRow(
        fmt::format("the recording has {} samples, but the limit for one run is {}; cut it with --window",
                    frames * width, kMostValues));
  }
  if (frames * width == length_) return frames;
  const std::string window = fmt::format("--window {} cuts it into several, and ", length_ / width);
  throw BadRow(fmt::format(
      "the recording has {}, but the model takes {}; if those are sound, and not features such as MFCCs, "
      "{}--maxlen {} "
      "cuts or pads it to that length",
      counted(frames, "sample"), length_ / width, frames * width > length_ ? window : "", length_));
}

/// Empty unless the file seems to have a reading on each line.
std::string RowLength::advice_on_log(std::int64_t count) const {
  if (count != usual_ || rules_.size.features == 0 || 2 * std::max<std::int64_t>(count - 1, 1) > length_)
    return "";
  const std::int64_t sensors = header_.empty() ? count : std::ssize(sensor_names(header_));
  std::int64_t width = data_.form().likely_width;
  for (const std::int64_t guess : {sensors, count, count - 1}) {
    if (width == 0 && guess > 0 && length_ % guess == 0) width = guess;
  }
  if (width == 0 || width > count) {
    return length_ < 4 * count ? ""
                               : "; if each line is one reading, pass --window for the readings in a sample, "
                                 "and --features for their columns";
  }
  return fmt::format("; if each line is one reading, pass --window {}{}", length_ / width,
                     width == count ? "" : " and " + advice_on_sensors(header_, width));
}

/// To cut rows that start with an index, or to pad the lines of a log, would give wrong answers. So maxlen is
/// not offered for those.
std::string RowLength::advice_on(std::int64_t count) const {
  if (!options_.has_flags) return rules_.mode ? "; maxlen cuts or pads rows to one length" : "";
  if (std::string advice = advice_on_log(count); !advice.empty()) return advice;
  if (options_.features.origin == WantedFeatures::Origin::Option && !options_.features.names.empty())
    return "; give a column for each with --features";
  const std::string_view spare =
      "; an index or a timestamp column counts as a feature, so name the features with --features";
  const bool is_table = data_.kind() == DataSet::Kind::Table;
  if (count == 2 && length_ == 1)
    return fmt::format("{}; if its commas are decimal, pass --decimal comma", is_table ? spare : "");
  const bool has_spare = count == usual_ && data_.kind() != DataSet::Kind::Arrays &&
                         (is_table ? count > length_ : count == length_ + 1);
  if (has_spare) return fmt::format("{}{}", spare, rules_.mode ? "" : ", or leave it out with --column");
  // Empty cells at the end of a line are not counted, so a feature may have been taken for the answer.
  const bool may_lack_cells = is_table && count < length_;
  return fmt::format("; {}--maxlen {} cuts or pads rows to that length",
                     may_lack_cells ? "fill in any empty cell or missing column, or else " : "", length_);
}

}  // namespace tercel
