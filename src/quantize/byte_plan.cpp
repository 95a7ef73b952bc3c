#include "quantize/byte_plan.h"

#include <algorithm>

#include "eval/axis_rules.h"
#include "ops/registry.h"
#include "optimize/nodes.h"

namespace tercel {
namespace {

bool is_among(const Node& node, std::string_view types) {
  return node.domain.empty() && is_one_of(node.op_type, types);
}

class BytePlanner {
 public:
  BytePlanner(const FloatModel& model, BytePlan& plan) : model_(model), nodes_(model.nodes()), plan_(plan) {}

  void start_at(const FloatLayer& layer) {
    plan_.integer_nodes.insert(layer.node);
    layer_inputs_.insert(layer.input);
    // Between the products of a transformer, a few channels are far larger than the others.
    if (!model_.is_transformer || layer.kind != FloatLayer::Kind::Matrix)
      plan_.from_integers.insert(layer.output);
  }

  void finish() {
    follow_integers();
    std::set<std::string> wanted = layer_inputs_;
    const auto is_wanted = [&](const std::string& value) { return wanted.contains(value); };
    for (size_t i = nodes_.size(); i-- > 0;) {
      if (!light_nodes_.contains(i) || std::ranges::none_of(nodes_[i].outputs, is_wanted)) continue;
      plan_.integer_nodes.insert(i);
      for (const std::string& input : data_of(nodes_[i])) wanted.insert(input);
    }
    std::erase_if(wanted, [&](const std::string& value) { return is_inside_step(value); });
    share_ranges(wanted);
  }

 private:
  bool only_picks(const Node& node) const {
    if (is_op(node, "Resize")) return string_of(node, "mode", "nearest") == "nearest";
    if (is_op(node, "Pad")) return input_name(node, 2).empty();
    return is_op(node, "MaxPool") ? node.outputs.size() == 1 : traits_of(node).moves_data;
  }

  /// The inputs that a node would read as bytes. None if there is no integer step for it.
  std::vector<std::string> data_of(const Node& node) const {
    if (node.inputs.empty() || model_.info(node.outputs[0]).type != DataType::Float32) return {};
    if (is_op(node, "Concat")) return node.inputs;
    if (only_picks(node) ||
        is_among(node, "AveragePool GlobalAveragePool GlobalMaxPool ReduceMean ReduceMax"))
      return {node.inputs[0]};
    if (!traits_of(node).elementwise) return {};
    std::vector<std::string> data;
    for (const std::string& input : node.inputs) {
      if (input.empty()) continue;
      const std::optional<Tensor>& constant = model_.info(input).constant;
      if (constant && constant->size() != 1) return {};
      if (!constant) data.push_back(input);
    }
    const auto has_first_root = [&](const std::string& input) { return root_of(input) == root_of(data[0]); };
    return std::ranges::all_of(data, has_first_root) || is_among(node, "Add Sub Mul")
               ? data
               : std::vector<std::string>();
  }

  /// The value of which this one is an element-wise function, and so a table.
  std::string root_of(const std::string& value) const {
    const auto found = roots_.find(value);
    return found == roots_.end() ? value : found->second;
  }

  /// A clamp joins the product or the sum before it.
  bool is_clamped_at_once(const std::string& value) const {
    const Node* reader = model_.sole_reader(value);
    const Node* source = model_.producer(value);
    return reader && source && is_among(*reader, "Relu Clip") && !roots_.contains(value) &&
           is_among(*source, "Conv ConvTranspose Gemm MatMul Add Sub Mul");
  }

  void follow_integers() {
    const auto is_from_integers = [&](const std::string& value) {
      return plan_.from_integers.contains(value);
    };
    const auto is_bytes = [&](const std::string& value) {
      return is_from_integers(value) || layer_inputs_.contains(value);
    };
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const Node& node = nodes_[i];
      if (std::ranges::none_of(node.inputs, is_from_integers)) continue;
      const std::vector<std::string> data = data_of(node);
      if (data.empty() || !std::ranges::all_of(data, is_bytes)) continue;
      light_nodes_.insert(i);
      plan_.from_integers.insert(node.outputs.begin(), node.outputs.end());
      const bool has_one_root = root_of(data.front()) == root_of(data.back());
      if (traits_of(node).elementwise && has_one_root && !is_clamped_at_once(data[0]))
        roots_[node.outputs[0]] = root_of(data[0]);
    }
  }

  bool is_inside_step(const std::string& value) const {
    if (layer_inputs_.contains(value)) return false;
    const auto goes_on_with_table = [&](size_t reader) {
      return root_of(nodes_[reader].outputs[0]) == root_of(value);
    };
    return is_clamped_at_once(value) ||
           (roots_.contains(value) && std::ranges::all_of(model_.readers(value), goes_on_with_table));
  }

  /// What only picks elements then needs no arithmetic. The later range is no wider than it must be.
  void share_ranges(const std::set<std::string>& rounded) {
    std::map<std::string, std::string> links;
    for (const size_t i : plan_.integer_nodes) {
      const Node& node = nodes_[i];
      if (!only_picks(node)) continue;
      for (const std::string& input : data_of(node)) {
        if (node.outputs.size() == 1 && model_.sole_reader(input)) {
          links[input] = node.outputs[0];
        } else if (!is_op(node, "Concat")) {
          for (const std::string& output : node.outputs) links[output] = input;
        }
      }
    }
    for (const std::string& value : rounded) {
      std::string owner = value;
      while (links.contains(owner)) owner = links[owner];
      plan_.range_owners[value] = owner;
    }
  }

  const FloatModel& model_;
  const std::vector<Node>& nodes_;
  BytePlan& plan_;
  std::set<std::string> layer_inputs_;
  /// Those that could work on the bytes before them.
  std::set<size_t> light_nodes_;
  std::map<std::string, std::string> roots_;
};

}  // namespace

BytePlan::BytePlan(const FloatModel& model, std::span<const Precision> precisions) {
  BytePlanner planner(model, *this);
  for (size_t i = 0; i < precisions.size(); ++i) {
    if (precisions[i] == Precision::Integer) planner.start_at(model.layers[i]);
  }
  planner.finish();
}

}  // namespace tercel
