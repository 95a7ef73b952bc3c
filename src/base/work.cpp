#include "base/work.h"

#include <algorithm>

#include "base/run_watch.h"

namespace tercel {
namespace {

std::uint64_t& work_of_this_thread() {
  thread_local std::uint64_t operations = 0;
  return operations;
}

}  // namespace

void count_work(double operations) {
  constexpr std::uint64_t kBetweenChecks = 1 << 20;
  std::uint64_t& total = work_of_this_thread();
  const std::uint64_t before = total;
  total += static_cast<std::uint64_t>(std::clamp(operations, 0.0, 0x1p60));
  if (total / kBetweenChecks != before / kBetweenChecks) RunWatch::check();
}

std::uint64_t work_counted() { return work_of_this_thread(); }

}  // namespace tercel
