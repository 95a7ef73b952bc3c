#include "eval/file_labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/ascii.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/model/model_file.h"

namespace tercel {
namespace {

/// "walk", of "walk.01". A folder's name stays whole.
std::string first_part_of(const std::string& name, const DataSet& data) {
  return data.has_class_folders() ? name : name.substr(0, name.find('.'));
}

std::optional<std::int64_t> index_below(std::string_view name, std::int64_t classes) {
  const double number = label_number(name).value_or(-1);
  const bool is_index = number >= 0 && number < static_cast<double>(classes) && number == std::floor(number);
  return is_index ? std::optional(static_cast<std::int64_t>(number)) : std::nullopt;
}

/// Each picture or sound is one sample, so "17.jpg" only has a serial number.
bool are_lone_samples(const DataSet& data) {
  return data.medium() != Medium::Text && !data.has_class_folders();
}

void refuse_splits(const DataSet& data, const std::vector<std::string>& names) {
  const auto is_split = [](const std::string& name) {
    constexpr std::string_view kSplits[] = {"train", "training", "test",       "testing",
                                            "val",   "valid",    "validation", "dev"};
    return std::ranges::count(kSplits, in_lower_case(name)) > 0;
  };
  if (!data.has_class_folders() || !std::ranges::all_of(names, is_split)) return;
  fail(ErrorCode::InvalidArgument,
       "{}: the subfolders {} are parts of a data set, and not classes; give one of them",
       data.path().string(), quoted_names(names));
}

/// That of the longest part of `name` which ends at a dot and is a label. "07" is the label "7".
std::optional<std::int64_t> label_in_name(std::string_view name, const Labels& labels, const DataSet& data) {
  while (true) {
    if (const std::optional<std::int64_t> label = labels.named(name)) return label;
    const std::optional<double> number = labels.has_numbers() ? label_number(name) : std::nullopt;
    if (const auto label = number ? labels.numbered(*number) : std::nullopt) return label;
    const std::size_t dot = name.rfind('.');
    if (dot == std::string_view::npos || data.has_class_folders()) return std::nullopt;
    name = name.substr(0, dot);
  }
}

/// A file without a label may be a note. If it has the data's extension, it is more likely a class.
void require_labelled_files(const DataSet& data, const Labels& labels) {
  std::set<std::string> extensions;
  for (const DataFile& file : data.files()) {
    if (labels.named(file.label)) extensions.insert(extension_of(file.path));
  }
  const bool may_have_notes =
      data.medium() == Medium::Text && !data.has_class_folders() && !extensions.empty();
  for (const DataFile& file : data.files()) {
    if (labels.named(file.label) || (may_have_notes && !extensions.contains(extension_of(file.path))))
      continue;
    if (extensions.empty()) refuse_splits(data, data.file_labels());
    const std::string name = first_part_of(file.label, data);
    fail(ErrorCode::InvalidArgument,
         "{}: '{}' {}; rename or move the {}, or give other names with --labels{}",
         data.has_class_folders() ? (data.path() / file.label).string() : file.path, name,
         labels.mismatch_of(name), data.has_class_folders() ? "folder" : "file",
         suggestion(name, labels.names()));
  }
}

}  // namespace

std::vector<std::string> without_case_variants(const std::vector<std::string>& names) {
  // The last spelling is the one with fewest capitals.
  std::map<std::string, std::string> by_key;
  for (const std::string& name : names) by_key[label_key(name)] = name;
  std::vector<std::string> distinct;
  distinct.reserve(by_key.size());
  for (const auto& [key, name] : by_key) distinct.push_back(name);
  std::ranges::sort(distinct);
  return distinct;
}

std::vector<std::string> classes_of_files(const DataSet& data, std::int64_t classes) {
  std::vector<std::string> whole = data.file_labels();
  refuse_splits(data, whole);
  std::set<std::string> distinct;
  for (const std::string& name : whole) distinct.insert(first_part_of(name, data));
  std::vector<std::string> parts(distinct.begin(), distinct.end());
  const auto is_number = [](const std::string& name) { return label_number(name).has_value(); };
  const bool are_numbers = std::ranges::all_of(whole, is_number);
  if (are_lone_samples(data) && parts.size() == data.files().size() &&
      (are_numbers || std::ssize(parts) != classes)) {
    fail(ErrorCode::InvalidArgument,
         "{}: no two files have one label; put them in a subfolder for each class, or name them as in "
         "cat.01.jpg",
         data.path().string());
  }
  // Dots may belong to the labels, as in "0.5" and "st.paul", unless a serial number follows them.
  const auto is_numbered = [&](const std::string& name) {
    const std::size_t end = first_part_of(name, data).size();
    return end < name.size() && is_ascii_digit(name[end + 1]);
  };
  const bool has_each_class = std::ssize(whole) == classes || classes == 0;
  if (has_each_class &&
      (are_numbers || (parts.size() < whole.size() && std::ranges::none_of(whole, is_numbered))))
    return whole;
  return std::ssize(parts) == classes ? parts : without_case_variants(parts);
}

void match_files_to_labels(const DataSet& data, Labels& labels) {
  const std::vector<std::string> names = data.file_labels();
  const auto index_of = [&](const std::string& name) {
    const std::string part = first_part_of(name, data);
    return are_lone_samples(data) && part == name ? std::nullopt : index_below(part, labels.size());
  };
  // If all the files are numbered and no label is, the numbers are indices.
  const bool are_indices = !labels.has_numbers() && std::ranges::all_of(names, [&](const std::string& name) {
    return index_of(name).has_value();
  });
  for (const std::string& name : names) {
    if (const auto label = are_indices ? index_of(name) : label_in_name(name, labels, data))
      labels.add_spelling(name, *label);
  }
  require_labelled_files(data, labels);
}

}  // namespace tercel
