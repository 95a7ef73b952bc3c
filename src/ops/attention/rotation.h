#pragma once

#include <algorithm>

#include "kernels/rotary.h"

namespace tercel {

/// Gives one head its rotary embedding: see `kernels::rotate_pairs`. What follows the pairs is copied.
template <class T>
void rotate_head(const T* x, int64_t size, const T* cosines, const T* sines, int64_t pairs, bool interleaved,
                 T* y) {
  if constexpr (std::is_same_v<T, float>) {
    kernels::rotate_pairs(x, cosines, sines, pairs, interleaved, y);
  } else {
    const int64_t partner = interleaved ? 1 : pairs;
    for (int64_t pair = 0, at = 0; pair < pairs; ++pair, at += interleaved ? 2 : 1) {
      y[at] = cosines[pair] * x[at] - sines[pair] * x[at + partner];
      y[at + partner] = sines[pair] * x[at] + cosines[pair] * x[at + partner];
    }
  }
  std::copy(x + 2 * pairs, x + size, y + 2 * pairs);
}

}  // namespace tercel
