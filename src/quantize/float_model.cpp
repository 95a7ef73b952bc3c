#include "quantize/float_model.h"

#include <algorithm>
#include <cmath>

#include "graph/scope.h"
#include "optimize/half_precision.h"
#include "optimize/narrow.h"
#include "optimize/passes.h"
#include "optimize/write_back.h"
#include "tensor/access.h"

namespace tercel {
namespace {

[[noreturn]] void refuse_model(const ModelDef& model, std::string_view reason) {
  throw Error(ErrorCode::InvalidArgument, located_message(model.source, std::nullopt, reason));
}

ModelDef simplified_floats(const ModelDef& original, int64_t oldest_opset) {
  Analysis analysis = analyze(original);
  require_supported(analysis, original.source);
  const auto rounds_activations = [&](const Node& node) {
    const bool rounds = is_op(node, "QuantizeLinear") || is_op(node, "DynamicQuantizeLinear");
    return is_integer_product(node) || (rounds && !analysis.facts.at(node.inputs[0]).constant);
  };
  if (std::ranges::any_of(analysis.graph.nodes, rounds_activations))
    refuse_model(original, "the model is already quantised; start from its float form");
  // An output keeps --scale from being folded into the last layer, so that it can still be replaced.
  std::vector<ValueDecl>& outputs = analysis.graph.outputs;
  const size_t declared = outputs.size();
  for (const Node& node : analysis.graph.nodes) {
    if (node.name.starts_with("tercel_scale")) outputs.push_back({node.inputs[0]});
  }
  compute_halves_as_floats(analysis);
  simplify(analysis);
  widen(analysis);
  outputs.resize(declared);
  return write_back(std::move(analysis), original, oldest_opset);
}

bool has_products(const Graph& graph) {
  const auto holds_product = [](const Attribute& attribute) {
    return std::ranges::any_of(attribute.graphs, has_products);
  };
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return weights_channel_axis(node) || std::ranges::any_of(node.attributes, holds_product);
  });
}

bool are_finite_floats(const std::optional<Tensor>& constant) {
  if (!constant || constant->type() != DataType::Float32 || constant->size() == 0) return false;
  const Tensor values = aligned(*constant);
  return std::ranges::all_of(values.values<float>(), [](float value) { return std::isfinite(value); });
}

}  // namespace

FloatModel::FloatModel(const ModelDef& original, int64_t oldest_opset)
    : model(simplified_floats(original, oldest_opset)), analysis(analyze(model)) {
  bool has_softmax = false;
  for (size_t i = 0; i < nodes().size(); ++i) {
    const Node& node = nodes()[i];
    for (const std::string& output : node.outputs) producers_[output] = i;
    if (is_op(node, "Shape") || is_op(node, "Size")) continue;
    for (const std::string& input : used_values(node)) {
      std::vector<size_t>& readers = readers_[input];
      if (readers.empty() || readers.back() != i) readers.push_back(i);
    }
    has_softmax |= is_op(node, "Softmax");
    is_transformer |= node.op_type.ends_with("Attention") ||
                      (has_softmax && is_op(node, "MatMul") && !is_constant(node.inputs[1]));
    for (const Attribute& attribute : node.attributes)
      has_inner_products |= std::ranges::any_of(attribute.graphs, has_products);
  }
  for (size_t i = 0; i < nodes().size(); ++i) find_layers(i);
  if (layers.empty()) {
    refuse_model(
        original,
        has_inner_products
            ? "all the model's layers are inside an If, a Loop or a Scan, where they cannot be quantised"
            : "the model has no convolution, matrix product, embedding or recurrent layer "
              "with float32 weights, so there is nothing to quantise");
  }
}

bool FloatModel::is_output(const std::string& value) const {
  return std::ranges::count(model.graph.outputs, value, &ValueDecl::name) > 0;
}

std::span<const size_t> FloatModel::readers(const std::string& value) const {
  const auto found = readers_.find(value);
  return found == readers_.end() ? std::span<const size_t>() : found->second;
}

const Node* FloatModel::sole_reader(const std::string& value) const {
  return readers(value).size() == 1 && !is_output(value) ? &nodes()[readers(value).front()] : nullptr;
}

const Node* FloatModel::producer(const std::string& value) const {
  const auto found = producers_.find(value);
  return found == producers_.end() ? nullptr : &nodes()[found->second];
}

const FloatLayer* FloatModel::product_at(size_t node) const {
  const auto found = std::ranges::lower_bound(layers, node, {}, &FloatLayer::node);
  return found != layers.end() && found->node == node && found->is_product() ? &*found : nullptr;
}

void FloatModel::find_layers(size_t index) {
  const Node& node = nodes()[index];
  const auto add = [&](size_t position, int64_t output_axis, std::string_view part = "") -> FloatLayer* {
    const std::optional<Tensor>& weights = info(node.inputs[position]).constant;
    if (!are_finite_floats(weights) || weights->rank() < 2) return nullptr;
    return &layers.emplace_back(FloatLayer{.name = node_label(node) + std::string(part),
                                           .type = node.op_type,
                                           .node = index,
                                           .position = position,
                                           .input = node.inputs[position == 0 ? 1 : 0],
                                           .output = node.outputs[0],
                                           .weights = aligned(*weights),
                                           .output_axis = output_axis});
  };
  constexpr int64_t kSmallestTable = 1024;
  if (is_op(node, "LSTM") || is_op(node, "GRU") || is_op(node, "RNN")) {
    add(1, 1, " (input)");
    add(2, 1, " (state)");
  } else if (is_op(node, "Gather")) {
    const std::optional<Tensor>& table = info(node.inputs[0]).constant;
    if (!table || table->rank() != 2 || table->size() < kSmallestTable || int_of(node, "axis", 0) != 0)
      return;
    if (FloatLayer* layer = add(0, 0)) layer->kind = FloatLayer::Kind::Table;
  } else if (weights_channel_axis(node) || is_op(node, "ConvTranspose")) {
    if (FloatLayer* layer = add(1, weights_channel_axis(node).value_or(1))) find_product(*layer);
  }
}

/// Leaves the layer's kind as it is unless there is an integer step for it.
void FloatModel::find_product(FloatLayer& layer) const {
  const Node& node = nodes()[layer.node];
  const bool is_matrix = !node.op_type.starts_with("Conv");
  const std::optional<Dims>& input = info(layer.input).shape;
  const bool is_plain =
      int_of(node, "transA", 0) == 0 && float_of(node, "alpha", 1) == 1 && float_of(node, "beta", 1) == 1;
  if (!weights_channel_axis(node) || !is_plain || layer.weights.rank() > (is_matrix ? 2 : 4) ||
      (input && input->size() < 2) || layer.weights.size() / layer.outputs() > kDeepestByteSum / 2) {
    return;
  }
  const auto bias_in = [&](const std::string& name) {
    const std::optional<Tensor>& values = info(name).constant;
    const bool suits = are_finite_floats(values) && values->rank() >= 1 && values->rank() <= 2 &&
                       values->size() == layer.outputs() && values->shape().back() == layer.outputs();
    return suits ? to_vector<float>(*values) : std::vector<float>();
  };
  if (!is_op(node, "MatMul")) {
    layer.bias = input_name(node, 2).empty() ? std::vector<float>(layer.outputs()) : bias_in(node.inputs[2]);
    if (layer.bias.empty()) return;
  } else if (const Node* add = sole_reader(layer.output); add && is_op(*add, "Add")) {
    layer.bias = bias_in(add->inputs[add->inputs[0] == layer.output ? 1 : 0]);
    if (!layer.bias.empty()) {
      layer.bias_node = add - nodes().data();
      layer.output = add->outputs[0];
    }
  }
  layer.kind = is_matrix ? FloatLayer::Kind::Matrix : FloatLayer::Kind::Convolution;
  layer.groups = int_of(node, "group", 1);
  layer.is_padded = is_op(node, "ConvTranspose") || string_of(node, "auto_pad", "").starts_with("SAME") ||
                    std::ranges::any_of(ints_of(node, "pads"), [](int64_t pad) { return pad != 0; });
}

}  // namespace tercel
