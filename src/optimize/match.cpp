#include "optimize/match.h"

#include <algorithm>
#include <cmath>

#include "tensor/access.h"
#include "tensor/data_type.h"
#include "tensor/narrow_float.h"

namespace tercel {
namespace {

/// True if the constant `name` was widened from a half type, in which `value` is the nearest to `exact`.
bool is_widened_rounding_of(double exact, double value, const std::string& name, const Rewriter& rewriter) {
  const DataType type = rewriter.written_type(name);
  return type != rewriter.info(name).type &&
         value == decode_narrow_float(type, encode_narrow_float(type, exact, Overflow::ToInfinityOrNan));
}

}  // namespace

bool is_binary(const Node& node, std::string_view op_type) {
  return is_op(node, op_type) && node.inputs.size() == 2 && node.attributes.empty();
}

bool gives_floats(const Node& node, const Rewriter& rewriter) {
  if (node.outputs.empty() || node.outputs.front().empty()) return false;
  const ValueInfo& info = rewriter.info(node.outputs.front());
  return info.kind == TypeKind::Tensor && info.type == DataType::Float32;
}

std::optional<double> scalar_beside(const std::string& name, const std::string& other,
                                    const Rewriter& rewriter) {
  const Tensor* tensor = rewriter.constant(name);
  if (!tensor || tensor->size() != 1 || !is_number(tensor->type())) return std::nullopt;
  if (tensor->rank() > std::max<int64_t>(rewriter.rank(other), 0)) return std::nullopt;
  return tensor->flatten().get<double>({0});
}

const std::string* operand_with_scalar(const Node& node, std::string_view op_type, double expected,
                                       const Rewriter& rewriter) {
  if (!is_binary(node, op_type)) return nullptr;
  const double tolerance = expected == static_cast<float>(expected) ? 0 : 2e-7 * std::abs(expected);
  for (const auto& [operand, number] : either_order(node)) {
    const std::optional<double> value = scalar_beside(number, operand, rewriter);
    if (value && std::abs(*value - expected) <= tolerance) return &operand;
    if (value && is_widened_rounding_of(expected, *value, number, rewriter)) return &operand;
    if (op_type != "Add" && op_type != "Mul") break;
  }
  return nullptr;
}

const std::string* operand_with_scalar(const std::string& name, std::string_view op_type, double expected,
                                       const Rewriter& rewriter) {
  const Node* node = rewriter.sole_producer(name, op_type);
  return node ? operand_with_scalar(*node, op_type, expected, rewriter) : nullptr;
}

std::optional<std::vector<float>> per_channel(const std::string& name, int64_t rank, int64_t axis,
                                              int64_t count, const Rewriter& rewriter) {
  const Tensor* tensor = rewriter.constant(name);
  if (!tensor || tensor->type() != DataType::Float32 || tensor->rank() > rank) return std::nullopt;
  if (tensor->size() == 1) return std::vector<float>(count, tensor->flatten().get({0}));
  const int64_t own_axis = axis - (rank - tensor->rank());
  if (own_axis < 0 || tensor->size() != count || tensor->shape()[own_axis] != count) return std::nullopt;
  return to_vector<float>(*tensor);
}

std::optional<int64_t> only_integer(const std::string& name, const Rewriter& rewriter) {
  const Tensor* tensor = rewriter.constant(name);
  return tensor && tensor->size() == 1 ? std::optional(to_vector<int64_t>(*tensor).front()) : std::nullopt;
}

int64_t last_size_of(const std::string& name, const Rewriter& rewriter) {
  const std::optional<Dims>& shape = rewriter.info(name).shape;
  return shape && !shape->empty() && shape->back().known() ? shape->back().value() : 0;
}

bool same_shape(const std::string& a, const std::string& b, const Rewriter& rewriter) {
  return rewriter.info(a).shape && rewriter.info(a).shape == rewriter.info(b).shape;
}

std::vector<int64_t> permutation_of(const Node& transpose, const Rewriter& rewriter) {
  std::vector<int64_t> permutation = ints_of(transpose, "perm");
  if (permutation.empty()) {
    for (int64_t axis = rewriter.rank(transpose.inputs[0]); axis-- > 0;) permutation.push_back(axis);
  }
  for (int64_t& axis : permutation) axis = resolve_axis(axis, std::ssize(permutation));
  return permutation;
}

std::optional<std::vector<int64_t>> reduced_axes(const Node& node, const Rewriter& rewriter) {
  const Tensor* given = rewriter.constant(input_name(node, 1));
  std::vector<int64_t> axes = given ? to_vector<int64_t>(*given) : ints_of(node, "axes");
  const int64_t rank = rewriter.rank(node.inputs[0]);
  if (axes.empty() || rank < 0) return std::nullopt;
  for (int64_t& axis : axes) axis = resolve_axis(axis, rank);
  std::sort(axes.begin(), axes.end());
  return axes;
}

}  // namespace tercel
