#include "eval/made_up_samples.h"

#include <unordered_set>

#include "base/error.h"
#include "formats/model/normalization.h"
#include "graph/state.h"
#include "ops/registry.h"
#include "optimize/analysis.h"
#include "optimize/nodes.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// The rows of the table that `input` is an index into, or 0.
int64_t vocabulary_of(const Analysis& analysis, const std::string& input) {
  std::unordered_set<std::string> copies{input};
  for (const Node& node : analysis.graph.nodes) {
    if (node.inputs.empty() || node.outputs.empty()) continue;
    if (is_op(node, "Gather") && copies.contains(node.inputs[1]) && int_of(node, "axis", 0) == 0) {
      const std::optional<Shape> table = static_shape(analysis.facts.at(node.inputs[0]));
      if (table && table->size() > 1) return table->front();
    }
    if (copies.contains(node.inputs[0]) && (is_op(node, "Cast") || traits_of(node).moves_data))
      copies.insert(node.outputs[0]);
  }
  return 0;
}

class SampleMaker {
 public:
  SampleMaker(const ModelDef& model, std::span<const ValueSpec> inputs)
      : inputs_(inputs), steps_(declared_state(model).empty() ? 1 : 8) {
    const Analysis analysis = analyze(model);
    for (const ValueSpec& input : inputs) vocabularies_.push_back(vocabulary_of(analysis, input.name));
    const StoredNormalization stored = stored_normalization(model.graph);
    if (stored.mean.size() > 0) means_ = to_vector<double>(stored.mean);
    if (stored.deviation.size() > 0) deviations_ = to_vector<double>(stored.deviation);
  }

  /// `length` is for the open axes after the first.
  Sample make(int64_t length) {
    Sample sample{.steps = std::vector<NamedInputs>(steps_)};
    for (NamedInputs& step : sample.steps) {
      for (size_t i = 0; i < inputs_.size(); ++i) {
        if (!inputs_[i].type.starts_with("optional")) step[inputs_[i].name] = make_input(i, length);
      }
    }
    return sample;
  }

 private:
  Tensor make_input(size_t index, int64_t length) {
    const ValueSpec& input = inputs_[index];
    const DataType type = input.element_type;
    if (!input.shape || (!is_number(type) && type != DataType::Bool))
      fail(ErrorCode::InvalidArgument, "input '{}' is {}{}", input.name, input.type,
           input.shape ? "" : " of any shape");
    Shape shape;
    for (const Dimension& axis : *input.shape)
      shape.push_back(axis.size.value_or(shape.empty() ? 1 : length));
    Tensor tensor = Tensor::ones(shape, DataType::Float64);
    size_t position = 0;
    for (double& value : tensor.mutable_values<double>()) {
      // Unlike the standard distributions, this gives the same numbers with every library.
      const double share = static_cast<double>(generator_() % (1U << 24U)) * 0x1p-24;
      if (vocabularies_[index] > 0) {
        value = std::floor(share * static_cast<double>(vocabularies_[index]));
      } else if (is_float(type)) {
        value =
            means_[position % means_.size()] + (2 * share - 1) * deviations_[position % deviations_.size()];
      } else if (type == DataType::Int8 || type == DataType::UInt8) {
        value = std::floor(share * 256) - (type == DataType::Int8 ? 128 : 0);
      }
      ++position;
    }
    return tensor.cast(type);
  }

  std::span<const ValueSpec> inputs_;
  size_t steps_;
  std::vector<int64_t> vocabularies_;
  std::vector<double> means_{0};
  std::vector<double> deviations_{1};
  std::minstd_rand generator_;
};

}  // namespace

std::vector<Sample> make_up_samples(const ModelDef& model, SampleRunner& runner, std::int64_t count) {
  SampleMaker maker(model, runner.inputs());
  std::string refusal;
  // An image may need more for its strides, and a model with a cache may take one token at a time.
  for (const int64_t length : {32, 224, 1}) {
    std::vector<Sample> samples;
    try {
      runner.run(samples.emplace_back(maker.make(length)), {runner.outputs().front().name});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Cancelled || error.code() == ErrorCode::LimitExceeded) throw;
      if (refusal.empty()) refusal = error.what();
      continue;
    }
    while (std::ssize(samples) < count) samples.push_back(maker.make(length));
    return samples;
  }
  fail(ErrorCode::InvalidArgument, "cannot make up inputs: {}; give data, or the sizes with --dim or --shape",
       refusal);
}

}  // namespace tercel
