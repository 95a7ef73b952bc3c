#include "eval/predictor.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/text.h"
#include "graph/state.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {

std::vector<RowInput> inputs_for_rows(const ModelDef& model, const Analysis& analysis,
                                      const Session& session) {
  std::vector<RowInput> inputs = row_inputs(analysis, session.inputs());
  if (declared_state(model).empty()) return inputs;
  for (RowInput& input : inputs) {
    if (!input.spec.shape || input.spec.shape->size() < 2) continue;
    std::vector<Dimension>& axes = *input.spec.shape;
    input.step = inputs.size() == 1 ? step_size_of(model, input.spec) : std::nullopt;
    const size_t batch_axis = input.step && input.step->axis == 0 ? 1 : 0;
    if (axes[batch_axis].size.value_or(1) == 1 || batch_axis == 0) input.batch = {batch_axis};
    if (!axes[batch_axis].size) axes[batch_axis].size = 1;
    if (input.step) axes[input.step->axis] = {};
  }
  return inputs;
}

RowFeed feed_for_data(std::span<const RowInput> inputs, const DataSet& data) {
  const int64_t maxlen = data.options().maxlen;
  int64_t length = 0;
  Shape shape;
  if (!data.form().is_needed() &&
      (RowFeed::fixed_length(inputs) == 0 || data.kind() == DataSet::Kind::Arrays)) {
    data.preview([&](const Record& record, const RowSize& usual) {
      length = usual.features;
      shape.assign(record.shape.begin(), record.shape.end());
      return false;
    });
  }
  if (RowFeed::fixed_length(inputs) == 0 && length > 0 && length == data.form().likely_width && maxlen == 0 &&
      shape.empty()) {
    fail(ErrorCode::InvalidArgument,
         "{}: input '{}' takes any number of readings, and each line has one; pass --window with the "
         "readings in "
         "a sample, or --window 1 if each line is a sample",
         data.path().string(), inputs.front().spec.name);
  }
  RowFeed feed(inputs, maxlen > 0 ? maxlen : length, shape);
  feed.check_maxlen(maxlen);
  return feed;
}

std::vector<std::map<std::string, Value>> steps_of(const std::map<std::string, Value>& recording,
                                                   StepSize step) {
  const auto& [name, whole] = *recording.begin();
  const auto [axis, length] = step;
  const int64_t total = whole.tensor().shape()[axis];
  if (total % length != 0) {
    fail(ErrorCode::InvalidArgument,
         "input '{}' takes {} a step along axis {}, but a row has {}; cut or pad the rows with --maxlen",
         name, length, axis, total);
  }
  std::vector<std::map<std::string, Value>> steps;
  for (int64_t start = 0; start < total; start += length)
    steps.push_back({{name, whole.tensor().slice(axis, start, start + length)}});
  return steps;
}

BatchPredictor::BatchPredictor(const Session& session, std::span<const RowInput> inputs,
                               OutputMeaning meaning, const DataSet& data)
    : session_(&session),
      step_(inputs.size() == 1 ? inputs.front().step : std::nullopt),
      feed_(feed_for_data(inputs, data)),
      meaning_(meaning) {
  if (session.outputs().empty()) fail(ErrorCode::Unsupported, "the model has no output to score");
  // Enough rows to fill the kernels' tiles, and few enough for what they turn into to stay in cache.
  constexpr int64_t kBatchValues = 16384;
  constexpr int64_t kMostRows = 256;
  const auto leads = [](const RowInput& input) { return input.batch.leads_first_output; };
  if (feed_.fixed_batch() > 0) {
    batch_ = feed_.fixed_batch();
  } else if (std::any_of(inputs.begin(), inputs.end(), leads)) {
    batch_ = std::clamp<int64_t>(kBatchValues / feed_.row_length(), 1, kMostRows);
  }

  RowFeed::Rows zeros;
  feed_.fill_up(zeros, std::max<int64_t>(feed_.fixed_batch(), 1));
  const Tensor trial = run(zeros, 0, zeros.count);
  width_ = trial.size() / zeros.count;
  output_type_ = trial.type();
  gives_class_ = width_ == 1 && (!is_float(output_type_) || meaning_.kind == OutputMeaning::Kind::Index);
  const bool is_usable = type_class(output_type_) != TypeClass::Complex && width_ > 0 &&
                         (output_type_ != DataType::String || gives_class_);
  if (!is_usable) {
    fail(ErrorCode::Unsupported, "output '{}' is {}{}, which is not scores, a class or targets",
         output_name(), output_type_, list_text(trial.shape()));
  }
}

int64_t BatchPredictor::classes() const {
  if (!gives_class_) return std::max<int64_t>(width_, 2);
  return output_type_ == DataType::Bool ? 2 : output_type_ == DataType::String ? 0 : meaning_.classes;
}

Value BatchPredictor::last_step_of(const std::map<std::string, Value>& recording) const {
  Stream stream = session_->stream();
  Value result;
  for (const auto& step : steps_of(recording, *step_))
    result = stream.run_named(step, {output_name()}).front();
  return result;
}

Tensor BatchPredictor::run(const RowFeed::Rows& rows, int64_t first, int64_t count) const {
  const std::map<std::string, Value> inputs = feed_.batch(rows, first, count);
  return checked_output(step_ ? last_step_of(inputs) : session_->run_named(inputs, {output_name()}).front(),
                        count);
}

Tensor BatchPredictor::checked_output(const Value& result, int64_t count) const {
  const std::string& name = output_name();
  if (result.kind() != Value::Kind::Tensor) {
    fail(ErrorCode::Unsupported, "output '{}' is a {}, but only a tensor can be scored", name,
         session_->outputs().front().type);
  }
  const Tensor& output = result.tensor();
  const bool has_rows = count == 1 || (output.rank() > 0 && output.shape()[0] == count);
  if (!has_rows || (width_ > 0 && output.size() != count * width_)) {
    fail(ErrorCode::InvalidArgument, "output '{}' is {} for {}, but must have a row of one length for each",
         name, list_text(output.shape()), counted(count, "sample"));
  }
  return output;
}

Tensor BatchPredictor::empty_results(int64_t count) const {
  return Tensor::zeros({count, width_},
                       output_type_ == DataType::String ? DataType::String : DataType::Float64);
}

void BatchPredictor::keep_results(const Tensor& output, int64_t first, int64_t count, Tensor& results) const {
  convert_elements(output.type(), output.data(), results.type(),
                   skip_elements(results.type(), results.mutable_data(), first * width_), count * width_);
}

Tensor BatchPredictor::predict(RowFeed::Rows rows) const {
  const int64_t count = rows.count;
  if (feed_.fixed_batch() > 0) feed_.fill_up(rows, round_up(count, batch_));
  Tensor results = empty_results(count);
  for (int64_t first = 0; first < count; first += batch_)
    keep_results(run(rows, first, std::min(batch_, rows.count - first)), first,
                 std::min(batch_, count - first), results);
  return results;
}

Tensor BatchPredictor::predict_steps(const RowFeed::Rows& rows, std::span<const StepRole> roles,
                                     Stream& stream) const {
  Tensor results = empty_results(std::ranges::count(roles, true, &StepRole::is_scored));
  for (int64_t i = 0, scored = 0; i < rows.count; ++i) {
    if (roles[i].starts_recording) stream.reset();
    const Value output = stream.run_named(feed_.batch(rows, i, 1), {output_name()}).front();
    if (roles[i].is_scored) keep_results(checked_output(output, 1), scored++, 1, results);
  }
  return results;
}

}  // namespace tercel
