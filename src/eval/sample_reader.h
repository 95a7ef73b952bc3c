// Samples for a model from any data, with or without answers.
#pragma once

#include <variant>

#include "eval/class_reader.h"
#include "eval/sample.h"

namespace tercel {

/// An array for each input of a model, with a sample at each position of its first axis.
struct InputArrays {
  std::vector<NamedTensor> arrays;
  /// For messages.
  std::string origin = "data";
  DataOptions options;
};

using SampleSource = std::variant<DataSet, InputArrays>;

/// All that `DataSet` reads, and also a .npy file, or an .npz with only the inputs of `model`.
SampleSource open_samples(const std::filesystem::path& path, const Model& model, DataOptions options);

/// As in `EvalOptions`.
struct AnswerOptions {
  std::optional<DataMode> mode;
  std::optional<double> threshold;
};

class SampleReader {
 public:
  /// Without `answers`, any that the data has are passed over. `runner` must outlive the reader.
  SampleReader(const Model& model, const SampleRunner& runner, SampleSource source,
               const std::optional<AnswerOptions>& answers);
  SampleReader(const SampleReader&) = delete;
  SampleReader& operator=(const SampleReader&) = delete;

  /// Absent if the samples have no answers.
  std::optional<DataMode> mode() const { return classes_ ? chosen_.rules.mode : std::nullopt; }
  const std::string& origin() const { return origin_; }
  const DataOptions& options() const { return data_ ? data_->options() : arrays_.options; }

  /// `visit` also gets the share that has been read.
  ReadCounts read(FunctionRef<void(const Sample&, double progress)> visit) const;

  /// The numbers of a first output that answer for one row.
  Tensor answer_in(const Tensor& output) const;
  std::optional<std::int64_t> class_in(const Tensor& output, const Sample& sample);
  /// Throws if what the model made of some samples shows that their answers were read wrongly.
  void check_answers(std::span<const Sample> samples, std::span<const Tensor> outputs);

 private:
  void choose_rules(const Model& model, const Session& session, const std::optional<AnswerOptions>& answers);
  /// With state, a sample must start afresh, so it is a whole recording up to its last window.
  ReadCounts read_recordings(FunctionRef<void(const Sample&, double)> visit) const;
  ReadCounts read_arrays_by_name(FunctionRef<void(const Sample&, double)> visit) const;

  const std::vector<ValueSpec>& inputs_;
  std::string origin_;
  /// One of these two has the samples.
  std::optional<DataSet> data_;
  InputArrays arrays_;
  bool may_have_answers_ = true;
  std::optional<RowFeed> feed_;
  std::optional<StepSize> step_;
  ChosenRules chosen_;
  std::optional<BatchPredictor> predictor_;
  std::optional<ClassReader> classes_;
};

}  // namespace tercel
