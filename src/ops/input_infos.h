#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "graph/value_info.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {

/// What is known about a node's inputs. An omitted input is a null pointer.
class InputInfos {
 public:
  explicit InputInfos(std::span<const ValueInfo* const> inputs) : inputs_(inputs) {}

  std::span<const ValueInfo* const> inputs() const { return inputs_; }
  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t i) const { return i < inputs_.size() && inputs_[i] != nullptr; }
  const ValueInfo& input(size_t i) const;

  DataType type(size_t i) const { return input(i).type; }
  /// Throws if the rank is unknown.
  const Dims& shape(size_t i) const;
  int64_t rank(size_t i) const { return std::ssize(shape(i)); }
  /// For `prepare`: throws unless every size is known.
  Shape sizes(size_t i) const;

  /// Null if the input is omitted or not constant. It may be unaligned: read it with `to_vector` or `cast`.
  const Tensor* constant(size_t i) const;
  std::optional<std::vector<int64_t>> constant_ints(size_t i) const;

  /// These pass for an omitted input.
  void require_type(size_t i, std::initializer_list<DataType> allowed) const;
  void require_class(size_t i, std::initializer_list<TypeClass> allowed) const;
  void require_float(size_t i) const { require_class(i, {TypeClass::Float}); }
  void require_integer(size_t i) const { require_class(i, {TypeClass::Signed, TypeClass::Unsigned}); }
  void require_number(size_t i) const {
    require_class(i, {TypeClass::Float, TypeClass::Signed, TypeClass::Unsigned});
  }
  void require_same_type(size_t i, size_t j) const;
  /// All inputs have the type of input 0.
  void require_one_type() const;
  void require_rank(size_t i, int64_t rank) const;
  /// Refuses a shape that conflicts with `expected`. `role` names the input: "the bias".
  void require_shape(size_t i, const Dims& expected, std::string_view role) const;
  /// One element, at any rank.
  void require_scalar(size_t i, std::string_view role) const;

 private:
  std::span<const ValueInfo* const> inputs_;
};

}  // namespace tercel
