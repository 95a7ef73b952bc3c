#include "eval/sample.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "graph/model_access.h"
#include "graph/state.h"
#include "tensor/access.h"

namespace tercel {

std::int64_t Sample::input_bytes() const {
  std::size_t bytes = 0;
  for (const NamedInputs& step : steps) {
    for (const auto& [name, value] : step) bytes += value.tensor().byte_size();
  }
  return static_cast<std::int64_t>(bytes);
}

ModelDef with_outputs(ModelDef model, std::span<const std::string> values) {
  std::unordered_set<std::string> given;
  for (const ValueDecl& output : model.graph.outputs) given.insert(output.name);
  for (const std::string& name : values) {
    if (given.insert(name).second) model.graph.outputs.push_back({name});
  }
  return model;
}

SampleRunner::SampleRunner(ModelDef model, const SessionOptions& options)
    : has_state_(!declared_state(model).empty() ||
                 !conventional_state(model.graph.inputs, model.graph.outputs).empty()),
      session_(ModelAccess::wrap(std::move(model)), options) {
  if (has_state_) stream_ = session_.stream();
}

void SampleRunner::restart() {
  if (stream_) stream_->reset();
}

std::vector<Tensor> SampleRunner::step(const NamedInputs& inputs, const std::vector<std::string>& names) {
  std::vector<Tensor> tensors;
  if (names.empty()) return tensors;
  for (const Value& value : stream_ ? stream_->run_named(inputs, names) : session_.run_named(inputs, names)) {
    if (value.kind() != Value::Kind::Tensor) {
      fail(ErrorCode::Unsupported, "'{}' is {}, but only tensors can be compared", names[tensors.size()],
           describe(value.kind()));
    }
    tensors.push_back(value.tensor());
  }
  return tensors;
}

std::vector<std::vector<Tensor>> SampleRunner::run(const Sample& sample,
                                                   const std::vector<std::string>& names) {
  restart();
  std::vector<std::vector<Tensor>> results;
  for (const NamedInputs& inputs : sample.steps) results.push_back(step(inputs, names));
  return results;
}

std::optional<std::size_t> SampleReservoir::offer(const Sample& sample) {
  if (++offered_ <= capacity_) {
    samples_.push_back(sample);
    return samples_.size() - 1;
  }
  const std::size_t place = generator_() % offered_;
  if (place >= samples_.size()) return std::nullopt;
  samples_[place] = sample;
  return place;
}

}  // namespace tercel
