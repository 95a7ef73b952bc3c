#include <fmt/format.h>

#include "profile/findings/suspects.h"

namespace tercel {

void find_dynamic_steps(const FindingContext& context, std::vector<Finding>& findings) {
  const Suspects suspects(context, [](const TaskRow& task) { return task.state == ShapeState::Dynamic; });
  if (suspects.empty()) return;
  findings.push_back(suspects.finding(
      "dynamic_steps", "Steps have dynamic shapes",
      "Each new input shape costs a new plan, and a step whose shape depends on data allocates in every "
      "run. " +
          (context.report.model ? pinning_advice(context.report)
                                : "If the inputs' sizes never change, pin them with --dim or --shape."),
      [&](const TaskRow& task) { return fmt::format("because of {}", context.operator_of(task).cause); }));
  // The timed runs share one plan, so they do not show what planning costs.
  findings.back().at_stake_ns.reset();
}

}  // namespace tercel
