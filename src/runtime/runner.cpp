#include "runtime/runner.h"

#include "base/error.h"
#include "base/text.h"
#include "tensor/data_type.h"

namespace tercel {

void Runner::add_input(const ValueDecl& declared, ValueSpec spec) {
  declared_inputs_.push_back(declared);
  inputs_.push_back(std::move(spec));
}

void Runner::add_output(const ValueDecl& declared, ValueSpec spec) {
  declared_outputs_.push_back(declared);
  outputs_.push_back(std::move(spec));
}

void Runner::check_inputs(std::span<const Tensor> tensors) const {
  check_count(declared_inputs_, tensors.size(), "input");
  for (size_t i = 0; i < tensors.size(); ++i) check_input(declared_inputs_[i], tensors[i]);
}

[[gnu::flatten]] void Runner::run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  check_count(declared_outputs_, outputs.size(), "output");
  check_output_memory(declared_outputs_, inputs, outputs);
  run_placed(inputs, [&](size_t i, DataType type, const Shape& shape) {
    if (type == DataType::Undefined)
      fail(ErrorCode::InvalidArgument, "output '{}' is not a tensor; use run_named", outputs_[i].name);
    if (outputs[i].type() == type && outputs[i].shape() == shape) return outputs[i].mutable_data();
    fail(ErrorCode::InvalidArgument, "output '{}' is {}{}, but the tensor given for it is {}{}",
         outputs_[i].name, type, list_text(shape), outputs[i].type(), list_text(outputs[i].shape()));
  });
}

}  // namespace tercel
