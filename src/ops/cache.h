// A stream's cache of keys or values, which its steps extend where it lies.
#pragma once

#include <vector>

#include "tensor/access.h"

namespace tercel {

/// What an operator's fast task does if an input is a `Cache`. That input's tensor then has only its shape.
struct CacheUse {
  enum class Kind {
    /// It needs the tensor.
    None,
    ReadsShape,
    /// Through `RunContext::matrices`.
    Reads,
    /// It makes the cache its output `output`, and leaves that tensor alone.
    Extends,
  };

  Kind kind = Kind::None;
  size_t output = 0;
};

/// Floats of [batch, heads, length, width], with room for more rows after those of each head.
class Cache {
 public:
  static constexpr size_t kRank = 4;
  static constexpr size_t kLengthAxis = 2;

  const Shape& shape() const { return shape_; }
  /// How many rows apart the heads are.
  int64_t capacity() const { return capacity_; }
  const float* data() const { return static_cast<const float*>(memory_.data()); }
  void copy_to(float* dense) const;

  /// Between steps.
  void assign(const Tensor& dense);
  void truncate(int64_t length) { shape_[kLengthAxis] = kept_length_ = length; }

  /// In a step. The new rows are not set.
  void extend(int64_t length);
  bool is_extended() const { return is_extended_; }
  /// `head` counts through the batch.
  float* row_to_write(int64_t head, int64_t position);

  /// One of these ends a step.
  void commit();
  void roll_back();

 private:
  int64_t heads() const { return shape_[0] * shape_[1]; }
  int64_t width() const { return shape_[3]; }
  float* row(int64_t head, int64_t position) {
    return static_cast<float*>(memory_.mutable_data()) + (head * capacity_ + position) * width();
  }
  void reserve(int64_t length);

  Shape shape_;
  Tensor memory_ = Tensor::zeros({0});
  int64_t capacity_ = 0;
  /// The length before this step.
  int64_t kept_length_ = 0;
  bool is_extended_ = false;
  /// The older rows that this step has replaced: where they were, and what they held.
  std::vector<std::pair<int64_t, int64_t>> replaced_;
  std::vector<float> replaced_values_;
};

}  // namespace tercel
