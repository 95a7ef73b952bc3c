#include "formats/model/normalization.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/model/feature_layout.h"
#include "graph/rename.h"
#include "graph/scope.h"
#include "graph/state.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

/// A step is known again by its node's name, which every format keeps, and by its place in the graph.
struct NormalizingStep {
  std::string_view word;
  std::string_view node_name;
  std::string_view op_type;
};

constexpr NormalizingStep kMeanStep{"mean", "tercel_mean", "Sub"};
constexpr NormalizingStep kDeviationStep{"std", "tercel_std", "Div"};
constexpr NormalizingStep kScaleStep{"scale", "tercel_scale", "Mul"};

/// The initializer or the Constant's value of that name, or null. `AnyGraph` may be const.
template <class AnyGraph>
auto find_stored_constant(AnyGraph& graph, const std::string& name)
    -> decltype(&graph.initializers[0].tensor) {
  for (auto& initializer : graph.initializers) {
    if (initializer.name == name) return &initializer.tensor;
  }
  for (auto& node : graph.nodes) {
    if (node.op_type != "Constant" || node.outputs.size() != 1 || node.outputs[0] != name) continue;
    if (node.attributes.size() == 1 && node.attributes[0].tensors.size() == 1) {
      return &node.attributes[0].tensors[0].tensor;
    }
  }
  return nullptr;
}

bool declares_value(const std::vector<ValueDecl>& values, const std::string& name) {
  return std::any_of(values.begin(), values.end(), [&](const auto& value) { return value.name == name; });
}

const Node* find_normalizing_node(const Graph& graph, const NormalizingStep& step) {
  const Node* mean = &step == &kDeviationStep ? find_normalizing_node(graph, kMeanStep) : nullptr;
  for (const Node& node : graph.nodes) {
    if (!node.name.starts_with(step.node_name) || node.op_type != step.op_type) continue;
    if (node.inputs.size() != 2 || node.outputs.size() != 1) continue;
    const bool in_place = &step == &kScaleStep ? declares_value(graph.outputs, node.outputs[0])
                          : mean != nullptr    ? node.inputs[0] == mean->outputs[0]
                                               : declares_value(graph.inputs, node.inputs[0]);
    if (in_place && find_stored_constant(graph, node.inputs[1]) != nullptr) return &node;
  }
  return nullptr;
}

Tensor stored_step_constant(const Graph& graph, const NormalizingStep& step) {
  const Node* node = find_normalizing_node(graph, step);
  if (node == nullptr) return {};
  const Tensor& constant = *find_stored_constant(graph, node->inputs[1]);
  return is_float(constant.type()) ? constant.clone() : Tensor();
}

bool has_name_with_prefix(const Graph& graph, const std::string& prefix) {
  const auto matches = [&](const std::string& name) { return name.starts_with(prefix); };
  const std::unordered_set<std::string> given = given_values(graph);
  if (std::any_of(given.begin(), given.end(), matches)) return true;
  for (const Node& node : graph.nodes) {
    if (matches(node.name) || std::any_of(node.outputs.begin(), node.outputs.end(), matches)) return true;
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& subgraph : attribute.graphs) {
        if (has_name_with_prefix(subgraph, prefix)) return true;
      }
    }
  }
  return false;
}

/// The one float tensor among the inputs that a run needs, or among the outputs. State does not count.
const ValueDecl& value_to_normalize(const ModelDef& model, bool is_output) {
  const Graph& graph = model.graph;
  const std::vector<StatePair> state = declared_state(model);
  const std::string_view noun = is_output ? "output" : "input";
  std::vector<const ValueDecl*> floats;
  std::vector<std::string> described;
  for (const ValueDecl& value : is_output ? graph.outputs : graph.inputs) {
    if (!is_output && find_stored_constant(graph, value.name) != nullptr) continue;
    if (std::ranges::count(state, value.name, is_output ? &StatePair::output : &StatePair::input) > 0)
      continue;
    described.push_back(fmt::format("'{}' is {}", value.name, type_text(value.type)));
    if (value.type.kind == TypeKind::Tensor && is_float(value.type.element)) floats.push_back(&value);
  }
  if (floats.size() != 1) {
    fail(ErrorCode::InvalidArgument, "it needs a model with exactly one float {}, but {}", noun,
         described.empty() ? "there is none" : join(described));
  }
  const std::string& name = floats[0]->name;
  if (declares_value(graph.outputs, name) && given_values(graph).contains(name)) {
    fail(ErrorCode::InvalidArgument, "no node computes the output '{}'", name);
  }
  return *floats[0];
}

/// How many readings take turns in `value`, going by a Reshape to [batch, time, channel] that follows it.
int64_t interleaved_channels(const Graph& graph, const std::string& value) {
  for (const Node& node : graph.nodes) {
    if (node.op_type != "Reshape" || node.inputs.size() != 2 || node.inputs[0] != value) continue;
    const Tensor* target = find_stored_constant(graph, node.inputs[1]);
    if (target != nullptr && target->type() == DataType::Int64 && target->shape() == Shape{3}) {
      return target->get<int64_t>({2});
    }
  }
  return 0;
}

/// The input as it is after the steps that the model has, up to and including `last`.
std::string input_after(const Graph& graph, const std::string& input, const NormalizingStep& last) {
  const Node* node = find_normalizing_node(graph, last);
  if (node == nullptr) node = find_normalizing_node(graph, kMeanStep);
  return node == nullptr ? input : node->outputs[0];
}

/// Rounding to `type` may turn a sound number into zero or infinity, so the rounded one is checked.
Tensor checked_step_constant(const Tensor& exact, DataType type, const NormalizingStep& step) {
  if (bit_width(type) < 16) fail(ErrorCode::InvalidArgument, "ONNX has no arithmetic on {}", type);
  Tensor constant = exact.cast(type);
  const Tensor rounded = constant.cast(DataType::Float64);
  for (int64_t i = 0; i < rounded.size(); ++i) {
    const double given = exact.values<double>()[i];
    const double number = rounded.values<double>()[i];
    if (!std::isfinite(number)) fail(ErrorCode::InvalidArgument, "{} is not a finite {}", given, type);
    if (number == 0 && &step != &kMeanStep) {
      fail(ErrorCode::InvalidArgument, "{}; use 1 to leave a value as it is",
           given == 0 ? "it cannot be 0" : fmt::format("{} is 0 as a {}", given, type));
    }
  }
  return constant;
}

void require_broadcasting_opset(ModelDef& model) {
  constexpr int64_t kFirstWithBroadcasting = 7;
  constexpr int64_t kWidelySupported = 13;
  for (const OpsetImport& opset : model.opsets) {
    if (!opset.domain.empty() && opset.domain != "ai.onnx") continue;
    if (opset.version >= kFirstWithBroadcasting) return;
    fail(ErrorCode::Unsupported,
         "it needs opset {} or later, but the model has {}; use onnx.version_converter",
         kFirstWithBroadcasting, opset.version);
  }
  model.opsets.push_back({"", kWidelySupported});
}

/// Puts the step after `value`, or for the scale before it.
void insert_normalizing_step(Graph& graph, const NormalizingStep& step, const std::string& value,
                             const Tensor& constant) {
  std::string name(step.node_name);
  for (int serial = 2; has_name_with_prefix(graph, name); ++serial) {
    name = fmt::format("{}{}", step.node_name, serial);
  }
  const bool is_output = &step == &kScaleStep;
  const std::string inner = name + (is_output ? "_input" : "_output");
  rename_in_nodes(graph, value, inner, is_output);

  // A Constant, because before IR version 4 an initializer would have to be an input too.
  const Attribute numbers{.name = "value", .kind = AttributeKind::Tensor, .tensors = {{.tensor = constant}}};
  const Node source{.op_type = "Constant", .outputs = {name + "_value"}, .attributes = {numbers}};
  const Node node{.name = name,
                  .op_type = std::string(step.op_type),
                  .inputs = {is_output ? inner : value, source.outputs[0]},
                  .outputs = {is_output ? value : inner}};
  const auto makes_value = [&](const Node& other) { return other.outputs == std::vector{value}; };
  const auto producer = std::find_if(graph.nodes.begin(), graph.nodes.end(), makes_value);
  const auto place = is_output                       ? graph.nodes.end()
                     : producer == graph.nodes.end() ? graph.nodes.begin()
                                                     : producer + 1;
  graph.nodes.insert(place, {source, node});
}

void set_normalizing_step(ModelDef& model, const NormalizingStep& step, const std::vector<double>& numbers) {
  if (numbers.empty()) return;
  Graph& graph = model.graph;
  const bool is_output = &step == &kScaleStep;
  try {
    require_broadcasting_opset(model);
    const ValueDecl& value = value_to_normalize(model, is_output);
    const int64_t channels =
        is_output ? 0 : interleaved_channels(graph, input_after(graph, value.name, kDeviationStep));
    const Tensor constant =
        checked_step_constant(lay_out_features(numbers, value, channels), value.type.element, step);
    if (const Node* node = find_normalizing_node(graph, step)) {
      *find_stored_constant(graph, node->inputs[1]) = constant;
      std::erase_if(graph.value_infos, [&](const ValueDecl& info) { return info.name == node->inputs[1]; });
    } else {
      insert_normalizing_step(graph, step, is_output ? value.name : input_after(graph, value.name, kMeanStep),
                              constant);
    }
  } catch (const Error& error) {
    rethrow_in(fmt::format("cannot apply the {}", step.word), error);
  }
}

}  // namespace

void set_normalization(ModelDef& model, const Normalization& normalization) {
  set_normalizing_step(model, kMeanStep, normalization.mean);
  set_normalizing_step(model, kDeviationStep, normalization.deviation);
  set_normalizing_step(model, kScaleStep, normalization.scale);
}

StoredNormalization stored_normalization(const Graph& graph) {
  return {stored_step_constant(graph, kMeanStep), stored_step_constant(graph, kDeviationStep),
          stored_step_constant(graph, kScaleStep)};
}

}  // namespace tercel
