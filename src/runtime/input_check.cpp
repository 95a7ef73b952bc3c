#include "runtime/input_check.h"

#include <algorithm>

#include "base/text.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

[[gnu::noinline]] std::vector<std::string> names_of(std::span<const ValueDecl> declared) {
  std::vector<std::string> names;
  for (const ValueDecl& each : declared) names.push_back(each.name);
  return names;
}

[[gnu::noinline]] std::string declared_shape_text(std::span<const DeclaredDim> shape) {
  std::vector<std::string> dims;
  for (const DeclaredDim& dim : shape) {
    const std::optional<int64_t> size = fixed_size(dim);
    dims.push_back(size ? std::to_string(*size) : dim.name.empty() ? "?" : dim.name);
  }
  return fmt::format("[{}]", join(dims));
}

bool has_declared_shape(std::span<const DeclaredDim> declared, std::span<const int64_t> shape) {
  const auto accepts = [](const DeclaredDim& dim, int64_t size) {
    return fixed_size(dim).value_or(size) == size;
  };
  return std::equal(declared.begin(), declared.end(), shape.begin(), shape.end(), accepts);
}

/// For the usual slips: no batch axis, and the other layout of an image or a sequence.
[[gnu::noinline]] std::string_view input_shape_remedy(std::span<const DeclaredDim> declared,
                                                      const Shape& shape) {
  Shape other = shape;
  other.insert(other.begin(), 1);
  if (has_declared_shape(declared, other)) return "; add a batch axis in front";
  if (shape.size() < 3) return "";
  other = shape;
  std::rotate(other.begin() + 1, other.end() - 1, other.end());
  if (has_declared_shape(declared, other)) return "; if its channels are last, transpose them to axis 1";
  other = shape;
  std::rotate(other.begin() + 1, other.begin() + 2, other.end());
  return has_declared_shape(declared, other) ? "; if its channels are on axis 1, transpose them to the end"
                                             : "";
}

void check_tensor(const std::string& name, const Type& type, const Tensor& tensor, bool check_shape) {
  if (tensor.type() != type.element) {
    fail(ErrorCode::InvalidArgument, "input '{}' must hold {}, but holds {}; convert it first", name,
         type.element == DataType::Float32 ? "float (float32)" : to_string(type.element),
         tensor.type() == DataType::Float64 ? "double (float64)" : to_string(tensor.type()));
  }
  if (!check_shape || !type.shape || has_declared_shape(*type.shape, tensor.shape())) return;
  fail(ErrorCode::InvalidArgument, "input '{}' must have shape {}, but has {}{}", name,
       declared_shape_text(*type.shape), list_text(tensor.shape()),
       input_shape_remedy(*type.shape, tensor.shape()));
}

/// Inference relies only on the shapes of plain tensor inputs, so those of items need not be enforced.
[[gnu::noinline]] void check_value(const std::string& name, const Type& type, const Value& value,
                                   bool check_shape) {
  if (type.kind == TypeKind::Optional) {
    if (value.kind() != Value::Kind::None) check_value(name, type.inner.front(), value, false);
  } else if (type.kind == TypeKind::Tensor && value.kind() == Value::Kind::Tensor) {
    check_tensor(name, type, value.tensor(), check_shape);
  } else if (type.kind == TypeKind::Sequence && value.kind() == Value::Kind::Sequence) {
    for (const Value& item : value.items()) check_value(name, type.inner.front(), item, false);
  } else if (type.kind == TypeKind::Map && value.kind() == Value::Kind::Map) {
    check_tensor(name, type, value.map_keys(), false);
    check_value(name, type.inner.front(), value.map_values(), false);
  } else {
    fail(ErrorCode::InvalidArgument, "input '{}' needs {}, but got {}", name, type_text(type),
         describe(value.kind()));
  }
}

bool overlap(const Tensor& a, const Tensor& b) {
  const auto first = reinterpret_cast<std::uintptr_t>(a.data());
  const auto second = reinterpret_cast<std::uintptr_t>(b.data());
  return std::max(first, second) < std::min(first + a.byte_size(), second + b.byte_size());
}

}  // namespace

void check_input(const ValueDecl& declared, const Tensor& tensor) {
  if (declared.type.kind == TypeKind::Tensor) {
    check_tensor(declared.name, declared.type, tensor, true);
  } else {
    check_input(declared, Value(tensor));
  }
}

void check_input(const ValueDecl& declared, const Value& value) {
  check_value(declared.name, declared.type, value, true);
}

void check_count(std::span<const ValueDecl> declared, size_t given, std::string_view role) {
  if (given == declared.size()) return;
  fail(ErrorCode::InvalidArgument, "the model has {} ({}), but got {}", counted(std::ssize(declared), role),
       join(names_of(declared)), given);
}

DeclaredNames::DeclaredNames(std::span<const ValueDecl> declared) : declared_(declared) {
  for (size_t i = 0; i < declared.size(); ++i) positions_.emplace(declared[i].name, i);
}

std::optional<size_t> DeclaredNames::find(std::string_view name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

size_t DeclaredNames::position_of(std::string_view name, std::string_view role) const {
  if (const std::optional<size_t> position = find(name)) return *position;
  const std::vector<std::string> names = names_of(declared_);
  fail(ErrorCode::InvalidArgument, "the model has no {} '{}'; its {}s are: {}{}", role, name, role,
       join(names), suggestion(name, names));
}

void check_output_memory(std::span<const ValueDecl> declared, std::span<const Tensor> inputs,
                         std::span<const Tensor> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto overlaps = [&](const Tensor& other) { return overlap(outputs[i], other); };
    if (std::any_of(inputs.begin(), inputs.end(), overlaps) ||
        std::any_of(outputs.data(), &outputs[i], overlaps)) {
      fail(ErrorCode::InvalidArgument,
           "output '{}' overlaps an input or another output; give it memory of its own", declared[i].name);
    }
    if (!is_aligned(outputs[i])) {
      fail(ErrorCode::InvalidArgument, "the memory of output '{}' is not aligned for {}", declared[i].name,
           outputs[i].type());
    }
  }
}

}  // namespace tercel
