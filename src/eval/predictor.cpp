#include "eval/predictor.h"

#include <algorithm>

#include "base/text.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

InputLayout layout_for_data(const Session& session, const DataSet& data) {
  if (session.inputs().size() != 1 || session.outputs().empty()) {
    fail(ErrorCode::Unsupported,
         "a data set feeds one input and checks one output, but the model has {} and {}",
         counted(std::ssize(session.inputs()), "input"), counted(std::ssize(session.outputs()), "output"));
  }
  const ValueSpec& input = session.inputs().front();
  const int64_t maxlen = data.options().maxlen;
  int64_t length = 0;
  Shape shape;
  if (data.kind() == DataSet::Kind::Arrays || InputLayout::fixed_length(input) == 0) {
    data.preview([&](const Record& record, const RowSize& usual) {
      length = usual.features;
      shape.assign(record.shape.begin(), record.shape.end());
      return false;
    });
  }
  InputLayout layout(input, maxlen > 0 ? maxlen : length, shape);
  check_maxlen(layout, input, maxlen);
  return layout;
}

}  // namespace

BatchPredictor::BatchPredictor(const Session& session, const DataSet& data)
    : session_(&session), layout_(layout_for_data(session, data)) {
  // Enough rows to fill the kernels' tiles, and few enough for what they turn into to stay in cache.
  constexpr int64_t kBatchValues = 16384;
  constexpr int64_t kMostRows = 256;
  const int64_t fixed = layout_.fixed_batch();
  batch_ = fixed > 0 ? fixed : std::clamp<int64_t>(kBatchValues / layout_.row_length(), 1, kMostRows);

  const int64_t rows = std::max<int64_t>(fixed, 1);
  const Tensor trial = run(Tensor::zeros({rows, layout_.row_length()}, layout_.type()), 0, rows);
  width_ = trial.size() / rows;
  gives_class_ = width_ == 1 && !is_float(trial.type());
  if (trial.type() == DataType::String) result_type_ = DataType::String;
  const bool is_usable = type_class(trial.type()) != TypeClass::Complex && width_ > 0 &&
                         (result_type_ != DataType::String || gives_class_);
  if (!is_usable) {
    fail(ErrorCode::Unsupported, "output '{}' is {}{}, which is not scores, a class or targets",
         session.outputs().front().name, trial.type(), list_text(trial.shape()));
  }
}

Tensor BatchPredictor::run(const Tensor& features, int64_t first, int64_t rows) const {
  const DataType type = layout_.type();
  const std::span bytes(skip_elements(type, features.data(), first * layout_.row_length()),
                        skip_elements(type, features.data(), (first + rows) * layout_.row_length()));
  const std::string& name = session_->outputs().front().name;
  const std::vector<Value> outputs = session_->run_named(
      {{session_->inputs().front().name, Tensor::borrow(bytes, layout_.shape_for(rows), type)}}, {name});
  if (outputs[0].kind() != Value::Kind::Tensor) {
    fail(ErrorCode::Unsupported, "output '{}' is a {}, but only a tensor can be scored", name,
         session_->outputs().front().type);
  }
  const Tensor& output = outputs[0].tensor();
  const bool has_rows = rows == 1 || (output.rank() > 0 && output.shape()[0] == rows);
  if (!has_rows || (width_ > 0 && output.size() != rows * width_)) {
    fail(ErrorCode::InvalidArgument, "output '{}' is {} for {}, but must have a row of one length for each",
         name, list_text(output.shape()), counted(rows, "sample"));
  }
  return output;
}

Tensor BatchPredictor::predict(const Tensor& features, int64_t rows) const {
  Tensor results = Tensor::zeros({rows, width_}, result_type_);
  for (int64_t first = 0; first < rows; first += batch_) {
    const int64_t wanted = std::min(batch_, rows - first);
    const Tensor output = run(features, first, layout_.fixed_batch() > 0 ? batch_ : wanted);
    convert_elements(output.type(), output.data(), result_type_,
                     skip_elements(result_type_, results.mutable_data(), first * width_), wanted * width_);
  }
  return results;
}

}  // namespace tercel
