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

 private:
  struct Free {
    void operator()(std::byte* memory) const { ::operator delete(memory, std::align_val_t{kAlignment}); }
  };

  MemoryCharge charge_;
  std::unique_ptr<std::byte, Free> memory_;
  std::size_t size_ = 0;
};

}  // namespace tercel
