#include "optimize/repeats.h"

#include <algorithm>
#include <unordered_map>

#include "graph/scope.h"
#include "ops/step_spec.h"
#include "optimize/nodes.h"

namespace tercel {
namespace {

template <class T>
void append_to_key(std::string& key, std::span<const T> values) {
  key += std::to_string(values.size()) + ':';
  key.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

/// Equal only for nodes that do the same. Empty for those that are not compared.
std::string repeat_key(const Node& node, const Analysis& analysis) {
  // Decompositions add this one at their own opset, and it means the same in each.
  const int64_t opset = is_op(node, "DynamicQuantizeLinear") ? 0 : node.opset;
  std::string key = fmt::format("{} {} {} {} ", node.domain, node.op_type, opset, node.inputs.size());
  for (const std::string& input : node.inputs) append_to_key<char>(key, input);
  for (const std::string& output : node.outputs) {
    if (output.empty()) return {};
    const ValueInfo& info = analysis.facts.at(output);
    if (info.kind != TypeKind::Tensor || info.optional || info.constant) return {};
    key += '>';
  }
  for (const Attribute& attribute : node.attributes) {
    if (!attribute.tensors.empty() || !attribute.graphs.empty() || !attribute.sparse_tensors.empty() ||
        !attribute.types.empty() || !attribute.strings.empty()) {
      return {};
    }
    append_to_key<char>(key, attribute.name);
    append_to_key<int64_t>(key, attribute.ints);
    append_to_key<float>(key, attribute.floats);
  }
  return key;
}

bool repeats_its_result(const Node& node, const Analysis& analysis) {
  const std::vector<const ValueInfo*> inputs = input_facts(node, analysis);
  return definition_of(node).make(NodeContext(node, inputs))->is_deterministic();
}

}  // namespace

void merge_repeats(Analysis& analysis) {
  std::vector<Node> kept;
  kept.reserve(analysis.graph.nodes.size());
  std::unordered_map<std::string, size_t> positions;
  std::unordered_map<std::string, std::string> originals;
  for (Node& node : analysis.graph.nodes) {
    for (std::string& input : node.inputs) {
      if (const auto found = originals.find(input); found != originals.end()) input = found->second;
    }
    std::string key = repeat_key(node, analysis);
    const size_t first =
        key.empty() ? kept.size() : positions.emplace(std::move(key), kept.size()).first->second;
    if (first == kept.size() || (node.step && !node.step->equals(*kept[first].step)) ||
        !repeats_its_result(node, analysis)) {
      kept.push_back(std::move(node));
      continue;
    }
    add_origins(kept[first], node.origins);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const std::string& original = originals[node.outputs[i]] = kept[first].outputs[i];
      // The graph's outputs and its subgraphs may still need the name.
      kept.push_back(identity_for(node, i, original));
    }
  }
  analysis.graph.nodes = std::move(kept);
}

}  // namespace tercel
