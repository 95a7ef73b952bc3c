#include "quantize/write_model.h"

#include "graph/scope.h"
#include "optimize/nodes.h"
#include "quantize/layer_weights.h"
#include "tensor/access.h"

namespace tercel {
namespace {

class QuantizedWriter {
 public:
  QuantizedWriter(const FloatModel& source, const Calibration& calibration, const Recipe& recipe)
      : source_(source),
        calibration_(calibration),
        recipe_(recipe),
        plan_(source, recipe.precisions),
        names_(source.analysis.names),
        model_(source.model),
        graph_(model_.graph) {}

  ModelDef write() {
    auto layer = source_.layers.begin();
    size_t index = 0;
    for (Node& node : std::exchange(graph_.nodes, {})) {
      for (std::string& input : node.inputs) input = input_for(index, input);
      if (const auto bias = added_biases_.find(index); bias != added_biases_.end())
        node.inputs[source_.is_constant(node.inputs[0]) ? 0 : 1] = bias->second;
      for (; layer != source_.layers.end() && layer->node == index; ++layer) write_layer(*layer, node);
      graph_.nodes.push_back(std::move(node));
      ++index;
    }
    drop_what_is_unused();
    return std::move(model_);
  }

 private:
  /// Dynamic ones are the names of values, and the others those of constants.
  struct ByteNames {
    std::string bytes;
    std::string scale;
    std::string zero_point;
  };

  struct DynamicRows {
    ByteNames rounded;
    std::string sizes;
  };

  std::string add_constant(const std::string& hint, Tensor values) {
    return graph_.initializers.emplace_back(NamedTensor{names_.fresh(hint), std::move(values)}).name;
  }

  std::string add_node(std::string op_type, std::vector<std::string> inputs, const std::string& hint,
                       std::vector<Attribute> attributes = {}) {
    return graph_.nodes
        .emplace_back(
            make_node(std::move(op_type), std::move(inputs), names_.fresh(hint), std::move(attributes)))
        .outputs[0];
  }

  const ChannelBalance* balance_of(const std::string& value) const {
    const auto found = calibration_.find(value);
    return found == calibration_.end() ? nullptr : found->second.balance_in(recipe_.choice_for(value));
  }

  std::pair<float, uint8_t> scale_of(const std::string& value) const {
    const std::string& owner = plan_.range_owners.at(value);
    const auto [low, high] = calibration_.at(owner).range_in(recipe_.choice_for(owner));
    const float scale = high > low ? std::max(high / 255 - low / 255, 0x1p-60F) : 1;
    return {scale, std::clamp(std::lrint(-low / scale), 0L, 255L)};
  }

  /// Unless a layer before it has taken the factors into its weights.
  std::string balanced(const std::string& value) {
    const ChannelBalance* balance = balance_of(value);
    if (!balance || balance->maker) return value;
    const auto reader = std::ranges::find_if(
        source_.layers, [&](const FloatLayer& layer) { return layer.is_product() && layer.input == value; });
    Shape shape(reader->kind == FloatLayer::Kind::Matrix ? 1 : reader->weights.rank() - 1, 1);
    shape.front() = reader->inputs();
    std::string centred = value;
    if (std::ranges::count(balance->centres, 0.0F) < shape.front())
      centred = add_node("Sub", {value, add_constant(value + "_centres", {balance->centres, shape})},
                         value + "_centred");
    return add_node("Div", {centred, add_constant(value + "_factors", {balance->factors, shape})},
                    value + "_balanced");
  }

  std::string input_for(size_t node, const std::string& value) {
    const bool reads_bytes = plan_.integer_nodes.contains(node) ||
                             (plan_.from_integers.contains(value) && !source_.is_output(value));
    if (!reads_bytes || !plan_.range_owners.contains(value)) return value;
    std::string& rounded = rounded_[value];
    if (rounded.empty()) {
      const auto [step, zero] = scale_of(value);
      const std::string scale = add_constant(value + "_scale", scalar_tensor(step));
      const std::string zero_point = add_constant(value + "_zero_point", scalar_tensor(zero));
      const std::string bytes =
          add_node("QuantizeLinear", {balanced(value), scale, zero_point}, value + "_quantized");
      rounded = add_node("DequantizeLinear", {bytes, scale, zero_point}, value + "_rounded");
    }
    return rounded;
  }

  /// A few tokens are far larger than the rest, so each row is first divided by its own largest magnitude.
  const DynamicRows& dynamic_rows(const std::string& value) {
    DynamicRows& made = dynamic_[value];
    if (!made.sizes.empty()) return made;
    const std::string rows = balanced(value);
    std::vector<std::string> inputs{add_node("Abs", {rows}, value + "_magnitudes")};
    std::vector<Attribute> attributes;
    constexpr int64_t kFirstWithAxesInput = 18;
    if (model_.opsets.front().version < kFirstWithAxesInput) {
      attributes.push_back(ints_attribute("axes", {-1}));
    } else {
      inputs.push_back(add_constant(value + "_axes", vector_tensor<int64_t>({-1})));
    }
    const std::string largest = add_node("ReduceMax", inputs, value + "_largest", attributes);
    made.sizes =
        add_node("Max", {largest, add_constant(value + "_least", scalar_tensor(0x1p-60F))}, value + "_sizes");
    const std::string scaled = add_node("Div", {rows, made.sizes}, value + "_by_row");
    made.rounded = {add_node("DynamicQuantizeLinear", {scaled}, value + "_quantized"),
                    names_.fresh(value + "_scale"), names_.fresh(value + "_zero_point")};
    graph_.nodes.back().outputs = {made.rounded.bytes, made.rounded.scale, made.rounded.zero_point};
    return made;
  }

  ByteNames add_constants(const std::string& hint, const RoundedWeights& weights) {
    return {add_constant(hint + "_quantized", weights.stored), add_constant(hint + "_scale", weights.scales),
            add_constant(hint + "_zero_point", weights.zero_points)};
  }

  std::string dequantized(const std::string& hint, const RoundedWeights& weights,
                          std::vector<Attribute> attributes) {
    const auto [bytes, scale, zero_point] = add_constants(hint, weights);
    return add_node("DequantizeLinear", {bytes, scale, zero_point}, hint + "_rounded", std::move(attributes));
  }

  /// Returns whether the weights have changed.
  bool apply_balances(const FloatLayer& layer, Precision precision, LayerWeights& weights) const {
    const ChannelBalance* before = layer.is_product() ? balance_of(layer.input) : nullptr;
    bool has_changed = before && (before->maker || multiplies_bytes(precision));
    if (has_changed) weights.balance_input(*before);
    for (const auto& [name, value] : calibration_) {
      if (!value.balance || value.balance->maker != source_.index_of(layer) || !balance_of(name)) continue;
      weights.balance_output(*value.balance);
      has_changed = true;
    }
    return has_changed;
  }

  void write_layer(const FloatLayer& layer, Node& node) {
    const size_t index = source_.index_of(layer);
    const Precision precision = recipe_.precisions[index];
    const auto observed = layer.is_product() ? calibration_.find(layer.input) : calibration_.end();
    LayerWeights weights(layer, observed == calibration_.end() ? std::span<const ChannelSummary>()
                                                               : observed->second.channels);
    if (!apply_balances(layer, precision, weights) && precision == Precision::Float) return;
    const std::string hint = node.inputs[layer.position];
    if (layer.kind == FloatLayer::Kind::Table) return write_table(node, precision, weights);

    const float input_scale = precision == Precision::Integer ? scale_of(layer.input).first : 0;
    std::string& operand = node.inputs[layer.position];
    RoundedWeights bytes;
    if (precision == Precision::Float) {
      operand = add_constant(hint + "_balanced", weights.floats());
    } else if (precision == Precision::Weights16) {
      operand = add_node("Cast", {add_constant(hint + "_half", weights.round_to_halves())}, hint + "_rounded",
                         {to_float()});
    } else if (precision == Precision::Weights4) {
      operand = dequantized(
          hint, weights.round_to_blocks(),
          {int_attribute("axis", 1 - layer.output_axis), int_attribute("block_size", LayerWeights::kBlock)});
    } else {
      bytes = weights.round_to_bytes(
          recipe_.has_small_weights[index] && multiplies_bytes(precision) ? 64 : 127, input_scale);
      if (precision != Precision::Dynamic)
        operand = dequantized(hint, bytes, {int_attribute("axis", layer.output_axis)});
    }
    const bool has_integer_bias = precision == Precision::Integer && !layer.bias_node;
    const std::string bias = layer.bias.empty() ? ""
                             : has_integer_bias
                                 ? integer_bias(hint + "_bias", weights.bias(), bytes, input_scale)
                                 : add_constant(hint + "_bias", vector_tensor(weights.bias()));
    if (layer.bias_node) added_biases_[*layer.bias_node] = bias;
    if (precision == Precision::Dynamic)
      return write_dynamic_product(layer, node, add_constants(hint, bytes), bias);
    if (!layer.bias_node && !bias.empty()) node.inputs = {node.inputs[0], operand, bias};
  }

  static Attribute to_float() { return int_attribute("to", static_cast<int64_t>(DataType::Float32)); }

  std::string integer_bias(const std::string& hint, const std::vector<float>& bias,
                           const RoundedWeights& weights, float input_scale) {
    std::vector<float> scales = to_vector<float>(weights.scales);
    std::vector<int32_t> sums;
    for (size_t i = 0; i < bias.size(); ++i) {
      scales[i] *= input_scale;
      sums.push_back(
          static_cast<int32_t>(std::clamp(std::rint(double{bias[i]} / scales[i]), -0x1p30, 0x1p30)));
    }
    return dequantized(
        hint,
        {vector_tensor(sums), vector_tensor(scales), Tensor::zeros({std::ssize(bias)}, DataType::Int32)},
        {int_attribute("axis", 0)});
  }

  /// As ONNX Runtime's own quantiser spells it, so that it fuses there too.
  void write_dynamic_product(const FloatLayer& layer, Node& node, const ByteNames& weights,
                             const std::string& bias) {
    const auto& [input, sizes] = dynamic_rows(layer.input);
    const std::string& hint = node.outputs[0];
    const std::string sums = add_node(
        "MatMulInteger", {input.bytes, weights.bytes, input.zero_point, weights.zero_point}, hint + "_sums");
    graph_.nodes.back().name = std::exchange(node.name, "");
    node.inputs = {add_node("Cast", {sums}, hint + "_unscaled", {to_float()}),
                   add_node("Mul", {input.scale, weights.scale}, hint + "_scales")};
    node.inputs = {add_node("Mul", node.inputs, hint + "_by_row"), sizes};
    const bool adds_bias = is_op(node, "Gemm");
    if (adds_bias) node.inputs = {add_node("Mul", node.inputs, hint + "_scaled"), bias};
    node.op_type = adds_bias ? "Add" : "Mul";
    node.attributes.clear();
  }

  /// Only the rows that are used are widened.
  void write_table(Node& node, Precision precision, LayerWeights& weights) {
    const auto gather = [&](const char* part, const Tensor& table) {
      return add_node("Gather", {add_constant(node.inputs[0] + part, table), node.inputs[1]},
                      node.outputs[0] + part);
    };
    node.attributes.clear();
    if (precision == Precision::Weights16) {
      node.inputs = {gather("_half", weights.round_to_halves())};
      node.op_type = "Cast";
      node.attributes = {to_float()};
      return;
    }
    const RoundedWeights bytes = weights.round_to_bytes(127, 0);
    node.inputs = {
        add_node("Cast", {gather("_quantized", bytes.stored)}, node.outputs[0] + "_unscaled", {to_float()}),
        gather("_scale", bytes.scales.reshape({-1, 1}))};
    node.op_type = "Mul";
  }

  void drop_what_is_unused() {
    std::unordered_set<std::string> used;
    for (const Node& node : graph_.nodes) {
      for (std::string& name : used_values(node)) used.insert(std::move(name));
    }
    for (const auto* ends : {&graph_.inputs, &graph_.outputs}) {
      for (const ValueDecl& end : *ends) used.insert(end.name);
    }
    std::erase_if(graph_.initializers, [&](const NamedTensor& each) { return !used.contains(each.name); });
    std::erase_if(graph_.value_infos, [&](const ValueDecl& each) { return !used.contains(each.name); });
  }

  const FloatModel& source_;
  const Calibration& calibration_;
  const Recipe& recipe_;
  BytePlan plan_;
  NameSource names_;
  ModelDef model_;
  Graph& graph_;
  /// These two are by the value's own name.
  std::unordered_map<std::string, std::string> rounded_;
  std::unordered_map<std::string, DynamicRows> dynamic_;
  /// By the Add that is to take it.
  std::unordered_map<size_t, std::string> added_biases_;
};

}  // namespace

ModelDef write_quantized_model(const FloatModel& model, const Calibration& calibration,
                               const Recipe& recipe) {
  return QuantizedWriter(model, calibration, recipe).write();
}

}  // namespace tercel
