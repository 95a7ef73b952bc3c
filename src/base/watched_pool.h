#pragma once

#include <cstdint>

#include "base/run_watch.h"
#include "base/thread_pool.h"

namespace tercel {

/// A thread pool as one run uses it: with the watches that may end that run, and a count of its work.
class WatchedPool {
 public:
  /// `watch` may be null.
  WatchedPool(ThreadPool& pool, const RunWatch* watch) : pool_(pool), watch_(watch) {}

  int threads() const { return pool_.threads(); }

  /// `item_cost` is a rough count of vectorised operations or bytes moved per item. The caller does all the
  /// work itself if there is too little to share, or if the workers are busy with another loop. A long loop
  /// goes in slices, between which a watch may end it.
  void parallel_for(std::int64_t count, std::int64_t item_cost, ThreadPool::Body body) {
    if (count <= 0) return;
    const double cost = static_cast<double>(count) * static_cast<double>(item_cost);
    if (count == 1 || cost < (threads() == 1 ? kSliceCost : kSharedCost)) {
      body(0, count, 0);
    } else {
      run_in_slices(count, cost, body);
    }
  }

  /// Throws if the run must stop. Within a shared loop, whose body must not throw, it does nothing.
  void check_watches() const {
    if (watch_ && !is_sharing_) watch_->check();
  }

  /// Counts about this many scalar operations as done, or as about to be, and checks the watches after each
  /// million. It is for the few operators that can do far more work than their tensors' sizes suggest.
  void count_work(double operations);
  double work_counted() const { return work_; }

 private:
  /// About 2 microseconds of work: handing over less costs more than it saves.
  static constexpr double kSharedCost = 150'000;
  /// About a tenth of a second.
  static constexpr double kSliceCost = 8e9;

  void run_in_slices(std::int64_t count, double cost, ThreadPool::Body body);
  void share(std::int64_t count, ThreadPool::Body body);

  ThreadPool& pool_;
  const RunWatch* watch_;
  /// Only the run's own thread changes these, and never while workers read them.
  bool is_sharing_ = false;
  double work_ = 0;
  double unchecked_work_ = 0;
};

}  // namespace tercel
