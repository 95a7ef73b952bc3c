#include "eval/row_rules.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace tercel {
namespace {

/// A bound for a model that does not show how many classes it has.
constexpr std::size_t kMostClasses = 100'000;

/// The distinct answers in one file.
struct AnswerCensus {
  std::set<double> numbers;
  std::set<std::string> words;
  /// Some answer is several numbers, and not one-hot.
  bool has_vectors = false;

  std::size_t size() const { return numbers.size() + words.size(); }

  bool are_indices_below(std::int64_t classes) const {
    const auto is_index = [classes](double x) {
      return x >= 0 && x < static_cast<double>(classes) &&
             x == static_cast<double>(static_cast<std::int64_t>(x));
    };
    return words.empty() && std::all_of(numbers.begin(), numbers.end(), is_index);
  }

  std::vector<std::string> sorted_names() const {
    std::vector<std::string> names;
    names.reserve(size());
    for (const double number : numbers) names.push_back(fmt::to_string(number));
    names.insert(names.end(), words.begin(), words.end());
    if (!words.empty()) std::sort(names.begin(), names.end());
    return names;
  }
};

/// Stops as soon as there are more than `most`.
AnswerCensus take_census(const DataSet& data, std::size_t most) {
  AnswerCensus census;
  data.preview([&](const Record& record, const RowSize&) {
    if (record.targets.size() > 1) {
      const std::optional<std::int64_t> position = one_hot_position(record.targets);
      census.has_vectors = !position;
      census.numbers.insert(static_cast<double>(position.value_or(0)));
    } else if (const auto number = record.targets.empty() ? label_number(record.label) : record.targets[0]) {
      census.numbers.insert(*number);
    } else {
      census.words.emplace(record.label);
    }
    return !census.has_vectors && census.size() <= most;
  });
  return census;
}

class RuleChooser {
 public:
  RuleChooser(const BatchPredictor& model, const DataSet& data, const std::vector<std::string>& labels)
      : model_(model),
        data_(data),
        given_(labels),
        classes_(model.gives_class() ? 0 : std::max<std::int64_t>(model.width(), 2)) {}

  DataMode infer_mode() {
    const bool has_one_score = model_.width() == 1 && !model_.gives_class();
    const DataMode classifying = has_one_score ? DataMode::Binary : DataMode::Categorical;
    if (data_.kind() == DataSet::Kind::Folder || !given_.empty() || model_.gives_class()) return classifying;
    if (data_.kind() == DataSet::Kind::Text || census().has_vectors) return DataMode::Regression;
    if (!has_one_score) return classifying;
    const bool are_classes = census().are_indices_below(2) || census().numbers.empty();
    return are_classes ? classifying : DataMode::Regression;
  }

  Labels choose_labels() {
    if (!given_.empty()) {
      if (classes_ > 0 && std::ssize(given_) != classes_) {
        fail(ErrorCode::InvalidArgument, "{}, but has {}: {}; give one for each class with --labels",
             classes_text(), counted(std::ssize(given_), "label"), quoted_names(given_));
      }
      Labels labels(given_);
      if (data_.kind() == DataSet::Kind::Folder) check_file_names(labels);
      return labels;
    }
    const bool is_folder = data_.kind() == DataSet::Kind::Folder;
    if (!is_folder && classes_ > 0 && census().are_indices_below(classes_)) return numbered_labels();
    std::vector<std::string> names = is_folder ? data_.file_labels() : census().sorted_names();
    if (classes_ > 0 ? std::ssize(names) != classes_ : names.size() > kMostClasses) fail_count(names);
    data_.options().on_note(fmt::format("the model has no labels, so they are taken in sorted order: {}{}",
                                        quoted_names(names),
                                        data_.options().advice("; --labels gives another")));
    return Labels(std::move(names));
  }

 private:
  const AnswerCensus& census() {
    if (!census_) census_ = take_census(data_, classes_ > 0 ? classes_ : kMostClasses);
    return *census_;
  }

  std::string classes_text() const {
    if (classes_ == 0) return "the model gives a class";
    return model_.width() == 1 ? "the model's one score tells 2 classes apart"
                               : fmt::format("the model scores {} classes", classes_);
  }

  Labels numbered_labels() const {
    std::vector<std::string> names(classes_);
    for (std::int64_t i = 0; i < classes_; ++i) names[i] = std::to_string(i);
    return Labels(std::move(names));
  }

  [[noreturn]] void fail_count(const std::vector<std::string>& names) const {
    // A label may be missing only because its row is bad, and that is then the error to give.
    if (data_.kind() == DataSet::Kind::Table) data_.read({}, [](const Row&, double) {});
    const bool is_partial = data_.kind() != DataSet::Kind::Folder && std::ssize(names) > classes_;
    fail(ErrorCode::InvalidArgument,
         "{}, but {} has {}{}: {}; name the model's classes, in order, with --labels", classes_text(),
         data_.path().string(), is_partial ? "at least " : "", counted(std::ssize(names), "label"),
         quoted_names(names));
  }

  /// A file without a label may be a README. If it has the data's extension, it is more likely a class.
  void check_file_names(const Labels& labels) const {
    std::set<std::filesystem::path> extensions;
    for (const DataSet::File& file : data_.files()) {
      if (labels.named(file.label)) extensions.insert(file.path.extension());
    }
    for (const DataSet::File& file : data_.files()) {
      if (labels.named(file.label) || (!extensions.empty() && !extensions.contains(file.path.extension())))
        continue;
      fail(ErrorCode::InvalidArgument,
           "{}: '{}' is not one of the labels {}; rename or move the file, or give other names with "
           "--labels{}{}",
           file.path.string(), file.label, quoted_names(given_), unicode_form_advice(file.label),
           suggestion(file.label, given_));
    }
  }

  const BatchPredictor& model_;
  const DataSet& data_;
  const std::vector<std::string>& given_;
  /// 0 if the model does not show it.
  std::int64_t classes_;
  std::optional<AnswerCensus> census_;
};

}  // namespace

RowRules choose_row_rules(const BatchPredictor& model, const DataSet& data, std::optional<DataMode> mode,
                          const std::vector<std::string>& labels) {
  RuleChooser chooser(model, data, labels);
  RowRules rules{.mode = mode ? *mode : chooser.infer_mode(), .size = {model.layout().row_length()}};
  if (rules.mode == DataMode::Regression) {
    rules.size.targets = model.width();
  } else {
    rules.labels = chooser.choose_labels();
  }
  return rules;
}

}  // namespace tercel
