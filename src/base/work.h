// For the few operators that can do far more work than their tensors' sizes suggest.
#pragma once

#include <cstdint>

namespace tercel {

/// A product of sizes, which may be too large for an integer.
template <class... Sizes>
double work_of(Sizes... sizes) {
  return (static_cast<double>(sizes) * ...);
}

/// Counts about this many scalar operations as done by this thread, or as about to be. After each million it
/// asks the thread's `RunWatch`es, and so may throw.
void count_work(double operations);

/// All that this thread has counted. It wraps around, so only differences mean anything.
std::uint64_t work_counted();

/// True for seconds of work. That is too much for one item of a parallel loop, which nothing can stop.
inline bool is_long_work(double operations) { return operations > 0x1p32; }

}  // namespace tercel
