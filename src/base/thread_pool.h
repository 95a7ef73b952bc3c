#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"

namespace tercel {

/// Spreads a loop over the caller and `threads - 1` workers, which spin briefly after a loop and then sleep.
class ThreadPool {
 public:
  /// Gets the items from `begin` up to `end`, and a number below `threads()` that no other thread in this
  /// loop has. It must not throw.
  using Body = FunctionRef<void(std::int64_t begin, std::int64_t end, int thread)>;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return threads_; }

  /// `item_cost` is a rough count of vectorised operations or bytes moved per item. The caller does all the
  /// work itself if there is too little to share, or if the workers are busy with another loop. A long loop
  /// goes in slices, between which a `RunWatch` may end it.
  void parallel_for(std::int64_t count, std::int64_t item_cost, Body body) {
    if (count <= 0) return;
    const double cost = static_cast<double>(count) * static_cast<double>(item_cost);
    if (count == 1 || cost < (threads_ == 1 ? kSliceCost : kSharedCost)) {
      body(0, count, 0);
    } else {
      run_in_slices(count, cost, body);
    }
  }

 private:
  /// About 2 microseconds of work: handing over less costs more than it saves.
  static constexpr double kSharedCost = 150'000;
  /// About a tenth of a second.
  static constexpr double kSliceCost = 8e9;

  class Workers;

  void run_in_slices(std::int64_t count, double cost, Body body);
  void share(std::int64_t count, Body body);

  int threads_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace tercel
