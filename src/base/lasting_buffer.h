#pragma once

#include <cstddef>
#include <memory>

#include "base/aligned_buffer.h"

namespace tercel {

/// Uninitialised memory that starts on a cache line, for what a session keeps from run to run. Once the
/// process holds 2 MB of it, buffers lie side by side on huge pages, which spares page faults and TLB
/// misses. A huge page goes back to the system with the last buffer on it.
class LastingBuffer {
 public:
  LastingBuffer() = default;
  explicit LastingBuffer(std::size_t bytes);

  std::size_t size() const { return memory_ ? memory_.get_deleter().bytes : 0; }
  std::byte* data() const { return memory_.get(); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(memory_.get());
  }

 private:
  struct Release {
    void operator()(std::byte* memory) const;

    std::size_t bytes;
    bool on_huge_pages;
  };

  MemoryCharge charge_;
  std::unique_ptr<std::byte, Release> memory_;
};

}  // namespace tercel
