#include "runtime/state_value.h"

#include <algorithm>
#include <cstring>

#include "tensor/convert.h"

namespace tercel {

Cache& StateValue::hold_as_cache(bool is_always_extended) {
  is_always_extended_ = is_always_extended;
  cache_ = std::make_unique<Cache>();
  return *cache_;
}

void StateValue::view_cache() {
  TensorAccess::rebind(current_, DataType::Float32, cache_->shape(), element_count(cache_->shape()),
                       const_cast<float*>(cache_->data()));
}

Tensor StateValue::dense() const {
  if (!cache_) return current_;
  Tensor copy = TensorAccess::allocate(DataType::Float32, cache_->shape());
  cache_->copy_to(static_cast<float*>(copy.mutable_data()));
  return copy;
}

void StateValue::start_from(const Tensor& start) {
  if (!cache_) return lend(start, current_);
  cache_->assign(start);
  view_cache();
}

void StateValue::truncate(size_t axis, int64_t length) {
  if (cache_) {
    cache_->truncate(length);
    return view_cache();
  }
  const DataType type = current_.type();
  const auto [outer, before, inner] = split_at_axis(current_.shape(), static_cast<int64_t>(axis));
  Shape shape = current_.shape();
  shape[axis] = length;
  void* data = current_.mutable_data();
  for (int64_t i = 1; i < outer && length * inner > 0; ++i) {
    std::memmove(skip_elements(type, data, i * length * inner), skip_elements(type, data, i * before * inner),
                 bytes_for(type, length * inner));
  }
  TensorAccess::rebind(current_, type, shape, element_count(shape), data);
}

Tensor& StateValue::place_next(DataType type, const Shape& shape, bool is_dense) {
  const int64_t count = element_count(shape);
  if (cache_ && !is_dense && (is_always_extended_ || cache_->is_extended())) {
    TensorAccess::rebind(next_, type, shape, count, nullptr);
    return next_;
  }
  Tensor& buffer = buffers_.front();
  if (buffer.type() != type || buffer.size() < count) {
    // A state that grows would otherwise need new memory in each step.
    const int64_t room = std::max(count, buffer.size() + buffer.size() / 2);
    buffer = {};
    buffer = TensorAccess::allocate(type, {room});
  }
  TensorAccess::rebind(next_, type, shape, count, buffer.mutable_data());
  return next_;
}

void StateValue::prepare_to_advance() {
  if (cache_ && !cache_->is_extended()) replacement_.assign(next_);
}

void StateValue::advance() {
  if (!cache_) {
    lend(next_, current_);
    std::swap(buffers_[0], buffers_[1]);
    return;
  }
  if (!cache_->is_extended()) {
    *cache_ = std::exchange(replacement_, {});
    buffers_.front() = {};
  }
  cache_->commit();
  view_cache();
}

void StateValue::roll_back() {
  if (!cache_ || !cache_->is_extended()) return;
  cache_->roll_back();
  view_cache();
}

}  // namespace tercel
