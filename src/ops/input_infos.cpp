#include "ops/input_infos.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "ops/operator.h"
#include "tensor/access.h"

namespace tercel {

const ValueInfo& InputInfos::input(size_t i) const {
  require(has_input(i), "input {} is required, but is left out", i);
  return *inputs_[i];
}

const Dims& InputInfos::shape(size_t i) const {
  const std::optional<Dims>& shape = input(i).shape;
  if (!shape) unsupported("the rank of input {} must be known at load; give the model's inputs a shape", i);
  return *shape;
}

Shape InputInfos::sizes(size_t i) const {
  Shape sizes;
  for (const Dim& dim : shape(i)) sizes.push_back(dim.value());
  return sizes;
}

const Tensor* InputInfos::constant(size_t i) const {
  if (!has_input(i)) return nullptr;
  const std::optional<Tensor>& constant = input(i).constant;
  return constant ? &*constant : nullptr;
}

std::optional<std::vector<int64_t>> InputInfos::constant_ints(size_t i) const {
  const Tensor* tensor = constant(i);
  return tensor ? std::optional(to_vector<int64_t>(*tensor)) : std::nullopt;
}

void InputInfos::require_type(size_t i, std::initializer_list<DataType> allowed) const {
  if (!has_input(i) || std::find(allowed.begin(), allowed.end(), type(i)) != allowed.end()) return;
  std::vector<std::string> names;
  for (const DataType each : allowed) names.emplace_back(to_string(each));
  reject("input {} must be {}, but is {}", i, join(names, " or "), type(i));
}

void InputInfos::require_class(size_t i, std::initializer_list<TypeClass> allowed) const {
  if (!has_input(i) || std::find(allowed.begin(), allowed.end(), type_class(type(i))) != allowed.end())
    return;
  constexpr std::array kNames{"nothing", "booleans",        "signed integers", "unsigned integers",
                              "floats",  "complex numbers", "strings"};
  std::vector<std::string> names;
  for (const TypeClass each : allowed) names.emplace_back(kNames.at(static_cast<size_t>(each)));
  reject("input {} must hold {}, but is {}", i, join(names, " or "), type(i));
}

void InputInfos::require_same_type(size_t i, size_t j) const {
  if (!has_input(i) || !has_input(j)) return;
  require(type(i) == type(j), "inputs {} and {} must have one type, but are {} and {}; add a Cast", i, j,
          type(i), type(j));
}

void InputInfos::require_one_type() const {
  for (size_t i = 1; i < input_count(); ++i) require_same_type(0, i);
}

void InputInfos::require_rank(size_t i, int64_t rank) const {
  if (has_input(i) && this->rank(i) != rank) {
    reject("input {} must have rank {}, but has shape {}", i, rank, list_text(shape(i)));
  }
}

void InputInfos::require_shape(size_t i, const Dims& expected, std::string_view role) const {
  if (!has_input(i)) return;
  if (!shapes_may_match(expected, shape(i))) {
    reject("{} must have shape {}, but has {}", role, list_text(expected), list_text(shape(i)));
  }
}

void InputInfos::require_scalar(size_t i, std::string_view role) const {
  if (has_input(i) && conflict(product(shape(i)), 1)) {
    reject("{} must be a single value, but has shape {}", role, list_text(shape(i)));
  }
}

}  // namespace tercel
