#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

/// Anything that a model takes or returns. An optional is its content, or `None` when it has none.
class TERCEL_API Value {
 public:
  enum class Kind { None, Tensor, Sequence, Map };

  Value() = default;
  Value(Tensor tensor) : kind_(Kind::Tensor), tensor_(std::move(tensor)) {}

  static Value sequence(std::vector<Value> items);
  /// A map from two 1-D tensors of the same length.
  static Value map(Tensor keys, Tensor values);

  Kind kind() const { return kind_; }

  /// Each of these throws if the value is of another kind.
  const Tensor& tensor() const {
    if (kind_ != Kind::Tensor) fail_kind(Kind::Tensor);
    return tensor_;
  }
  std::span<const Value> items() const;
  const Tensor& map_keys() const;
  const Tensor& map_values() const;

 private:
  friend struct TensorAccess;

  [[noreturn]] void fail_kind(Kind requested) const;

  Kind kind_ = Kind::None;
  Tensor tensor_;
  std::shared_ptr<const std::vector<Value>> items_;
};

}  // namespace tercel
