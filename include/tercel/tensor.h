#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tercel/data_type.h"
#include "tercel/error.h"

namespace tercel {

/// Sizes by axis, outermost first. A scalar has none.
using Shape = std::vector<std::int64_t>;

struct TopK;

/// A dense, row-major array of any ONNX element type.
///
/// A `Tensor` is a handle: copies, `reshape` and `flatten` share the elements, and `clone` copies them.
/// Wherever an axis is named, a negative one counts from the last.
class TERCEL_API Tensor {
 public:
  /// Holds nothing: its type is `Undefined`.
  Tensor() = default;

  /// Copies `values`, which must number as many as `shape` holds.
  template <Element T>
  Tensor(const std::vector<T>& values, Shape shape)
      : Tensor(for_values(data_type_of<T>, std::move(shape), values.size())) {
    std::copy(values.begin(), values.end(), mutable_values<T>().begin());
  }

  static Tensor zeros(Shape shape, DataType type = DataType::Float32);
  static Tensor ones(Shape shape, DataType type = DataType::Float32);

  template <Element T>
  static Tensor constant(Shape shape, const T& value) {
    Tensor tensor = zeros(std::move(shape), data_type_of<T>);
    const std::span<T> values = tensor.mutable_values<T>();
    std::fill(values.begin(), values.end(), value);
    return tensor;
  }

  /// A matrix from rows of equal length.
  template <Element T>
  static Tensor from_rows(const std::vector<std::vector<T>>& rows) {
    const std::size_t width = rows.empty() ? 0 : rows.front().size();
    Tensor tensor = zeros({std::ssize(rows), static_cast<std::int64_t>(width)}, data_type_of<T>);
    auto out = tensor.mutable_values<T>().begin();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      check_row_length(row, rows[row].size(), width);
      out = std::copy(rows[row].begin(), rows[row].end(), out);
    }
    return tensor;
  }

  /// Copies little-endian bytes. Elements of under 8 bits are packed, lowest bits first, as in ONNX.
  static Tensor from_bytes(std::span<const std::byte> bytes, Shape shape, DataType type = DataType::Float32);

  /// Uses the caller's memory in place. It must outlive the tensor and its copies, unless `owner` keeps it
  /// alive. A tensor over `const` memory is read-only.
  static Tensor borrow(std::span<std::byte> memory, Shape shape, DataType type,
                       std::shared_ptr<const void> owner = {});
  static Tensor borrow(std::span<const std::byte> memory, Shape shape, DataType type,
                       std::shared_ptr<const void> owner = {});

  template <Element T>
  static Tensor borrow(std::span<T> values, Shape shape) {
    return borrow(std::as_writable_bytes(values), std::move(shape), data_type_of<T>);
  }
  template <Element T>
  static Tensor borrow(std::span<const T> values, Shape shape) {
    return borrow(std::as_bytes(values), std::move(shape), data_type_of<T>);
  }

  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::int64_t rank() const { return std::ssize(shape_); }
  /// The number of elements.
  std::int64_t size() const { return size_; }
  std::size_t byte_size() const { return static_cast<std::size_t>(size_) * element_size(type_); }

  const void* data() const { return data_; }
  void* mutable_data() {
    if (!writable_) fail_read_only();
    return data_;
  }

  /// The elements in place. `T` must be the tensor's own element type.
  template <Element T>
  std::span<const T> values() const {
    check_access(data_type_of<T>, alignof(T));
    return {static_cast<const T*>(data_), static_cast<std::size_t>(size_)};
  }
  template <Element T>
  std::span<T> mutable_values() {
    check_access(data_type_of<T>, alignof(T));
    return {static_cast<T*>(mutable_data()), static_cast<std::size_t>(size_)};
  }

  /// One element, bounds-checked. Numbers are converted to and from `T`, so `get<float>` reads a float16.
  template <Element T = float>
  T get(const std::vector<std::int64_t>& index) const {
    T value{};
    read_element(index, data_type_of<T>, &value);
    return value;
  }
  template <Element T>
  void set(const std::vector<std::int64_t>& index, const T& value) {
    write_element(index, data_type_of<T>, &value);
  }

  /// A copy that owns its elements, aligned to 64 bytes.
  Tensor clone() const;
  /// A copy with each number converted to `type`.
  Tensor cast(DataType type) const;
  /// The same elements in another shape. One size may be -1, and is then worked out.
  Tensor reshape(Shape shape) const;
  Tensor flatten() const { return reshape({size_}); }
  /// The inverse of `from_bytes`.
  std::vector<std::byte> to_bytes() const;

  Tensor softmax(std::int64_t axis = -1) const;
  /// Int64 indices, with `axis` removed. Ties go to the lower index, and NaN counts as the largest.
  Tensor argmax(std::int64_t axis = -1) const;
  /// The `k` largest along `axis`, in the order of `argmax`. `k` is clamped to the length of the axis.
  TopK top_k(std::int64_t k, std::int64_t axis = -1) const;
  /// A copy of positions `start` up to, but not including, `end` along `axis`.
  Tensor slice(std::int64_t axis, std::int64_t start, std::int64_t end) const;

  /// The type, the shape and the first ten values: "float[2, 2] {1, 2.5, 3, 4}".
  std::string to_string() const;

 private:
  friend struct TensorAccess;

  static Tensor for_values(DataType type, Shape shape, std::size_t count);
  static void check_row_length(std::size_t row, std::size_t length, std::size_t expected);
  [[noreturn]] static void fail_read_only();
  [[noreturn]] void fail_access(DataType requested) const;
  void check_access(DataType requested, std::size_t alignment) const {
    if (requested != type_ || reinterpret_cast<std::uintptr_t>(data_) % alignment != 0)
      fail_access(requested);
  }
  std::size_t offset_of(std::span<const std::int64_t> index) const;
  void read_element(std::span<const std::int64_t> index, DataType type, void* value) const;
  void write_element(std::span<const std::int64_t> index, DataType type, const void* value);

  DataType type_ = DataType::Undefined;
  bool writable_ = true;
  std::int64_t size_ = 0;
  void* data_ = nullptr;
  Shape shape_;
  std::shared_ptr<const void> owner_;
};

struct TopK {
  Tensor values;
  Tensor indices;
};

TERCEL_API std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace tercel
