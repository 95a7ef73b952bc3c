#include "base/watched_pool.h"

#include <algorithm>

namespace tercel {

void WatchedPool::count_work(double operations) {
  constexpr double kBetweenChecks = 1 << 20;
  if (is_sharing_) return;
  work_ += operations;
  if ((unchecked_work_ += operations) < kBetweenChecks) return;
  unchecked_work_ = 0;
  check_watches();
}

void WatchedPool::run_in_slices(std::int64_t count, double cost, ThreadPool::Body body) {
  if (cost < kSliceCost) return share(count, body);
  const auto items = static_cast<std::int64_t>(static_cast<double>(count) * (kSliceCost / cost));
  const std::int64_t slice = std::max<std::int64_t>(items / threads(), 1) * threads();
  for (std::int64_t first = 0; first < count; first += slice) {
    check_watches();
    share(std::min(slice, count - first), [&](std::int64_t begin, std::int64_t end, int thread) {
      body(first + begin, first + end, thread);
    });
  }
}

void WatchedPool::share(std::int64_t count, ThreadPool::Body body) {
  if (is_sharing_) return body(0, count, 0);
  is_sharing_ = true;
  pool_.share(count, body);
  is_sharing_ = false;
}

}  // namespace tercel
