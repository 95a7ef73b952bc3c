#include "ops/run_context.h"

#include <utility>

#include "kernels/copy.h"
#include "ops/common/conversion.h"
#include "ops/operator.h"

namespace tercel {

void* RunContext::scratch_elements(DataType type, int64_t count) {
  require(type != DataType::String, "numbers were given where strings are needed");
  return scratch<std::byte>(checked_mul(count, static_cast<int64_t>(element_size(type)))).data();
}

const void* RunContext::read_as(size_t i, DataType type) {
  require(has_input(i), "input {} is required, but is left out", i);
  const Tensor& tensor = input(i);
  if (tensor.type() == type) return tensor.data();
  void* converted = scratch_elements(type, tensor.size());
  convert_with_kernels(tensor.type(), tensor.data(), type, converted, tensor.size());
  return converted;
}

const void* RunContext::scalar_as(size_t i, DataType type) {
  require(input(i).size() == 1, "input {} must be a single value, but has {}", i, input(i).size());
  return read_as(i, type);
}

void* RunContext::write_as(size_t i, DataType type) {
  Tensor& tensor = output(i);
  if (tensor.type() == type) return tensor.mutable_data();
  void* data = scratch_elements(type, tensor.size());
  deferred_.push_back({i, type, data});
  return data;
}

void RunContext::convert_deferred() {
  for (const DeferredOutput& deferred : deferred_) {
    Tensor& tensor = output(deferred.output);
    convert_with_kernels(deferred.type, deferred.data, tensor.type(), tensor.mutable_data(), tensor.size());
  }
  deferred_.resize(0);
}

void RunContext::copy_input(size_t input, size_t output) {
  const Tensor& source = this->input(input);
  void* target = this->output(output).mutable_data();
  const auto bytes = static_cast<int64_t>(source.byte_size());
  if (source.type() != DataType::String && bytes >= kernels::kLongRunBytes)
    return kernels::copy_long_run(source.data(), target, bytes);
  copy_elements(source.type(), source.data(), target, source.size());
}

FloatMatrices RunContext::matrices(size_t i) {
  const Shape& shape = input(i).shape();
  const int64_t rows = shape[shape.size() - 2];
  const Cache* held = cache(i);
  if (!held || !held->is_extended()) return {floats(i), rows};
  if (held->shape()[Cache::kLengthAxis] == rows && held->shape().back() == shape.back())
    return {held->data(), held->capacity()};
  // A Reshape has cut the rows anew.
  float* dense = scratch<float>(input(i).size()).data();
  held->copy_to(dense);
  return {dense, rows};
}

Tensor& RunContext::allocate(size_t i, DataType type, Shape shape) {
  require(has_output(i), "output {} is required, but is left out", i);
  slots_[step_->outputs[i]] = TensorAccess::allocate(type, std::move(shape));
  return output(i);
}

void RunContext::set_output(size_t i, const Value& value) {
  if (has_output(i)) slots_[step_->outputs[i]] = retained(value);
}

Value RunContext::take_input(size_t i) {
  Value& value = slots_[step_->inputs[i]];
  const bool is_last = i < step_->is_last_reader.size() && step_->is_last_reader[i];
  return is_last && value.kind() == Value::Kind::Sequence ? std::exchange(value, {}) : value;
}

std::vector<Value> RunContext::run_subgraph(std::string_view attribute, std::vector<Value> inputs) const {
  if (!subgraphs_) fail(ErrorCode::Internal, "this step has no subgraph '{}'", attribute);
  check_watches();  // A loop's body may have no steps.
  return subgraphs_->run(attribute, std::move(inputs), slots_);
}

}  // namespace tercel
