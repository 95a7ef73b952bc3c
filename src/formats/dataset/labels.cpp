#include "formats/dataset/labels.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"
#include "formats/dataset/fields.h"

namespace tercel {

namespace {

/// Advice for a name that matched no label, if it may only be spelt in another Unicode form.
std::string_view unicode_form_advice(std::string_view name) {
  if (std::all_of(name.begin(), name.end(), [](unsigned char c) { return c < 0x80; })) return "";
  return "; if a label looks the same, its Unicode form differs, as when macOS stores an accent apart from "
         "its letter, so copy the name from here";
}

}  // namespace

Labels::Labels(std::vector<std::string> names) : names_(std::move(names)) {
  const auto enter = [](auto& classes, auto key, std::int64_t label) {
    if (const auto [entry, is_new] = classes.emplace(std::move(key), label); !is_new)
      entry->second = kSeveral;
  };
  for (std::int64_t i = 0; i < size(); ++i) {
    enter(by_name_, names_[i], i);
    enter(by_key_, label_key(names_[i]), i);
    if (const std::optional<double> number = label_number(names_[i])) enter(by_number_, *number, i);
  }
}

std::optional<std::int64_t> Labels::named(std::string_view name) const {
  auto found = by_name_.find(name);
  if (found == by_name_.end()) {
    found = by_key_.find(label_key(name));
    if (found == by_key_.end()) return std::nullopt;
  }
  return found->second == kSeveral ? std::nullopt : std::optional(found->second);
}

std::string Labels::mismatch_of(std::string_view name) const {
  const std::string key = label_key(name);
  std::vector<std::string> classes;
  for (std::int64_t i = 0; i < size(); ++i) {
    if (label_key(names_[i]) == key) classes.push_back(std::to_string(i));
  }
  if (classes.size() > 1)
    return fmt::format("could be class {}, whose labels are alike", join(classes, " or "));
  return fmt::format("is not one of the labels {}{}", quoted_names(names_), unicode_form_advice(name));
}

std::optional<std::int64_t> Labels::numbered(double number) const {
  if (by_number_.empty()) {
    const bool is_index = number >= 0 && number < static_cast<double>(size()) && number == std::floor(number);
    return is_index ? std::optional(static_cast<std::int64_t>(number)) : std::nullopt;
  }
  const auto found = by_number_.find(number);
  return found == by_number_.end() || found->second == kSeveral ? std::nullopt : std::optional(found->second);
}

std::int64_t Labels::of(const Record& record) const {
  if (record.targets.size() > 1) {
    const std::optional<std::int64_t> position = one_hot_position(record.targets);
    if (position && std::ssize(record.targets) == size()) return *position;
    throw BadRow(
        fmt::format("expected a class, or a one-hot row of {} values, but the answer is {} other values",
                    size(), record.targets.size()));
  }
  const bool is_text = record.targets.empty();
  std::optional<std::int64_t> found = is_text ? named(record.label) : std::nullopt;
  if (found) return *found;
  const std::optional<double> number = is_text ? label_number(record.label) : record.targets[0];
  if (number) found = numbered(*number);
  if (found) return *found;
  const std::string name = is_text ? std::string(record.label) : fmt::to_string(record.targets[0]);
  throw BadRow(
      fmt::format("{} {}{}", is_text ? quoted_excerpt(name) : name, mismatch_of(name),
                  number && by_number_.empty() ? fmt::format(", or an index below {}", size()) : ""));
}

std::optional<double> label_number(std::string_view label) {
  const std::optional<double> number =
      parse_decimal(label, label.find(',') == std::string_view::npos ? '.' : ',');
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string label_key(std::string_view label) {
  std::string key = case_folded(label);
  std::ranges::replace(key, '_', ' ');
  return key;
}

std::optional<std::int64_t> one_hot_position(std::span<const double> row) {
  const auto one = std::find(row.begin(), row.end(), 1.0);
  if (one == row.end() || std::count(row.begin(), row.end(), 0.0) + 1 != std::ssize(row)) return std::nullopt;
  return one - row.begin();
}

}  // namespace tercel
