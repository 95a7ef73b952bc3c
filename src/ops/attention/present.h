#pragma once

#include <algorithm>

#include "ops/attention/attention_problem.h"

namespace tercel {

/// All keys or all values after a step: a stream's cache, or else an output that starts as a copy of the
/// past.
template <class T>
class Present {
 public:
  /// `shape` is [batch, heads, length, size]. Without that output, the rows are in scratch memory.
  Present(RunContext& context, size_t past_input, size_t output, IntSpan shape)
      : layout_(shape, 0), cache_(context.cache(past_input)) {
    if constexpr (std::is_same_v<T, float>) {
      if (cache_) {
        cache_->extend(layout_.length);
        layout_.leave_room(cache_->capacity(), /*packed=*/false);
        data_ = cache_->data();
        return;
      }
    }
    data_ = dense_ =
        (context.has_output(output) ? context.write<T>(output) : context.scratch<T>(element_count(shape)))
            .data();
    if (!context.has_input(past_input) || context.input(past_input).size() == 0) return;
    const T* past = context.read<T>(past_input).data();
    const int64_t count = context.input(past_input).shape()[2] * layout_.size;
    for (int64_t head = 0; head < layout_.batch * layout_.heads; ++head)
      std::copy_n(past + head * count, count, dense_ + head * layout_.head_stride);
  }

  HeadRows<const T> rows() const { return {layout_, data_}; }

  T* row_to_write(int64_t item, int64_t head, int64_t position) {
    if constexpr (std::is_same_v<T, float>) {
      if (cache_) return cache_->row_to_write(item * layout_.heads + head, position);
    }
    return dense_ + layout_.offset(item, head, position);
  }

 private:
  HeadLayout layout_;
  Cache* cache_;
  const T* data_ = nullptr;
  T* dense_ = nullptr;
};

}  // namespace tercel
