#include "optimize/nodes.h"

#include <algorithm>

#include "ops/step_spec.h"

namespace tercel {

bool is_op(const Node& node, std::string_view op_type) {
  return node.op_type == op_type && node.domain.empty();
}

std::string_view familiar_type(const Node& node) {
  return node.step ? node.step->familiar_type() : node.op_type;
}

Node make_node(std::string op_type, std::vector<std::string> inputs, std::string output,
               std::vector<Attribute> attributes) {
  return {.op_type = std::move(op_type),
          .inputs = std::move(inputs),
          .outputs = {std::move(output)},
          .attributes = std::move(attributes),
          .opset = kDecompositionOpset};
}

Node identity_for(const Node& replaced, size_t output, std::string source) {
  Node node = make_node("Identity", {std::move(source)}, replaced.outputs[output]);
  node.location = replaced.location;
  node.origins = replaced.origins;
  return node;
}

void add_origins(Node& node, const std::vector<std::string>& origins) {
  constexpr size_t kMostOrigins = 64;
  for (const std::string& origin : origins) {
    const bool is_new = std::find(node.origins.begin(), node.origins.end(), origin) == node.origins.end();
    if (is_new && node.origins.size() < kMostOrigins) node.origins.push_back(origin);
  }
}

const std::string& input_name(const Node& node, size_t i) {
  static const std::string absent;
  return i < node.inputs.size() ? node.inputs[i] : absent;
}

int64_t int_of(const Node& node, std::string_view attribute, int64_t fallback) {
  return NodeContext(node, {}).get_int(attribute, fallback);
}

float float_of(const Node& node, std::string_view attribute, float fallback) {
  return NodeContext(node, {}).get_float(attribute, fallback);
}

std::vector<int64_t> ints_of(const Node& node, std::string_view attribute) {
  return NodeContext(node, {}).get_ints(attribute);
}

std::string string_of(const Node& node, std::string_view attribute, std::string_view fallback) {
  return NodeContext(node, {}).get_string(attribute, fallback);
}

}  // namespace tercel
