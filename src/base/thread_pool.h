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

  /// The caller does all the work itself if the workers are busy with another loop.
  void share(std::int64_t count, Body body);

 private:
  class Workers;

  int threads_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace tercel
