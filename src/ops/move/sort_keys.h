// Elements of any type as unsigned numbers in the same order, so that one sort serves them all.
#pragma once

#include <bit>
#include <cmath>

#include "ops/operator.h"

namespace tercel {

template <class T>
uint64_t sort_key(T number) {
  constexpr uint64_t kSignBit = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    // Adding 0 turns -0 into 0.
    const double value = number + 0.0;
    return std::isnan(value) ? ~uint64_t{0}
                             : std::bit_cast<uint64_t>(value) ^ (value < 0 ? ~uint64_t{0} : kSignBit);
  } else {
    return static_cast<uint64_t>(int64_t{number}) ^ kSignBit;
  }
}

/// A key for each element of an input, or two for a complex one. Equal elements have equal keys: so do both
/// zeros, and so do all NaNs, which come last. Only strings need the heap.
std::span<const uint64_t> sort_keys(RunContext& context, size_t input);

}  // namespace tercel
