#include "eval/quantized_ends.h"

#include <algorithm>
#include <cmath>

#include "graph/metadata.h"
#include "graph/rename.h"
#include "ops/quantize/quantization.h"
#include "ops/registry.h"
#include "optimize/nodes.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

bool is_graph_input(const Graph& graph, const std::string& name) {
  return std::ranges::count(graph.inputs, name, &ValueDecl::name) > 0;
}

std::optional<EndQuantization> single_scale_of(const Node& node, const Analysis& analysis) {
  const std::vector<const ValueInfo*> inputs = input_facts(node, analysis);
  const std::optional<Quantization> how = quantization_of(NodeContext(node, inputs));
  if (!how || how->scales.size() != 1) return std::nullopt;
  return EndQuantization{how->scales[0], how->zero_points[0]};
}

bool passes_elements_on(const Node& node) { return is_op(node, "Identity") || traits_of(node).moves_data; }

std::optional<EndQuantization> quantization_in_graph(const Analysis& analysis, const std::string& name) {
  const std::vector<Node>& nodes = analysis.graph.nodes;
  std::unordered_set<std::string> copies{name};
  const auto is_copy = [&](const std::string& value) { return copies.contains(value); };
  if (is_graph_input(analysis.graph, name)) {
    for (const Node& node : nodes) {
      if (node.inputs.empty() || !is_copy(node.inputs[0])) continue;
      if (is_op(node, "DequantizeLinear")) return single_scale_of(node, analysis);
      if (passes_elements_on(node)) copies.insert(node.outputs.begin(), node.outputs.end());
    }
    return std::nullopt;
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_copy)) continue;
    if (is_op(*node, "QuantizeLinear")) return single_scale_of(*node, analysis);
    if (!passes_elements_on(*node)) break;
    copies.insert(node->inputs[0]);
  }
  return std::nullopt;
}

}  // namespace

std::pair<double, double> integer_limits(DataType type) {
  const double count = std::ldexp(1.0, bit_width(type));
  const double lowest = type_class(type) == TypeClass::Signed ? -count / 2 : 0;
  return {lowest, lowest + count - 1};
}

std::optional<EndQuantization> quantization_of_end(const ModelDef& model, const Analysis& analysis,
                                                   const std::string& name) {
  const DataType type = analysis.facts.at(name).type;
  if (!is_integer(type) || (bit_width(type) != 8 && bit_width(type) != 16)) return std::nullopt;
  const std::vector<double> stated = metadata_numbers(model, kQuantizationKey, name);
  if (stated.size() == 2 && stated[0] < 0x1p100 && std::abs(stated[1]) < 0x1p16)
    return EndQuantization{static_cast<float>(stated[0]), static_cast<int32_t>(stated[1])};
  return analysis.missing.empty() ? quantization_in_graph(analysis, name) : std::nullopt;
}

bool make_end_real(ModelDef& model, const std::string& name) {
  Analysis analysis = analyze(model, /*allow_newer_opset=*/true);
  const std::optional<EndQuantization> how = quantization_of_end(model, analysis, name);
  Graph& graph = model.graph;
  const bool is_input = is_graph_input(graph, name);
  if (!how || (is_input && std::ranges::count(graph.outputs, name, &ValueDecl::name) > 0)) return false;
  const auto add_constant = [&](const char* role, const Tensor& value) {
    return graph.initializers
        .emplace_back(NamedTensor{.name = analysis.names.fresh(name + role), .tensor = value})
        .name;
  };
  const std::string stored = analysis.names.fresh(name + "_quantized");
  rename_in_nodes(graph, name, stored, /*rename_definition=*/true);
  const Node node{.op_type = is_input ? "QuantizeLinear" : "DequantizeLinear",
                  .inputs = {is_input ? name : stored, add_constant("_scale", scalar_tensor(how->scale)),
                             add_constant("_zero_point",
                                          scalar_tensor(how->zero_point).cast(analysis.facts.at(name).type))},
                  .outputs = {is_input ? stored : name}};
  graph.nodes.insert(is_input ? graph.nodes.begin() : graph.nodes.end(), node);
  for (ValueDecl& end : is_input ? graph.inputs : graph.outputs) {
    if (end.name == name) end.type.element = DataType::Float32;
  }
  std::erase_if(graph.value_infos, [&](const ValueDecl& value) { return value.name == name; });
  std::erase_if(model.annotations.metadata,
                [&](const auto& entry) { return entry.first == std::string(kQuantizationKey) + name; });
  return true;
}

}  // namespace tercel
