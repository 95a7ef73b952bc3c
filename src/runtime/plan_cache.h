#pragma once

#include <list>
#include <map>
#include <memory>
#include <span>

#include "base/fork.h"
#include "runtime/plan.h"

namespace tercel {

/// The recent plans of each segment of a program and of its subgraphs. All callers share it.
class PlanCache {
 public:
  /// The plan that suits `slots`, for the segment that starts at the position `begin`. It is made if need be.
  std::shared_ptr<const Plan> plan_for(const Program& program, int begin, std::span<const Value> slots);

 private:
  /// The most recently used first.
  using Plans = std::list<std::shared_ptr<const Plan>>;

  ForkSafeMutex mutex_;
  std::map<const Program*, std::map<int, Plans>> segments_;
};

}  // namespace tercel
