#include "ops/cache.h"

#include <algorithm>

namespace tercel {

void Cache::copy_to(float* dense) const {
  const int64_t floats = shape_[kLengthAxis] * width();
  for (int64_t head = 0; head < heads(); ++head)
    std::copy_n(data() + head * capacity_ * width(), floats, dense + head * floats);
}

void Cache::assign(const Tensor& dense) {
  const Shape& shape = dense.shape();
  const int64_t length = shape[kLengthAxis];
  const int64_t row_floats = shape[0] * shape[1] * shape[3];
  if (memory_.size() < dense.size()) memory_ = TensorAccess::allocate(DataType::Float32, {dense.size()});
  shape_ = shape;
  capacity_ = row_floats == 0 ? 0 : memory_.size() / row_floats;
  const int64_t floats = length * width();
  for (int64_t head = 0; head < heads() && floats > 0; ++head)
    std::copy_n(static_cast<const float*>(dense.data()) + head * floats, floats, row(head, 0));
  commit();
}

void Cache::reserve(int64_t length) {
  constexpr int64_t kLeastRoom = 64;
  // Growing by a share keeps the copying in proportion to the length. Rows that are never written cost only
  // addresses.
  const int64_t capacity = checked_add(length, std::max(length / 2, kLeastRoom));
  Tensor larger = TensorAccess::allocate(DataType::Float32, {heads(), capacity, width()});
  for (int64_t head = 0; head < heads(); ++head) {
    std::copy_n(row(head, 0), shape_[kLengthAxis] * width(),
                static_cast<float*>(larger.mutable_data()) + head * capacity * width());
  }
  memory_ = std::move(larger);
  capacity_ = capacity;
}

void Cache::extend(int64_t length) {
  if (length > capacity_) reserve(length);
  shape_[kLengthAxis] = length;
  is_extended_ = true;
}

float* Cache::row_to_write(int64_t head, int64_t position) {
  float* floats = row(head, position);
  if (position < kept_length_) {
    replaced_values_.insert(replaced_values_.end(), floats, floats + width());
    replaced_.emplace_back(head, position);
  }
  return floats;
}

void Cache::commit() {
  kept_length_ = shape_[kLengthAxis];
  is_extended_ = false;
  replaced_.clear();
  replaced_values_.clear();
}

void Cache::roll_back() {
  if (!is_extended_) return;
  for (int64_t i = std::ssize(replaced_) - 1; i >= 0; --i)
    std::copy_n(replaced_values_.data() + i * width(), width(), row(replaced_[i].first, replaced_[i].second));
  shape_[kLengthAxis] = kept_length_;
  commit();
}

}  // namespace tercel
