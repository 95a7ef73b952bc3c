#pragma once

#include <algorithm>

#include "base/arithmetic.h"
#include "base/watched_pool.h"

namespace tercel {

/// Spreads `groups` groups of `length` items over threads. Each call of `body(group, first, count)` gets
/// consecutive items of one group.
template <class Body>
void share_runs(WatchedPool& pool, int64_t groups, int64_t length, int64_t item_cost, const Body& body) {
  pool.parallel_for(groups * length, item_cost, [&](int64_t begin, int64_t end, int /*thread*/) {
    while (begin < end) {
      const int64_t first = begin % length;
      const int64_t count = std::min(end - begin, length - first);
      body(begin / length, first, count);
      begin += count;
    }
  });
}

}  // namespace tercel
