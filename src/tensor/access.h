#pragma once

#include "tensor/shape.h"
#include "tercel/tensor.h"
#include "tercel/value.h"

namespace tercel {

/// What the engine may do with a tensor and users may not.
struct TensorAccess {
  /// Owned storage whose numbers are not yet set.
  static Tensor allocate(DataType type, Shape shape);

  /// False if the memory is only borrowed, and so may be gone after the call that lent it.
  static bool keeps_memory_alive(const Tensor& tensor) { return tensor.owner_ != nullptr; }
  static bool is_read_only(const Tensor& tensor) { return !tensor.writable_; }
  static bool is_sole_owner(const Tensor& tensor) {
    return tensor.writable_ && tensor.owner_.use_count() == 1;
  }

  /// Makes `value` a tensor over `data`, reusing the memory of its shape.
  static void rebind(Value& value, DataType type, IntSpan shape, int64_t size, void* data) {
    value.kind_ = Value::Kind::Tensor;
    value.items_.reset();
    rebind(value.tensor_, type, shape, size, data);
  }
  static void rebind(Tensor& tensor, DataType type, IntSpan shape, int64_t size, void* data) {
    tensor.type_ = type;
    tensor.writable_ = true;
    tensor.size_ = size;
    tensor.data_ = data;
    tensor.shape_.assign(shape.begin(), shape.end());
    tensor.owner_.reset();
  }
  static void repoint(Value& value, void* data) { value.tensor_.data_ = data; }
  /// After `rebind`: says what keeps the memory alive.
  static void set_owner(Value& value, std::shared_ptr<const void> owner) {
    value.tensor_.owner_ = std::move(owner);
  }
  static void share_owner(Value& view, const Tensor& source) {
    view.tensor_.owner_ = source.owner_;
    view.tensor_.writable_ = source.writable_;
  }
  static Tensor& mutable_tensor(Value& value) { return value.tensor_; }
  /// A sequence's items, which are copied only if another value shares them.
  static std::vector<Value> take_items(Value sequence);
};

/// Weights read in place from a file may start at any address.
bool is_aligned(const Tensor& tensor);
/// `tensor` itself if its elements can be read through a typed pointer, and otherwise a copy.
Tensor aligned(const Tensor& tensor);

/// `value` itself if it keeps its memory alive, and otherwise a copy that does.
Value retained(const Value& value);
/// A copy that shares nothing with `value`.
Value deep_copy(const Value& value);

/// "a tensor", "a sequence", "a map" or "nothing".
std::string_view describe(Value::Kind kind);

template <Element T>
Tensor scalar_tensor(const T& value) {
  return Tensor::constant({}, value);
}
template <Element T>
Tensor vector_tensor(const std::vector<T>& values) {
  return Tensor(values, {std::ssize(values)});
}

/// All elements, converted to `T`.
template <Element T>
std::vector<T> to_vector(const Tensor& tensor) {
  const Tensor converted = tensor.cast(data_type_of<T>);
  const std::span<const T> values = converted.values<T>();
  return {values.begin(), values.end()};
}

/// One element as text: the shortest digits that read back the same, or a quoted string.
std::string element_text(const Tensor& tensor, int64_t position);

/// For comparing and hashing the contents of a tensor that holds no strings.
inline std::string_view raw_bytes(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.byte_size()};
}

}  // namespace tercel
