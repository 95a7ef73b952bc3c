#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"
#include "base/lasting_buffer.h"

namespace tercel {

/// Temporary memory for one step. It grows to the largest demand and stays, so a warm run does not allocate.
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
    used_ = 0;
  }

 private:
  std::byte* take_bytes(int64_t bytes);
  void merge_overflow();

  LastingBuffer block_;
  std::vector<AlignedBuffer> overflow_;
  size_t used_ = 0;
};

}  // namespace tercel
