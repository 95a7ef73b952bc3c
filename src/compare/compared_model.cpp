#include "compare/compared_model.h"

#include <algorithm>

#include "eval/axis_rules.h"
#include "eval/sample.h"
#include "graph/scope.h"
#include "optimize/match.h"
#include "optimize/narrow.h"
#include "optimize/write_back.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

bool has_weights(const Node& node) {
  return is_one_of(node.op_type,
                   "Conv ConvTranspose Gemm MatMul ConvInteger MatMulInteger LSTM GRU RNN Scan Loop");
}

bool only_rearranges(const Node& node) {
  return is_one_of(
      node.op_type,
      "Reshape Flatten Squeeze Unsqueeze Transpose Identity Cast Dropout QuantizeLinear DequantizeLinear");
}

/// Operators on integers have no float values to compare, until they are written in QDQ form.
ModelDef with_real_values(ModelDef model) {
  const auto works_on_integers = [](const Node& node) {
    return node.op_type.starts_with("QLinear") || node.op_type == "QGemm";
  };
  if (std::ranges::none_of(model.graph.nodes, works_on_integers)) return model;
  Analysis analysis = analyze(model);
  require_supported(analysis, model.source);
  canonicalize_quantization(analysis);
  return write_back(std::move(analysis), model);
}

}  // namespace

ComparedModel::ComparedModel(ModelDef definition)
    : model(with_real_values(std::move(definition))), analysis(analyze(model)) {
  require_supported(analysis, model.source);
  sort_nodes(model.graph);
  for (size_t i = 0; i < model.graph.nodes.size(); ++i) {
    for (const std::string& output : model.graph.nodes[i].outputs) producers_[output] = i;
  }
  producers_.erase("");
  for (const auto& [name, info] : analysis.facts) {
    has_halves |= is_half(info.type);
    const std::optional<Shape> shape = info.constant ? static_shape(info) : std::nullopt;
    is_quantized |= shape && shape->size() > 1 && is_number(info.type) && bit_width(info.type) <= 8;
  }
  is_quantized |= std::ranges::any_of(analysis.graph.nodes,
                                      [](const Node& node) { return is_op(node, "DequantizeLinear"); });
  list_values();
}

void ComparedModel::list_values() {
  const std::vector<Node>& nodes = model.graph.nodes;
  std::unordered_map<std::string, int64_t> depths;
  for (const ValueDecl& input : analysis.graph.inputs) depths[input.name] = 0;
  // To ask for what a QuantizeLinear reads would change how it is computed.
  std::unordered_set<std::string> read_as_floats;
  for (const ValueDecl& output : model.graph.outputs) read_as_floats.insert(output.name);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const bool is_clamp = is_one_of(node->op_type, "Relu Clip") && !read_as_floats.contains(node->outputs[0]);
    if (node->op_type == "QuantizeLinear" || is_clamp) continue;
    for (std::string& name : used_values(*node)) read_as_floats.insert(std::move(name));
  }
  for (const Node& node : nodes) {
    std::optional<int64_t> depth;
    for (const std::string& input : used_values(node)) {
      if (const auto found = depths.find(input); found != depths.end())
        depth = std::max(depth.value_or(0), found->second);
    }
    if (!depth || is_one_of(node.op_type, "Shape Size")) continue;
    for (const std::string& name : node.outputs) {
      const auto info = analysis.facts.find(name);
      if (info == analysis.facts.end()) continue;
      InnerValue value{name, "", node.op_type, depths[name] = *depth + (has_weights(node) ? 1 : 0),
                       only_rearranges(node)};
      if (info->second.kind != TypeKind::Tensor || info->second.optional || !is_float(info->second.type) ||
          !read_as_floats.contains(name))
        continue;
      if (node.op_type != "DequantizeLinear" || describe_rounded(node, value))
        values.push_back(std::move(value));
    }
  }
}

bool ComparedModel::describe_rounded(const Node& node, InnerValue& value) {
  const auto has_unit_scale = [&](const Node& each) {
    const std::optional<Tensor>& scale = analysis.facts.at(each.inputs[1]).constant;
    return scale && to_vector<float>(*scale) == std::vector{1.0F};
  };
  const Node* source = producer(node.inputs[0]);
  if (!is_output(value.name)) {
    // That is how a pool is given whole numbers to add up.
    if (source && source->op_type == "QuantizeLinear" && has_unit_scale(node) && !has_unit_scale(*source))
      return false;
    if (const auto [first, is_new] = first_for_bytes_.try_emplace(node.inputs[0], value.name); !is_new) {
      first_copies_[value.name] = first->second;
      return false;
    }
  }
  if (source && source->op_type == "QuantizeLinear") value.unrounded_name = source->inputs[0];
  while (source && only_rearranges(*source) && source->op_type != "DequantizeLinear")
    source = producer(source->inputs[0]);
  if (source)
    value = {value.name, value.unrounded_name, source->op_type, value.depth, only_rearranges(*source)};
  return true;
}

bool ComparedModel::is_output(const std::string& value) const {
  return std::ranges::count(model.graph.outputs, value, &ValueDecl::name) > 0;
}

const Node* ComparedModel::producer(const std::string& value) const {
  const auto found = producers_.find(value);
  return found == producers_.end() ? nullptr : &model.graph.nodes[found->second];
}

std::string ComparedModel::first_copy_of(const std::string& value) const {
  const auto found = first_copies_.find(value);
  return found == first_copies_.end() ? value : found->second;
}

ComparedModel::Stretch ComparedModel::stretch_before(const std::string& value,
                                                     const std::unordered_set<std::string>& known) const {
  const auto importance = [](const Node& node) {
    return has_weights(node) ? 2 : only_rearranges(node) || node.op_type == "Constant" ? 0 : 1;
  };
  Stretch stretch;
  std::unordered_set<std::string> seen;
  std::vector<std::string> pending{value};
  for (size_t i = 0; i < pending.size(); ++i) {
    const Node* node = producer(pending[i]);
    if (!node || (i > 0 && analysis.facts.at(pending[i]).content_causes)) continue;
    if (!stretch.layer || importance(*node) > importance(*stretch.layer)) stretch.layer = node;
    for (const std::string& used : used_values(*node)) {
      const std::string input = first_copy_of(used);
      if (seen.insert(input).second) (known.contains(input) ? stretch.sources : pending).push_back(input);
    }
  }
  return stretch;
}

std::pair<ModelDef, std::vector<std::string>> ComparedModel::cut_at(
    std::span<const std::string> names) const {
  ModelDef cut = with_outputs(model, names);
  NameSource fresh_names = analysis.names;
  std::unordered_map<std::string, std::string> stand_ins;
  std::vector<ValueDecl> added;
  std::vector<std::string> inputs;
  for (const std::string& name : names) {
    const ValueInfo& info = analysis.facts.at(name);
    Type type{TypeKind::Tensor, info.type};
    if (info.shape) {
      type.shape.emplace();
      for (const Dim& size : *info.shape)
        type.shape->push_back({size.known() ? std::optional(size.value()) : std::nullopt});
    }
    added.push_back({inputs.emplace_back(stand_ins[name] = fresh_names.fresh(name + "_given")), type});
  }
  cut.graph.inputs.insert(cut.graph.inputs.begin(), added.begin(), added.end());
  for (Node& node : cut.graph.nodes) {
    for (std::string& input : node.inputs) {
      if (const auto found = stand_ins.find(first_copy_of(input)); found != stand_ins.end())
        input = found->second;
    }
  }
  return {std::move(cut), std::move(inputs)};
}

}  // namespace tercel
