// Estimates of work, for `RunContext::count_work` and for choosing loops that can be stopped.
#pragma once

namespace tercel {

/// A product of sizes, which may be too large for an integer.
template <class... Sizes>
double work_of(Sizes... sizes) {
  return (static_cast<double>(sizes) * ...);
}

/// True for seconds of work. That is too much for one item of a parallel loop, which nothing can stop.
inline bool is_long_work(double operations) { return operations > 0x1p32; }

}  // namespace tercel
