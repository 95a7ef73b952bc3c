#include "graph/graph.h"

#include <algorithm>
#include <array>

#include "tensor/data_type.h"

namespace tercel {

bool is_placeholder_name(std::string_view name) {
  return name.empty() || name == "?" || name == "None" || name == "-1";
}

std::string type_text(const Type& type) {
  const std::string inner = type.inner.empty() ? "?" : type_text(type.inner.front());
  switch (type.kind) {
    case TypeKind::Tensor: return fmt::format("tensor({})", type.element);
    case TypeKind::SparseTensor: return fmt::format("sparse_tensor({})", type.element);
    case TypeKind::Sequence: return fmt::format("seq({})", inner);
    case TypeKind::Optional: return fmt::format("optional({})", inner);
    case TypeKind::Map: return fmt::format("map({},{})", type.element, inner);
    case TypeKind::Opaque: return fmt::format("opaque({},{})", type.opaque_domain, type.opaque_name);
    default: return "?";
  }
}

std::string_view to_string(AttributeKind kind) {
  constexpr std::array<std::string_view, 15> kNames{
      "undefined", "float",   "int",    "string",        "tensor",         "graph",      "floats",     "ints",
      "strings",   "tensors", "graphs", "sparse_tensor", "sparse_tensors", "type_proto", "type_protos"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string node_label(const Node& node) {
  if (!node.name.empty()) return node.name;
  for (const std::string& output : node.outputs) {
    if (!output.empty()) return output;
  }
  return node.op_type;
}

std::string describe(const Node& node) {
  return fmt::format("node '{}' ({})", node.origins.empty() ? node_label(node) : node.origins.front(),
                     node.op_type);
}

bool has_subgraphs(const Node& node) {
  const auto holds_graph = [](const Attribute& attribute) { return !attribute.graphs.empty(); };
  return std::any_of(node.attributes.begin(), node.attributes.end(), holds_graph);
}

const Attribute* find_attribute(const Node& node, std::string_view name) {
  for (const Attribute& attribute : node.attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

void set_attribute(Node& node, Attribute attribute) {
  std::erase_if(node.attributes, [&](const Attribute& old) { return old.name == attribute.name; });
  node.attributes.push_back(std::move(attribute));
}

Attribute int_attribute(std::string name, std::int64_t value) {
  return {.name = std::move(name), .kind = AttributeKind::Int, .ints = {value}};
}

Attribute ints_attribute(std::string name, std::vector<std::int64_t> values) {
  return {.name = std::move(name), .kind = AttributeKind::Ints, .ints = std::move(values)};
}

Attribute float_attribute(std::string name, float value) {
  return {.name = std::move(name), .kind = AttributeKind::Float, .floats = {value}};
}

Attribute floats_attribute(std::string name, std::vector<float> values) {
  return {.name = std::move(name), .kind = AttributeKind::Floats, .floats = std::move(values)};
}

Attribute string_attribute(std::string name, std::string value) {
  return {.name = std::move(name), .kind = AttributeKind::String, .strings = {std::move(value)}};
}

}  // namespace tercel
