// A half-precision value is either stored, as an input or a weight is, or the result of a node that now
// computes in float32. Such a result gets a new name, and a Cast defines the old one for whatever needs it
// rounded. Most of those Casts are left unused, and disappear.

#include "optimize/half_precision.h"

#include <algorithm>
#include <utility>

#include "graph/scope.h"
#include "ops/evaluate.h"
#include "ops/registry.h"
#include "optimize/match.h"
#include "tensor/access.h"

namespace tercel {
namespace {

using Renaming = std::unordered_map<std::string, std::string>;

bool is_any_op(const Node& node, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(op_types, [&](std::string_view op_type) { return is_op(node, op_type); });
}

Attribute type_attribute(std::string name, DataType type) {
  return int_attribute(std::move(name), static_cast<int64_t>(type));
}

/// True if both half types hold every value of `type`.
bool fits_in_half(DataType type) {
  return type == DataType::Bool || (is_number(type) && bit_width(type) <= 8 && type != DataType::Float8E8M0);
}

/// Rewrites one graph, and its subgraphs through others of its kind.
class HalfWidener {
 public:
  HalfWidener(Analysis& analysis, Renaming& floats) : analysis_(analysis), floats_(floats) {}

  void rewrite(Graph& graph) {
    for (const ValueDecl& output : graph.outputs) outputs_.insert(output.name);
    for (Node& node : graph.nodes) visit(std::move(node));
    graph.nodes = std::move(nodes_);
    remove_dead_nodes(graph);
  }

 private:
  const ValueInfo& info(const std::string& name) const { return analysis_.facts.at(name); }
  bool holds_halves(const std::string& name) const { return !name.empty() && is_half(info(name).type); }
  bool is_constant(const std::string& name) const { return name.empty() || info(name).constant.has_value(); }
  bool is_unrounded(const std::string& name) const { return floats_.contains(name) && !is_constant(name); }

  void visit(Node node) {
    for (Attribute& attribute : node.attributes) {
      for (Graph& graph : attribute.graphs) HalfWidener(analysis_, floats_).rewrite(graph);
    }
    // The analysis folded these with a rounding after each node.
    if (!std::ranges::all_of(node.inputs, [&](const std::string& name) { return is_constant(name); })) {
      for (const std::string& output : node.outputs) {
        if (!output.empty()) analysis_.facts.at(output).constant.reset();
      }
    }
    if (is_op(node, "Cast")) return visit_cast(std::move(node));
    if (dequantizes_weights_to_half(node)) return widen_dequantization(std::move(node));
    const bool reads_halves =
        std::ranges::any_of(node.inputs, [&](const std::string& name) { return holds_halves(name); });
    if (!reads_halves || depends_on_type(node) || moves_stored_halves(node)) return keep(std::move(node));
    widen(std::move(node));
  }

  void visit_cast(Node node) {
    const DataType from = info(node.inputs[0]).type;
    const DataType to = info(node.outputs[0]).type;
    const bool reads_unrounded = is_unrounded(node.inputs[0]);
    // An integer, a text or a float8 comes from the rounded value, which may be 3 where the other is 2.9999.
    if (reads_unrounded && (to == DataType::Bool || (is_float(to) && bit_width(to) >= 16)))
      node.inputs[0] = floats_.at(node.inputs[0]);
    const bool changes_no_value = is_half(to) && (fits_in_half(from) || (from == to && reads_unrounded));
    if (!changes_no_value) return keep(std::move(node));
    set_attribute(node, type_attribute("to", DataType::Float32));
    add_with_float_results(std::move(node));
  }

  bool dequantizes_weights_to_half(const Node& node) const {
    return is_any_op(node, {"DequantizeLinear", "DequantizePacked"}) && holds_halves(node.outputs[0]) &&
           is_constant(node.inputs[0]);
  }

  void widen_dequantization(Node node) {
    if (holds_halves(input_name(node, 1))) {
      const std::string scale = node.inputs[1];
      node.inputs[1] = is_constant(scale) ? float_constant(scale) : float_value(scale, node);
    }
    if (find_attribute(node, "output_dtype"))
      set_attribute(node, type_attribute("output_dtype", DataType::Float32));
    add_with_float_results(std::move(node));
  }

  bool depends_on_type(const Node& node) const {
    const auto is_tensor = [&](const std::string& name) {
      return name.empty() || (info(name).kind == TypeKind::Tensor && !info(name).optional);
    };
    return has_subgraphs(node) || node.domain == kMlDomain || find_attribute(node, "dtype") ||
           !std::ranges::all_of(node.inputs, is_tensor) || !std::ranges::all_of(node.outputs, is_tensor) ||
           is_any_op(node, {"BitCast", "CastLike", "DequantizeLinear", "Pack", "QLinearMatMul",
                            "QuantizeLinear", "RandomNormalLike", "RandomUniformLike"}) ||
           // A value must equal a rounded copy of itself, such as its maximum after a Cast.
           is_any_op(node, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"});
  }

  bool moves_stored_halves(const Node& node) const {
    const bool joins = is_any_op(node, {"Concat", "TensorScatter"});
    if (!joins && !traits_of(node).moves_data && !is_any_op(node, {"Identity", "Shape", "Size"}))
      return false;
    if (std::ranges::none_of(node.inputs, [&](const std::string& name) { return is_unrounded(name); }))
      return true;
    // The update of a cache. It is an output, so the new entries are rounded in any case.
    return joins && outputs_.contains(node.outputs[0]) && !is_unrounded(node.inputs[0]) &&
           !is_constant(node.inputs[0]);
  }

  void keep(Node node) { nodes_.push_back(std::move(node)); }

  void widen(Node node) {
    if (is_op(node, "Clip") && node.opset >= 11) write_out_clip_bounds(node);
    if (is_half(static_cast<DataType>(int_of(node, "stash_type", 0))))
      set_attribute(node, type_attribute("stash_type", DataType::Float32));
    const bool is_product = is_any_op(node, {"Conv", "ConvTranspose", "Gemm", "MatMul"});
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::string name = node.inputs[i];
      if (!holds_halves(name)) continue;
      // Rules need a bias or a bound as numbers, but `simplify` would leave a Cast of any matrix in place.
      const std::optional<Tensor>& constant = info(name).constant;
      const bool converts_now =
          constant && !(is_product && i < 2) && std::cmp_less_equal(constant->byte_size(), kShapeDataBytes);
      node.inputs[i] = converts_now ? float_constant(name) : float_value(name, node);
    }
    add_with_float_results(std::move(node));
  }

  /// A bound that is left out is the type's finite limit.
  void write_out_clip_bounds(Node& node) {
    const float largest = info(node.inputs[0]).type == DataType::Float16 ? 65504.0F : 0x1.FEp127F;
    node.inputs.resize(3);
    if (node.inputs[1].empty()) node.inputs[1] = add_constant("lowest", scalar_tensor(-largest));
    if (node.inputs[2].empty()) node.inputs[2] = add_constant("largest", scalar_tensor(largest));
  }

  void add_with_float_results(Node node) {
    std::vector<Node> roundings;
    for (std::string& output : node.outputs) {
      if (output.empty()) continue;
      analysis_.facts.at(output).constant.reset();
      if (!holds_halves(output)) continue;
      const std::string& result = floats_[output] = analysis_.names.fresh(output);
      roundings.push_back(cast_for(node, result, output, info(output).type));
      output = result;
    }
    keep(std::move(node));
    for (Node& rounding : roundings) keep(std::move(rounding));
  }

  std::string add_constant(const std::string& hint, const Tensor& tensor) {
    std::string name = analysis_.names.fresh(hint);
    analysis_.facts[name] = constant_info(tensor);
    return name;
  }

  std::string float_constant(const std::string& name) {
    std::string& result = floats_[name];
    if (result.empty()) {
      result = add_constant(name, info(name).constant->cast(DataType::Float32));
      analysis_.widened_from[result] = info(name).type;
    }
    return result;
  }

  std::string float_value(const std::string& name, const Node& reader) {
    if (is_unrounded(name)) return floats_.at(name);
    std::string& result = casts_[name];
    if (result.empty()) {
      result = analysis_.names.fresh(name);
      analysis_.widened_from[result] = info(name).type;
      keep(cast_for(reader, name, result, DataType::Float32));
    }
    return result;
  }

  /// A Cast that counts as part of `owner` in errors and profiles.
  static Node cast_for(const Node& owner, const std::string& input, const std::string& output, DataType to) {
    Node cast = make_node("Cast", {input}, output, {type_attribute("to", to)});
    cast.origins = owner.origins;
    cast.location = owner.location;
    return cast;
  }

  Analysis& analysis_;
  /// The float32 forms of unrounded results and of constants, in this graph and all others.
  Renaming& floats_;
  /// The Casts of stored halves. Each graph has its own, as rules do not look into the enclosing one.
  Renaming casts_;
  std::unordered_set<std::string> outputs_;
  std::vector<Node> nodes_;
};

}  // namespace

void compute_halves_as_floats(Analysis& analysis) {
  const auto is_half_value = [](const auto& fact) { return is_half(fact.second.type); };
  if (!analysis.missing.empty() || std::ranges::none_of(analysis.facts, is_half_value)) return;
  Renaming floats;
  HalfWidener(analysis, floats).rewrite(analysis.graph);
}

}  // namespace tercel
