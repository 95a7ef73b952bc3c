#include "eval/sample_reader.h"

#include <algorithm>

#include "base/text.h"
#include "eval/class_order.h"
#include "eval/data_fit.h"
#include "formats/arrays/arrays.h"
#include "formats/arrays/zip_archive.h"
#include "formats/recording/file_format.h"
#include "graph/model_access.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

const NamedTensor* array_called(const std::vector<NamedTensor>& arrays, const std::string& name) {
  const auto found = std::ranges::find(arrays, name, &NamedTensor::name);
  return found == arrays.end() ? nullptr : &*found;
}

/// The array of one input, as a data set whose answers mean nothing.
DataSet rows_of_array(InputArrays given) {
  const Tensor& samples = given.arrays.front().tensor;
  if (samples.rank() == 0 || samples.size() == 0) {
    fail(ErrorCode::InvalidArgument, "{}: the array is {}, but must have a row for each sample", given.origin,
         list_text(samples.shape()));
  }
  return {SampleArrays{samples, Tensor::zeros({samples.shape()[0]})}, std::move(given.options), given.origin};
}

}  // namespace

SampleSource open_samples(const std::filesystem::path& path, const Model& model, DataOptions options) {
  std::error_code ignored;
  const std::string start = std::filesystem::is_regular_file(path, ignored) ? first_bytes(path, 8) : "";
  if (start.starts_with("\x93NUMPY") || is_zip(bytes_of(start))) {
    std::vector<NamedTensor> arrays = read_arrays(path);
    const std::vector<ValueSpec> inputs = model.inputs();
    const auto is_input = [&](const NamedTensor& array) {
      return std::ranges::count(inputs, array.name, &ValueSpec::name) > 0;
    };
    if (arrays.size() == 1 || std::ranges::count_if(arrays, is_input) > 1)
      return InputArrays{std::move(arrays), path.string(), std::move(options)};
  }
  return DataSet(path, std::move(options));
}

SampleReader::SampleReader(const Model& model, const SampleRunner& runner, SampleSource source,
                           const std::optional<AnswerOptions>& answers)
    : inputs_(runner.inputs()) {
  if (auto* given = std::get_if<InputArrays>(&source)) {
    origin_ = given->origin;
    may_have_answers_ = false;
    if (given->arrays.size() != 1 || (inputs_.size() > 1 && !given->arrays.front().name.empty())) {
      arrays_ = std::move(*given);
    } else {
      data_ = rows_of_array(std::move(*given));
    }
  } else {
    data_ = std::get<DataSet>(std::move(source));
    origin_ = data_->path().string();
  }
  if (data_) choose_rules(model, runner.session(), answers);
  if (answers && answers->mode && !mode())
    fail(ErrorCode::InvalidArgument, "{}: --mode says how to read answers, but there are none", origin_);
}

void SampleReader::choose_rules(const Model& model, const Session& session,
                                const std::optional<AnswerOptions>& answers) {
  const ModelDef& definition = ModelAccess::definition(model);
  const Analysis analysis = analyze(definition);
  const auto [data, inputs] =
      fit_data(model, analysis, inputs_for_rows(definition, analysis, session), *data_, session.threads());
  data_ = data;
  feed_ = feed_for_data(inputs, *data_);
  step_ = inputs.size() == 1 ? inputs.front().step : std::nullopt;
  const DataSet::Kind kind = data_->kind();
  const bool has_targets =
      kind == DataSet::Kind::Text &&
      ((answers && answers->mode) || ends_in_targets(data, values_on_a_line(data, feed_->row_length())));
  chosen_.rules = {.mode = has_targets ? std::optional(DataMode::Regression) : std::nullopt,
                   .size = {feed_->row_length()}};
  if (!answers || !may_have_answers_ || (kind == DataSet::Kind::Text && !has_targets)) return;

  predictor_.emplace(session, inputs, meaning_of(analysis, analysis.graph.outputs.front().name), *data_);
  const bool is_binary = !answers->mode && answers->threshold && predictor_->gives_one_score();
  try {
    chosen_ =
        choose_row_rules(*predictor_, *data_, is_binary ? DataMode::Binary : answers->mode, model.labels());
  } catch (const Error& error) {
    // Recordings without answers lie in a folder too.
    if (kind != DataSet::Kind::Names || answers->mode) throw;
    return options().on_note(
        fmt::format("the names of the files are not taken as answers: {}", error.what()));
  }
  classes_.emplace(*predictor_, *data_, chosen_, answers->threshold);
}

ReadCounts SampleReader::read(FunctionRef<void(const Sample&, double)> visit) const {
  if (!data_) return read_arrays_by_name(visit);
  if (data_->form().series.step > 0) return read_recordings(visit);
  return data_->read(chosen_.rules, [&](const Row& row, double progress) {
    // A fixed batch is filled with copies, which disturb no statistic.
    RowFeed::Rows rows;
    while (rows.count < std::max<std::int64_t>(feed_->fixed_batch(), 1)) feed_->add(row, rows);
    const NamedInputs inputs = feed_->batch(rows, 0, rows.count);
    visit({step_ ? steps_of(inputs, *step_) : std::vector{inputs},
           row.label,
           {row.targets.begin(), row.targets.end()},
           row.place},
          progress);
  });
}

ReadCounts SampleReader::read_recordings(FunctionRef<void(const Sample&, double)> visit) const {
  Sample recording;
  size_t scored_steps = 0;
  const auto finish_recording = [&](double progress) {
    recording.steps.resize(std::exchange(scored_steps, 0));
    if (!recording.steps.empty()) visit(recording, progress);
    recording.steps.clear();
  };
  const ReadCounts counts = data_->read(chosen_.rules, [&](const Row& row, double progress) {
    if (row.starts_recording) finish_recording(progress);
    RowFeed::Rows rows;
    feed_->add(row, rows);
    recording.steps.push_back(feed_->batch(rows, 0, 1));
    if (!row.is_scored) return;
    scored_steps = recording.steps.size();
    recording.label = row.label;
    recording.targets.assign(row.targets.begin(), row.targets.end());
    recording.place = row.place;
  });
  finish_recording(1);
  return counts;
}

ReadCounts SampleReader::read_arrays_by_name(FunctionRef<void(const Sample&, double)> visit) const {
  std::vector<Tensor> arrays;
  for (const ValueSpec& input : inputs_) {
    const NamedTensor* array = array_called(arrays_.arrays, input.name);
    if (!array) fail(ErrorCode::InvalidArgument, "{}: there is no array for input '{}'", origin_, input.name);
    const Tensor& values = arrays.emplace_back(array->tensor);
    if (values.rank() == 0 || values.shape()[0] != arrays.front().shape()[0]) {
      fail(ErrorCode::InvalidArgument, "{}: '{}' is {}, but each array must have one row for each sample",
           origin_, input.name, list_text(values.shape()));
    }
    if (is_float(values.type()) && !is_float(input.element_type)) {
      fail(ErrorCode::InvalidArgument, "{}: '{}' holds {}, but the model takes {}", origin_, input.name,
           values.type(), input.element_type);
    }
  }
  if (arrays_.arrays.size() > inputs_.size())
    options().on_note(origin_ + ": only the arrays that have the names of inputs are read");
  const std::int64_t rows = arrays.empty() ? 0 : arrays.front().shape()[0];
  if (rows == 0) fail(ErrorCode::InvalidArgument, "{}: there are no rows of numbers", origin_);
  for (std::int64_t row = 0; row < rows; ++row) {
    NamedInputs step;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const Tensor one = arrays[i].slice(0, row, row + 1).cast(inputs_[i].element_type);
      const bool has_own_axis = inputs_[i].shape && std::ssize(*inputs_[i].shape) + 1 == one.rank();
      step[inputs_[i].name] = has_own_axis ? one.reshape({one.shape().begin() + 1, one.shape().end()}) : one;
    }
    visit({.steps = {step}, .place = {.line = row}}, static_cast<double>(row) / static_cast<double>(rows));
  }
  return {.rows = rows};
}

Tensor SampleReader::answer_in(const Tensor& output) const {
  const Tensor row = output.flatten().slice(0, 0, predictor_->width());
  return row.type() == DataType::String ? row : row.cast(DataType::Float64);
}

std::optional<std::int64_t> SampleReader::class_in(const Tensor& output, const Sample& sample) {
  return classes_->read(answer_in(output), 0, sample.label, sample.place).label;
}

void SampleReader::check_answers(std::span<const Sample> samples, std::span<const Tensor> outputs) {
  if (mode().value_or(DataMode::Regression) == DataMode::Regression) return;
  Confusion confusion(chosen_.rules.labels.size());
  for (std::size_t i = 0; i < samples.size(); ++i)
    confusion.add(samples[i].label, class_in(outputs[i], samples[i]));
  classes_->finish();
  if (chosen_.is_order_guessed) check_class_order(confusion, chosen_.rules.labels, std::ssize(samples));
}

}  // namespace tercel
