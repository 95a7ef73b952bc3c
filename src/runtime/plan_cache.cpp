#include "runtime/plan_cache.h"

#include <algorithm>
#include <mutex>

namespace tercel {

[[gnu::noinline]] std::shared_ptr<const Plan> PlanCache::plan_for(const Program& program, int begin,
                                                                  std::span<const Value> slots) {
  constexpr size_t kMostPlans = 64;
  std::unique_lock lock(mutex_);
  Plans& plans = segments_[&program][begin];
  const auto found = std::find_if(plans.begin(), plans.end(), [&](const std::shared_ptr<const Plan>& each) {
    return each->suits(slots);
  });
  if (found != plans.end()) {
    plans.splice(plans.begin(), plans, found);
    return plans.front();
  }
  const std::shared_ptr<const Plan> previous = plans.empty() ? nullptr : plans.front();
  lock.unlock();

  auto plan = std::make_shared<const Plan>(make_plan(program, begin, slots, previous.get()));
  lock.lock();
  plans.push_front(plan);
  if (plans.size() > kMostPlans) plans.pop_back();
  return plan;
}

}  // namespace tercel
