#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "base/memory_charge.h"

namespace tercel {

/// A cache line, and the widest vector.
inline constexpr std::size_t kAlignment = 64;

/// Uninitialised memory that starts on a cache line.
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(std::size_t bytes);

  std::size_t size() const { return size_; }
  std::byte* data() const { return memory_.get(); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(memory_.get());
  }

  /// While one lives, this thread's large buffers have pages of their own. Folding frees weights of all sizes
  /// among others that stay, and the heap would hold on to the holes: for a quantised model, to twice what is
  /// in use.
  class OffTheHeap {
   public:
    OffTheHeap();
    OffTheHeap(const OffTheHeap&) = delete;
    OffTheHeap& operator=(const OffTheHeap&) = delete;
    ~OffTheHeap();
  };

 private:
  struct Free {
    void operator()(std::byte* memory) const;

    /// 0 for memory from the heap.
    std::size_t bytes_on_own_pages;
  };

  MemoryCharge charge_;
  std::unique_ptr<std::byte, Free> memory_;
  std::size_t size_ = 0;
};

}  // namespace tercel
