#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"
#include "base/lasting_buffer.h"

namespace tercel {

/// Temporary memory for one step. It grows to the largest demand, so a warm run does not allocate.
class Scratch {
 public:
  /// Uninitialised, aligned to a cache line, and valid until `reset`.
  template <class T>
    requires std::is_trivially_destructible_v<T>
  std::span<T> take(int64_t count) {
    return {reinterpret_cast<T*>(take_bytes(checked_mul(count, sizeof(T)))), static_cast<size_t>(count)};
  }

  void reset() {
    if (!overflow_.empty()) merge_overflow();
    most_used_ = std::max(most_used_, std::exchange(used_, 0));
  }

  size_t size() const { return block_.size(); }
  /// The largest demand of a step since the last call.
  size_t take_most_used() { return std::exchange(most_used_, 0); }

 private:
  std::byte* take_bytes(int64_t bytes);
  void merge_overflow();

  LastingBuffer block_;
  std::vector<AlignedBuffer> overflow_;
  size_t used_ = 0;
  size_t most_used_ = 0;
};

}  // namespace tercel
