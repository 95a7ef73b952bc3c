#include "graph/state.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "tensor/access.h"
#include "tensor/convert.h"

namespace tercel {
namespace {

/// The input's name follows, and the value is the output's.
constexpr std::string_view kStateKey = "tercel.state.";
constexpr std::string_view kPastPrefix = "past_key_values.";

}  // namespace

std::vector<StatePair> declared_state(const ModelDef& model) {
  std::unordered_map<std::string_view, std::string_view> outputs;
  for (const auto& [key, value] : model.annotations.metadata) {
    if (key.starts_with(kStateKey)) outputs[std::string_view(key).substr(kStateKey.size())] = value;
  }
  std::vector<StatePair> pairs;
  for (const ValueDecl& input : model.graph.inputs) {
    if (const auto entry = outputs.extract(input.name))
      pairs.push_back({input.name, std::string(entry.mapped())});
  }
  return pairs;
}

void declare_state(ModelDef& model, const StatePair& pair) {
  forget_state(model, pair.input);
  model.annotations.metadata.emplace_back(std::string(kStateKey) + pair.input, pair.output);
}

void forget_state(ModelDef& model, const std::string& input) {
  const std::string key = std::string(kStateKey) + input;
  std::erase_if(model.annotations.metadata, [&](const auto& entry) { return entry.first == key; });
}

std::vector<StatePair> conventional_state(std::span<const ValueDecl> inputs,
                                          std::span<const ValueDecl> outputs) {
  std::unordered_set<std::string_view> names;
  for (const ValueDecl& output : outputs) names.insert(output.name);
  std::vector<StatePair> pairs;
  for (const ValueDecl& input : inputs) {
    if (!input.name.starts_with(kPastPrefix)) continue;
    std::string present = "present." + input.name.substr(kPastPrefix.size());
    if (names.contains(present)) pairs.push_back({input.name, std::move(present)});
  }
  return pairs;
}

bool is_cross_attention_cache(const StatePair& pair) {
  return pair.input.starts_with(kPastPrefix) && pair.input.find(".encoder.") != std::string::npos;
}

std::vector<NamedTensor> take_starting_values(Graph& graph, std::span<const StatePair> state) {
  std::unordered_map<std::string, NamedTensor> values;
  for (const StatePair& pair : state) values[pair.input];
  std::erase_if(graph.initializers, [&](const NamedTensor& initializer) {
    const auto found = values.find(initializer.name);
    if (found != values.end()) found->second = initializer;
    return found != values.end();
  });
  std::erase_if(values, [](const auto& entry) { return entry.second.name.empty(); });
  const auto is_other = [&](const ValueDecl& input) { return !values.contains(input.name); };
  std::vector<NamedTensor> taken;
  for (const ValueDecl& input : std::ranges::stable_partition(graph.inputs, is_other))
    taken.push_back(values.at(input.name));
  return taken;
}

void fit_starting_values(ModelDef& model) {
  for (const StatePair& pair : declared_state(model)) {
    const auto& dims = std::ranges::find(model.graph.inputs, pair.input, &ValueDecl::name)->type.shape;
    const auto start = std::ranges::find(model.graph.initializers, pair.input, &NamedTensor::name);
    if (start == model.graph.initializers.end() || !dims || std::ssize(*dims) != start->tensor.rank())
      continue;
    Shape shape = start->tensor.shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) shape[axis] = fixed_size((*dims)[axis]).value_or(1);
    }
    start->tensor = repeated_to(start->tensor, shape);
  }
}

Tensor repeated_to(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  const Tensor source = aligned(tensor);
  Tensor result = Tensor::zeros(shape, tensor.type());
  SmallInts strides = strides_of(tensor.shape());
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] *= tensor.shape()[axis] == 1 ? 0 : 1;
  SmallInts index(shape.size());
  for (int64_t i = 0; i < result.size(); ++i, next_index(index, shape)) {
    copy_elements(tensor.type(), skip_elements(tensor.type(), source.data(), offset_at(index, strides)),
                  skip_elements(tensor.type(), result.mutable_data(), i), 1);
  }
  return result;
}

void check_state_ends(const StatePair& pair, const ValueInfo& input, const ValueInfo& output) {
  const auto is_tensor = [](const ValueInfo& info) {
    return info.kind == TypeKind::Tensor && !info.optional;
  };
  if (is_tensor(input) && is_tensor(output) && input.type == output.type &&
      (!input.shape || !output.shape || shapes_may_match(*input.shape, *output.shape))) {
    return;
  }
  fail(ErrorCode::InvalidArgument,
       "state must be a tensor of one type and shape, but input '{}' is {} and output '{}' is {}", pair.input,
       describe(input), pair.output, describe(output));
}

Tensor zero_state(const StatePair& pair, const ValueInfo& input, const ValueInfo& output) {
  check_state_ends(pair, input, output);
  if (!input.shape) {
    fail(ErrorCode::InvalidArgument,
         "state '{0}' declares no shape to start from; pin it with --shape {0}=N,...", pair.input);
  }
  const Dims& before = *input.shape;
  Shape shape;
  for (size_t axis = 0; axis < before.size(); ++axis) {
    const Dim after = output.shape ? (*output.shape)[axis] : before[axis];
    const Dim added = after - before[axis];
    // Behind an If, inference may not see a cache grow.
    const bool grows = (!added.is(0) && added.never_negative()) ||
                       (pair.input.starts_with(kPastPrefix) && axis + 2 == before.size());
    shape.push_back(before[axis].known() ? before[axis].value()
                    : grows              ? 0
                    : after.known()      ? after.value()
                                         : 1);
  }
  return Tensor::zeros(shape, input.type);
}

}  // namespace tercel
