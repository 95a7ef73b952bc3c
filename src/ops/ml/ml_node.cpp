#include "ops/ml/ml_node.h"

#include "base/text.h"
#include "ops/common/block_mover.h"

namespace tercel {
namespace {

Tensor list_of_any_kind(const NodeContext& node, std::string_view name) {
  const Attribute* attribute = find_attribute(node.node(), name);
  switch (attribute ? attribute->kind : AttributeKind::Floats) {
    case AttributeKind::Tensor: return node.get_tensor(name).flatten();
    case AttributeKind::Strings: return vector_tensor(node.get_strings(name));
    case AttributeKind::Ints:
      if (!name.ends_with("floats")) return vector_tensor(node.get_ints(name));
      [[fallthrough]];
    default: return vector_tensor(node.get_floats(name));
  }
}

const Dims& sample_shape(const InferContext& context, size_t input) {
  const Dims& shape = context.shape(input);
  if (shape.empty() || shape.size() > 2) {
    reject("input {} must have shape [samples, features] or [features], but has {}", input, list_text(shape));
  }
  return shape;
}

}  // namespace

Tensor optional_list(const NodeContext& node, ListNames names) {
  Tensor found;
  std::string_view found_name;
  for (const std::string_view name : names) {
    Tensor list = list_of_any_kind(node, name);
    if (list.size() == 0) continue;
    require(found_name.empty(), "only one of the attributes '{}' and '{}' may be given", found_name, name);
    found = std::move(list);
    found_name = name;
  }
  return found;
}

Tensor required_list(const NodeContext& node, ListNames names) {
  Tensor list = optional_list(node, names);
  if (list.size() == 0) {
    const std::vector<std::string> choices(names.begin(), names.end());
    reject("the attribute '{}' is required, and cannot be empty", join(choices, "' or '"));
  }
  return list;
}

std::vector<double> number_list(const NodeContext& node, ListNames names) {
  const Tensor list = optional_list(node, names);
  if (list.size() == 0) return {};
  require(is_number(list.type()), "'{}' must hold numbers, but is {}", *names.begin(), list.type());
  return to_vector<double>(list);
}

void require_list_length(std::string_view name, size_t length, size_t expected) {
  require(length == expected, "the length of '{}' is {}, but must be {}", name, length, expected);
}

Dim sample_count(const InferContext& context, size_t input) {
  const Dims& shape = sample_shape(context, input);
  return shape.size() == 1 ? Dim(1) : shape.front();
}

Dim feature_count(const InferContext& context, size_t input) { return sample_shape(context, input).back(); }

void gather_from_table(const Tensor& table, IntSpan positions, const Tensor& fallback, Tensor& target) {
  const DataType type = table.type();
  const int64_t size = static_cast<int64_t>(element_size(type));
  const auto* entries = static_cast<const std::byte*>(table.data());
  const auto* otherwise = static_cast<const std::byte*>(fallback.data());
  auto* to = static_cast<std::byte*>(target.mutable_data());
  with_block_mover(type, 1, [&](auto move) {
    for (int64_t i = 0; i < std::ssize(positions); ++i)
      move(positions[i] < 0 ? otherwise : entries + positions[i] * size, to + i * size);
  });
}

}  // namespace tercel
