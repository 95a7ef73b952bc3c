#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "formats/arrays/arrays.h"
#include "formats/dataset/columns.h"
#include "formats/dataset/record_source.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

std::vector<std::string> names_of_arrays(std::span<const NamedTensor> arrays) {
  std::vector<std::string> names;
  for (const NamedTensor& array : arrays) names.push_back(array.name);
  return names;
}

const NamedTensor* first_array_named(std::span<const NamedTensor> arrays,
                                     std::span<const std::string> names) {
  for (const std::string& name : names) {
    const std::vector<std::int64_t> found = columns_called(name, names_of_arrays(arrays));
    if (found.size() == 1) return &arrays[found.front()];
  }
  return nullptr;
}

/// The samples and the answers.
std::pair<NamedTensor, NamedTensor> choose_arrays(std::span<const NamedTensor> arrays,
                                                  const DataOptions& options) {
  const std::vector<std::string> usual{"y", "labels", "label", "targets", "target", "y_test", "arr_1"};
  const NamedTensor* answers = first_array_named(arrays, options.columns.empty() ? usual : options.columns);
  if (answers && options.columns.size() <= 1) {
    const std::string suffix = answers->name.starts_with("y_") ? answers->name.substr(1) : "";
    const std::vector<std::string> names{"x" + suffix, "data", "features"};
    const NamedTensor* samples =
        arrays.size() == 2 ? &arrays[answers == arrays.data() ? 1 : 0] : first_array_named(arrays, names);
    if (samples && samples != answers) return {*samples, *answers};
  }
  const std::vector<std::string> names = names_of_arrays(arrays);
  fail(ErrorCode::InvalidArgument, "expected samples 'x' and answers 'y', but the archive holds {}{}",
       names.empty() ? "nothing" : quoted_names(names),
       options.advice("; if there are two arrays, --column names the answers"));
}

void check_arrays(const NamedTensor& samples, const NamedTensor& answers) {
  const Tensor& x = samples.tensor;
  const Tensor& y = answers.tensor;
  if (x.rank() == 0 || y.rank() == 0 || x.shape()[0] != y.shape()[0] || x.size() == 0 || y.size() == 0) {
    fail(ErrorCode::InvalidArgument, "'{}' is {} and '{}' is {}, but both must have one row for each sample",
         samples.name, list_text(x.shape()), answers.name, list_text(y.shape()));
  }
  for (const NamedTensor* array : {&samples, &answers}) {
    const DataType type = array->tensor.type();
    const bool is_names = array == &answers && type == DataType::String && y.size() == y.shape()[0];
    if (!is_number(type) && type != DataType::Bool && !is_names) {
      fail(ErrorCode::InvalidArgument, "'{}' must hold numbers, but holds {}", array->name, type);
    }
  }
}

class ArrayRecords final : public RecordSource {
 public:
  ArrayRecords(const SampleArrays& arrays, std::string_view file, const DataOptions& options)
      : samples_(arrays.samples),
        answers_(arrays.answers),
        rows_(samples_.shape()[0]),
        features_(samples_.size() / rows_),
        targets_(answers_.type() == DataType::String ? 0 : answers_.size() / rows_),
        record_{.features = features_, .targets = targets_, .shape = std::span(samples_.shape()).subspan(1)} {
    if (options.features.names.empty()) return;
    TableColumns table{.count = features_.size(), .features = std::vector<std::size_t>(features_.size())};
    std::iota(table.features.begin(), table.features.end(), 0);
    if (arrays.names.size() == table.count) table.names = arrays.names;
    std::vector<std::size_t> picks = pick_features(table, file, options);
    header_ = {table.names, picks != table.features};
    if (!header_.is_rearranged) return;
    picks_ = std::move(picks);
    picked_.resize(picks_.size());
    record_ = {.features = picked_, .targets = targets_};
  }

  const Record* next() override {
    if (row_ + 1 == rows_) return nullptr;
    ++row_;
    read_row(samples_, features_);
    for (std::size_t i = 0; i < picks_.size(); ++i) picked_[i] = features_[picks_[i]];
    require_finite(record_.features, picks_.empty() ? "value" : "feature");
    if (targets_.empty()) {
      record_.label = answers_.values<std::string>()[row_];
      if (record_.label.empty()) throw BadRow("the label is missing");
    } else {
      read_row(answers_, targets_);
      require_finite(targets_, "target");
    }
    return &record_;
  }

  std::int64_t line() const override { return row_; }
  double progress() const override { return static_cast<double>(row_) / static_cast<double>(rows_); }
  RowSize usual_size() const override { return {std::ssize(record_.features), std::ssize(targets_)}; }
  const FeatureHeader& header() const override { return header_; }

 private:
  void read_row(const Tensor& array, std::vector<double>& row) const {
    const std::int64_t size = std::ssize(row);
    convert_elements(array.type(), skip_elements(array.type(), array.data(), row_ * size), DataType::Float64,
                     row.data(), size);
  }

  static void require_finite(std::span<const double> row, std::string_view what) {
    const auto bad =
        std::find_if_not(row.begin(), row.end(), [](double x) { return std::abs(x) <= FLT_MAX; });
    if (bad == row.end()) return;
    throw BadRow(fmt::format("{} {}, {}, is not a finite number within the range of float32", what,
                             bad - row.begin() + 1, *bad));
  }

  Tensor samples_;
  Tensor answers_;
  std::int64_t rows_;
  std::int64_t row_ = -1;
  std::vector<double> features_;
  std::vector<double> targets_;
  Record record_;
  FeatureHeader header_;
  /// Empty unless the features are rearranged.
  std::vector<std::size_t> picks_;
  std::vector<double> picked_;
};

}  // namespace

std::unique_ptr<RecordSource> open_array_records(const std::filesystem::path& path,
                                                 const DataOptions& options) {
  const std::vector<NamedTensor> arrays = read_arrays(path);
  SampleArrays chosen;
  try {
    const auto [samples, answers] = choose_arrays(arrays, options);
    check_arrays(samples, answers);
    if (arrays.size() > 2) {
      options.on_note(
          fmt::format("{}: only '{}' and '{}' are read", path.string(), samples.name, answers.name));
    }
    chosen = {samples.tensor, answers.tensor};
  } catch (const Error& error) {
    rethrow_in(path.string(), error);
  }
  return std::make_unique<ArrayRecords>(chosen, path.string(), options);
}

std::unique_ptr<RecordSource> open_array_records(const SampleArrays& arrays, const DataOptions& options) {
  check_arrays({.name = "x", .tensor = arrays.samples}, {.name = "y", .tensor = arrays.answers});
  return std::make_unique<ArrayRecords>(arrays, "data", options);
}

}  // namespace tercel
