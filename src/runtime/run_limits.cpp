#include "runtime/run_limits.h"

#include <cmath>

#include "base/error.h"

namespace tercel {

RunLimits::RunLimits(const SessionOptions& options) : time_limit_(options.time_limit) {
  if (options.memory_budget < 0) {
    fail(ErrorCode::InvalidArgument, "the memory budget is {}, but must be a number of bytes, or 0 for none",
         options.memory_budget);
  }
  if (std::isnan(time_limit_.count()) || time_limit_.count() < 0) {
    fail(ErrorCode::InvalidArgument, "the time limit is {}, but must be a number of seconds, or 0 for none",
         time_limit_.count());
  }
  if (options.memory_budget > 0) budget_.emplace(options.memory_budget);
}

void RunLimits::fail_if_cancelled_since(std::uint64_t cancellations_before) const {
  if (cancellations_ != cancellations_before) fail(ErrorCode::Cancelled, "the run was cancelled");
}

RunLimits::Scope::Scope(RunLimits& limits, MemoryBudget::Scope::Work work)
    : limits_(limits), cancellations_before_(limits.cancellations_) {
  if (limits.budget_) budget_.emplace(*limits.budget_, work);
  if (work == MemoryBudget::Scope::Work::Run && limits.time_limit_.count() > 0)
    start_ = std::chrono::steady_clock::now();
}

void RunLimits::Scope::operator()() const {
  limits_.fail_if_cancelled_since(cancellations_before_);
  if (start_ && std::chrono::steady_clock::now() - *start_ > limits_.time_limit_) {
    fail(ErrorCode::Cancelled, "the run reached its time limit of {} s", limits_.time_limit_.count());
  }
}

}  // namespace tercel
