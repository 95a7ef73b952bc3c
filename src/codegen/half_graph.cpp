#include "codegen/half_graph.h"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include "graph/scope.h"
#include "optimize/match.h"

namespace tercel {
namespace {

Node widening_cast(std::string from, std::string to) {
  return {.op_type = "Cast",
          .inputs = {std::move(from)},
          .outputs = {std::move(to)},
          .attributes = {int_attribute("to", static_cast<int64_t>(DataType::Float32))}};
}

/// Biases, bounds and scales are small, and rules need them as numbers.
bool is_half_matrix(const Tensor& tensor) {
  return is_half(tensor.type()) &&
         std::ranges::count_if(tensor.shape(), [](int64_t size) { return size > 1; }) >= 2;
}

bool names_half_type(const Attribute& attribute) {
  constexpr std::array<std::string_view, 5> kNames{"to", "dtype", "output_dtype", "stash_type", "precision"};
  return attribute.kind == AttributeKind::Int && attribute.ints.size() == 1 &&
         std::ranges::count(kNames, attribute.name) > 0 && is_half(static_cast<DataType>(attribute.ints[0]));
}

class HalfGraph {
 public:
  /// False if the model has no halves, or has a node whose meaning is in their bits.
  bool rewrite(ModelDef& model) {
    survey(model.graph);
    for (const Function& function : model.functions) survey(function.nodes);
    if (reads_bits_) return false;
    widen(model.graph);
    for (Function& function : model.functions) {
      widen(function.value_infos);
      widen(function.nodes);
    }
    return changed_;
  }

 private:
  void survey(const Graph& graph) {
    names_.merge(given_values(graph));
    survey(graph.nodes);
  }

  void survey(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      reads_bits_ |= node.op_type == "BitCast" || node.op_type == "Pack";
      names_.insert(node.outputs.begin(), node.outputs.end());
      for (const Attribute& attribute : node.attributes) {
        for (const Graph& graph : attribute.graphs) survey(graph);
      }
    }
  }

  std::string narrow_name(const std::string& name) {
    std::string fresh = name + "_half";
    while (!names_.insert(fresh).second) fresh += '_';
    changed_ = true;
    return fresh;
  }

  void widen(Tensor& tensor) {
    if (!is_half(tensor.type())) return;
    tensor = tensor.cast(DataType::Float32);
    changed_ = true;
  }

  void widen(std::vector<ValueDecl>& values) {
    for (ValueDecl& value : values) {
      if (!is_half(value.type.element)) continue;
      value.type.element = DataType::Float32;
      changed_ = true;
    }
  }

  void widen(Graph& graph) {
    widen(graph.nodes);
    std::vector<Node> casts;
    for (NamedTensor& weights : graph.initializers) {
      if (!is_half_matrix(weights.tensor)) {
        widen(weights.tensor);
        continue;
      }
      std::erase_if(graph.inputs, [&](const ValueDecl& input) { return input.name == weights.name; });
      casts.push_back(widening_cast(narrow_name(weights.name), weights.name));
      weights.name = casts.back().inputs[0];
    }
    graph.nodes.insert(graph.nodes.begin(), casts.begin(), casts.end());
    for (auto* values : {&graph.inputs, &graph.outputs, &graph.value_infos}) widen(*values);
  }

  static bool gives_narrow_result(const Node& node) {
    const auto holds_matrix = [](const Attribute& value) {
      return value.tensors.size() == 1 && is_half_matrix(value.tensors[0].tensor);
    };
    if (node.outputs.size() != 1) return false;
    return is_op(node, "Cast")
               ? std::ranges::any_of(node.attributes, names_half_type)
               : is_op(node, "Constant") && std::ranges::any_of(node.attributes, holds_matrix);
  }

  void widen(Attribute& attribute) {
    if (names_half_type(attribute)) {
      attribute.ints[0] = static_cast<int64_t>(DataType::Float32);
      changed_ = true;
    }
    for (NamedTensor& value : attribute.tensors) widen(value.tensor);
    for (Graph& graph : attribute.graphs) widen(graph);
  }

  void widen(std::vector<Node>& nodes) {
    for (Node& node : std::exchange(nodes, {})) {
      if (!gives_narrow_result(node)) {
        for (Attribute& attribute : node.attributes) widen(attribute);
        nodes.push_back(std::move(node));
        continue;
      }
      Node cast = widening_cast(narrow_name(node.outputs[0]), node.outputs[0]);
      node.outputs = cast.inputs;
      nodes.push_back(std::move(node));
      nodes.push_back(std::move(cast));
    }
  }

  std::unordered_set<std::string> names_;
  bool reads_bits_ = false;
  bool changed_ = false;
};

}  // namespace

bool widen_half_graph(ModelDef& model) { return HalfGraph().rewrite(model); }

}  // namespace tercel
