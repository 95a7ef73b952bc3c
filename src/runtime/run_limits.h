#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

#include "base/memory_budget.h"
#include "base/run_watch.h"
#include "tercel/session.h"

namespace tercel {

/// What may end a session's runs early: its time limit, its memory budget and `Session::cancel`.
class RunLimits {
 public:
  explicit RunLimits(const SessionOptions& options);

  void cancel() { ++cancellations_; }
  std::uint64_t cancellations() const { return cancellations_; }
  void fail_if_cancelled_since(std::uint64_t cancellations_before) const;

  /// Puts the limits in force on this thread. A load heeds only the budget.
  class Scope {
   public:
    explicit Scope(RunLimits& limits, MemoryBudget::Scope::Work work = MemoryBudget::Scope::Work::Run);

    /// Throws if the run must stop.
    void operator()() const;

   private:
    const RunLimits& limits_;
    std::uint64_t cancellations_before_;
    std::optional<std::chrono::steady_clock::time_point> start_;
    std::optional<MemoryBudget::Scope> budget_;
    RunWatch watch_{*this};
  };

 private:
  std::chrono::duration<double> time_limit_;
  std::optional<MemoryBudget> budget_;
  std::atomic<std::uint64_t> cancellations_ = 0;
};

}  // namespace tercel
