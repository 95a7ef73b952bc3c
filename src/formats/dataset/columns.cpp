#include "formats/dataset/columns.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/ascii.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"

namespace tercel {
namespace {

class FeaturePicker {
 public:
  FeaturePicker(const TableColumns& table, std::string_view file, const DataOptions& options)
      : table_(table),
        file_(file),
        options_(options),
        wanted_(options.features.names),
        is_given_(options.features.origin == WantedFeatures::Origin::Option),
        picks_(wanted_.size()) {}

  std::vector<std::size_t> pick() {
    if (wanted_.empty() || (!is_given_ && goes_by_position())) return table_.features;
    for (std::size_t i = 0; i < wanted_.size() && is_given_; ++i) {
      if (const std::optional<std::int64_t> index = column_index(wanted_[i])) pick_by_index(i, *index);
    }
    if (!table_.names.empty()) {
      pick_by([](std::string_view name) { return std::string(name); });
      pick_by(column_key);
    }
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (!picks_[i]) fail_missing(wanted_[i]);
      columns.push_back(*picks_[i]);
    }
    if (!is_given_) note_spare_columns();
    return columns;
  }

 private:
  bool goes_by_position() const {
    const std::vector<std::string> names = names_of_features(table_);
    // One column has no order, and its heading is as likely a title.
    if (are_column_numbers(names) || (names.size() == 1 && wanted_.size() == 1)) return true;
    // Recordings of different lengths have headers of different lengths.
    const auto [name, other] = std::mismatch(names.begin(), names.end(), wanted_.begin(), wanted_.end());
    return options_.features.origin == WantedFeatures::Origin::File && options_.maxlen > 0 &&
           (name == names.end() || other == wanted_.end());
  }

  void pick_by_index(std::size_t feature, std::int64_t index) {
    const std::size_t column = index < 0 ? table_.count + index : index;
    if (!std::binary_search(table_.features.begin(), table_.features.end(), column)) {
      fail(ErrorCode::InvalidArgument, "{}: --features has {}, but {}", file_, index,
           column < table_.count ? "that column holds the answer"
                                 : fmt::format("the columns are 0 to {}", table_.count - 1));
    }
    picks_[feature] = column;
    taken_.insert(column);
  }

  /// A name that repeats, as in the steps of a window, must do so as often on both sides.
  void pick_by(std::string (*key_of)(std::string_view)) {
    std::map<std::string, std::vector<std::size_t>> columns;
    for (const std::size_t column : table_.features) {
      if (!taken_.contains(column)) columns[key_of(table_.names[column])].push_back(column);
    }
    std::map<std::string, std::vector<std::size_t>> features;
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (!picks_[i]) features[key_of(wanted_[i])].push_back(i);
    }
    for (const auto& [key, places] : features) {
      const std::vector<std::size_t>& found = columns[key];
      if (found.empty()) continue;
      const auto is_spelt_alike = [&](std::size_t i) { return wanted_[i] == wanted_[places.front()]; };
      if (found.size() != places.size() || !std::all_of(places.begin(), places.end(), is_spelt_alike)) {
        fail(ErrorCode::InvalidArgument,
             "{}: it is unclear which column is {}, which {}: the header has {}{}", file_,
             quoted_excerpt(wanted_[places.front()]), asker(), quoted_names(table_.names), advice());
      }
      for (std::size_t i = 0; i < places.size(); ++i) picks_[places[i]] = found[i];
      taken_.insert(found.begin(), found.end());
    }
  }

  std::string asker() const {
    if (options_.features.origin == WantedFeatures::Origin::File) return options_.features.file + " has";
    return is_given_ ? "--features names" : "the model takes";
  }

  std::string advice() const {
    return options_.advice("; --features gives the columns in the model's order, by name or by index from 0");
  }

  [[noreturn]] void fail_missing(const std::string& name) const {
    const std::vector<std::string> names = names_of_features(table_);
    const bool is_answer = std::find(table_.names.begin(), table_.names.end(), name) != table_.names.end();
    fail(ErrorCode::InvalidArgument, "{}: there is no feature column {}, which {}: {}{}{}", file_,
         quoted_excerpt(name), asker(),
         names.empty() ? "there is no header with a name for each column"
         : is_answer   ? "that column holds the answer"
                       : "the header has " + quoted_names(names),
         advice(), suggestion(name, names));
  }

  void note_spare_columns() const {
    std::vector<std::string> spare;
    for (const std::size_t column : table_.features) {
      if (!taken_.contains(column)) spare.push_back(table_.names[column]);
    }
    if (spare.empty()) return;
    options_.on_note(fmt::format("{}: left out, as not among the columns that {}: {}", file_, asker(),
                                 quoted_names(spare)));
  }

  const TableColumns& table_;
  std::string_view file_;
  const DataOptions& options_;
  const std::vector<std::string>& wanted_;
  bool is_given_;
  std::vector<std::optional<std::size_t>> picks_;
  std::set<std::size_t> taken_;
};

}  // namespace

std::vector<std::string> names_of_features(const TableColumns& table) {
  std::vector<std::string> names;
  if (table.names.empty()) return names;
  for (const std::size_t column : table.features) names.push_back(table.names[column]);
  return names;
}

std::optional<std::int64_t> column_index(std::string_view text) {
  std::int32_t index = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return index;
}

bool are_column_numbers(std::span<const std::string> names) {
  std::size_t next = 0;
  return std::all_of(names.begin(), names.end(),
                     [&](const std::string& name) { return name == std::to_string(next++); });
}

std::string column_key(std::string_view name) {
  std::string key;
  for (const char c : case_folded(name)) {
    if (is_ascii_letter_or_digit(c) || c == '+' || static_cast<unsigned char>(c) >= 0x80) {
      key += c;
    } else if (!key.empty() && key.back() != '_') {
      key += '_';
    }
  }
  if (key.ends_with('_')) key.pop_back();
  return key;
}

std::vector<std::int64_t> columns_called(std::string_view name, std::span<const std::string> header) {
  const std::string key = column_key(name);
  std::vector<std::int64_t> exact;
  std::vector<std::int64_t> alike;
  for (std::int64_t i = 0; i < std::ssize(header); ++i) {
    if (header[i] == name) exact.push_back(i);
    if (!key.empty() && column_key(header[i]) == key) alike.push_back(i);
  }
  return exact.empty() ? alike : exact;
}

std::size_t count_named(std::span<const std::string> names, std::span<const std::string> wanted) {
  std::set<std::string> keys;
  for (const std::string& name : names) keys.insert(column_key(name));
  return std::count_if(wanted.begin(), wanted.end(),
                       [&](const std::string& name) { return keys.contains(column_key(name)); });
}

std::vector<std::size_t> pick_features(const TableColumns& table, std::string_view file,
                                       const DataOptions& options) {
  return FeaturePicker(table, file, options).pick();
}

}  // namespace tercel
