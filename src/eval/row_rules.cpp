#include "eval/row_rules.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "eval/file_labels.h"

namespace tercel {
namespace {

/// A bound for a model that does not show how many classes it has.
constexpr std::size_t kMostClasses = 100'000;

/// The distinct answers in a data set.
struct AnswerCensus {
  /// With their names, which for files keep their leading zeros.
  std::map<double, std::string> numbers;
  std::set<std::string> words;
  /// Some answer is several numbers, and one-hot or not.
  bool has_one_hot = false;
  bool has_vectors = false;

  std::size_t size() const { return numbers.size() + words.size(); }

  void add(double number) {
    if (!numbers.contains(number)) numbers.emplace(number, fmt::to_string(number));
  }

  bool are_indices_below(std::int64_t classes) const {
    const auto is_index = [classes](const auto& entry) {
      const double x = entry.first;
      return x >= 0 && x < static_cast<double>(classes) && x == std::floor(x);
    };
    return words.empty() && std::all_of(numbers.begin(), numbers.end(), is_index);
  }

  std::vector<std::string> sorted_names() const {
    std::vector<std::string> names;
    names.reserve(size());
    for (const auto& [number, name] : numbers) names.push_back(name);
    names.insert(names.end(), words.begin(), words.end());
    if (!words.empty()) std::sort(names.begin(), names.end());
    return names;
  }
};

AnswerCensus census_of_files(const DataSet& data, std::int64_t classes) {
  AnswerCensus census;
  const std::vector<std::string> names = classes_of_files(data, classes);
  for (const std::string& name : names) {
    const std::optional<double> number = label_number(name);
    if (!number) return {.words = {names.begin(), names.end()}};
    census.numbers.emplace(*number, name);
  }
  return census;
}

/// Stops as soon as there are more than `most`, whatever their case.
AnswerCensus take_census(const DataSet& data, std::size_t most) {
  AnswerCensus census;
  std::set<std::string> keys;
  data.preview([&](const Record& record, const RowSize&) {
    if (record.targets.size() > 1) {
      const std::optional<std::int64_t> position = one_hot_position(record.targets);
      (position ? census.has_one_hot : census.has_vectors) = true;
      census.add(static_cast<double>(position.value_or(0)));
    } else if (const auto number = record.targets.empty() ? label_number(record.label) : record.targets[0]) {
      census.add(*number);
    } else if (census.words.emplace(record.label).second) {
      keys.insert(label_key(record.label));
    }
    return !census.has_vectors && census.numbers.size() + keys.size() <= most;
  });
  return census;
}

class RuleChooser {
 public:
  RuleChooser(const BatchPredictor& model, const DataSet& data, const std::vector<std::string>& labels)
      : model_(model), data_(data), given_(labels), classes_(model.classes()) {}

  DataMode infer_mode() {
    const bool has_one_score = model_.gives_one_score();
    const DataMode classifying = has_one_score ? DataMode::Binary : DataMode::Categorical;
    if (data_.kind() == DataSet::Kind::Names || !given_.empty() || model_.gives_class()) return classifying;
    if (data_.kind() == DataSet::Kind::Text || census().has_vectors) return DataMode::Regression;
    if (!has_one_score) return classifying;
    // Two answers that a probability cannot both be, such as -1 and 1, are classes too.
    const std::map<double, std::string>& numbers = census().numbers;
    const bool are_coded = model_.meaning().kind == OutputMeaning::Kind::Probability && numbers.size() == 2 &&
                           (numbers.begin()->first < 0 || numbers.rbegin()->first > 1);
    return census().are_indices_below(2) || numbers.empty() || are_coded ? classifying : DataMode::Regression;
  }

  Labels choose_labels() {
    if (classes_ > 0 && !given_.empty() && std::ssize(given_) != classes_) {
      fail(ErrorCode::InvalidArgument, "{}, but has {}: {}; give one for each class with --labels",
           classes_text(), counted(std::ssize(given_), "label"), quoted_names(given_));
    }
    Labels labels(given_.empty() ? names_from_data() : given_);
    if (data_.kind() == DataSet::Kind::Names) match_files_to_labels(data_, labels);
    return labels;
  }

  /// A one-hot row is in the model's own order, and a name or a number that the model gives needs no order.
  bool is_order_guessed(const Labels& labels) {
    if (!given_.empty() || census().has_one_hot) return false;
    return classes_ > 0 || (model_.output_type() != DataType::String && !labels.has_numbers());
  }

 private:
  std::vector<std::string> names_from_data() {
    if (classes_ > 0 && census().are_indices_below(classes_)) return numbered_names();
    std::vector<std::string> names = census().sorted_names();
    if (classes_ > 0 && std::ssize(names) > classes_ && !census().words.empty())
      names = without_case_variants(names);
    if (classes_ > 0 ? std::ssize(names) != classes_ : names.size() > kMostClasses) fail_count(names);
    data_.options().on_note(fmt::format("the model has no labels, so they are taken in sorted order: {}{}",
                                        quoted_names(names),
                                        data_.options().advice("; --labels gives another")));
    return names;
  }

  const AnswerCensus& census() {
    if (!census_) {
      census_ = data_.kind() == DataSet::Kind::Names
                    ? census_of_files(data_, classes_)
                    : take_census(data_, classes_ > 0 ? classes_ : kMostClasses);
    }
    return *census_;
  }

  std::string classes_text() const {
    if (classes_ == 0) return "the model gives a class";
    return model_.gives_one_score() ? "the model's one score tells 2 classes apart"
                                    : fmt::format("the model scores {} classes", classes_);
  }

  std::vector<std::string> numbered_names() {
    std::vector<std::string> names(classes_);
    for (std::int64_t i = 0; i < classes_; ++i) names[i] = std::to_string(i);
    for (const auto& [number, name] : census().numbers) names[static_cast<std::size_t>(number)] = name;
    return names;
  }

  [[noreturn]] void fail_count(const std::vector<std::string>& names) const {
    // A label may be missing only because its row is bad, and that is then the error to give.
    if (data_.kind() == DataSet::Kind::Table) data_.in_form({}).read({}, [](const Row&, double) {});
    const bool is_partial = data_.kind() != DataSet::Kind::Names && std::ssize(names) > classes_;
    fail(ErrorCode::InvalidArgument,
         "{}, but {} has {}{}: {}; name the model's classes, in order, with --labels", classes_text(),
         data_.path().string(), is_partial ? "at least " : "", counted(std::ssize(names), "label"),
         quoted_names(names));
  }

  const BatchPredictor& model_;
  const DataSet& data_;
  const std::vector<std::string>& given_;
  /// 0 if the model does not show it.
  std::int64_t classes_;
  std::optional<AnswerCensus> census_;
};

}  // namespace

ChosenRules choose_row_rules(const BatchPredictor& model, const DataSet& data, std::optional<DataMode> mode,
                             const std::vector<std::string>& labels) {
  RuleChooser chooser(model, data, labels);
  RowRules rules{.mode = mode ? *mode : chooser.infer_mode(), .size = {model.feed().row_length()}};
  if (rules.mode == DataMode::Regression) {
    rules.size.targets = model.width();
    return {rules};
  }
  rules.labels = chooser.choose_labels();
  return {rules, chooser.is_order_guessed(rules.labels)};
}

}  // namespace tercel
