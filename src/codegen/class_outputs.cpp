#include "codegen/class_outputs.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "graph/metadata.h"
#include "graph/scope.h"
#include "ops/registry.h"
#include "optimize/analysis.h"
#include "optimize/nodes.h"
#include "tensor/access.h"

namespace tercel {
namespace {

bool is_ml_op(const Node& node, std::string_view op_type) {
  return node.domain == kMlDomain && node.op_type == op_type;
}

std::vector<int64_t> class_numbers(size_t count) {
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

class ClassOutputs {
 public:
  explicit ClassOutputs(Graph& graph) : graph_(graph) {}

  bool rewrite() {
    for (Node& node : graph_.nodes) {
      if (node.inputs.empty() || node.outputs.empty()) continue;
      if (is_ml_op(node, "ZipMap")) {
        drop_zip_map(node);
      } else if (is_ml_op(node, "ArrayFeatureExtractor")) {
        number_table(node);
      } else if (node.domain == kMlDomain && node.op_type.ends_with("Classifier")) {
        number_classifier(node);
      }
    }
    return changed_;
  }

  /// Empty unless the highest score tells the class.
  std::vector<std::string> labels() const {
    return names_.size() == 1 && !has_pair_scores_ ? *names_.begin() : std::vector<std::string>();
  }

 private:
  /// The nodes that hand `name` on to the graph's outputs. Nothing if any other node reads it.
  std::optional<std::vector<Node*>> ways_out(const std::string& name) {
    std::vector<Node*> ways;
    std::set<std::string> values{name};
    for (Node& node : graph_.nodes) {
      if (std::ranges::none_of(used_values(node),
                               [&](const std::string& used) { return values.contains(used); }))
        continue;
      const bool keeps_strings =
          is_op(node, "Cast") && int_of(node, "to", 0) == static_cast<int64_t>(DataType::String);
      const bool hands_on = keeps_strings || is_op(node, "Identity") || is_op(node, "Reshape") ||
                            is_op(node, "Squeeze") || is_ml_op(node, "ArrayFeatureExtractor");
      if (!hands_on || node.outputs.size() != 1) return std::nullopt;
      ways.push_back(&node);
      values.insert(node.outputs[0]);
    }
    return ways;
  }

  void declare(const std::string& name, DataType type) {
    std::erase_if(graph_.value_infos, [&](const ValueDecl& value) { return value.name == name; });
    for (ValueDecl& output : graph_.outputs) {
      if (output.name == name) output.type = {.kind = TypeKind::Tensor, .element = type};
    }
  }

  /// Gives `name` and its copies this type, if they only lead to outputs.
  bool retype(const std::string& name, DataType type) {
    const auto ways = ways_out(name);
    if (!ways) return false;
    declare(name, type);
    for (Node* node : *ways) {
      if (is_op(*node, "Cast")) set_attribute(*node, int_attribute("to", static_cast<int64_t>(type)));
      declare(node->outputs[0], type);
    }
    return changed_ = true;
  }

  void drop_zip_map(Node& node) {
    if (!retype(node.outputs[0], DataType::Float32)) return;
    const Attribute* names = find_attribute(node, "classlabels_strings");
    if (names && !names->strings.empty()) names_.insert(names->strings);
    node.op_type = "Identity";
    node.domain.clear();
    node.attributes.clear();
  }

  void number_classifier(Node& node) {
    const Attribute* slopes = find_attribute(node, "prob_a");
    has_pair_scores_ |= node.op_type == "SVMClassifier" && (!slopes || slopes->floats.empty());
    const auto names = std::ranges::find(node.attributes, "classlabels_strings", &Attribute::name);
    if (names == node.attributes.end() || names->strings.empty() || !retype(node.outputs[0], DataType::Int64))
      return;
    names_.insert(names->strings);
    const std::vector<int64_t> numbers = class_numbers(names->strings.size());
    node.attributes.erase(names);
    set_attribute(node, ints_attribute(node.op_type == "TreeEnsembleClassifier" ? "classlabels_int64s"
                                                                                : "classlabels_ints",
                                       numbers));
  }

  /// A network picks its class from a table.
  void number_table(const Node& node) {
    const auto table = std::ranges::find(graph_.initializers, node.inputs[0], &NamedTensor::name);
    if (table == graph_.initializers.end() || table->tensor.type() != DataType::String ||
        table->tensor.rank() != 1 || std::ranges::count(graph_.inputs, table->name, &ValueDecl::name) > 0 ||
        !retype(table->name, DataType::Int64)) {
      return;
    }
    const std::span<const std::string> names = table->tensor.values<std::string>();
    names_.emplace(names.begin(), names.end());
    table->tensor = vector_tensor(class_numbers(names.size()));
  }

  Graph& graph_;
  std::set<std::vector<std::string>> names_;
  bool has_pair_scores_ = false;
  bool changed_ = false;
};

}  // namespace

bool number_class_outputs(ModelDef& model) {
  if (std::ranges::count(model.graph.nodes, kMlDomain, &Node::domain) == 0) return false;
  // This says what is wrong with an invalid model, whose attributes are not safe to read.
  analyze(model);
  sort_nodes(model.graph);
  ClassOutputs outputs(model.graph);
  if (!outputs.rewrite()) return false;
  const auto is_standard = [](const OpsetImport& opset) {
    return opset.domain.empty() || opset.domain == "ai.onnx";
  };
  // For the Identity that a ZipMap has become.
  if (std::ranges::none_of(model.opsets, is_standard)) model.opsets.push_back({"", 13});
  if (!find_metadata(model, kLabelsKey, "") && !outputs.labels().empty()) set_labels(model, outputs.labels());
  return true;
}

}  // namespace tercel
