#include "profile/findings/rules.h"

#include <algorithm>

#include "profile/totals/ascend_names.h"
#include "profile/totals/sums.h"

namespace tercel {

std::vector<Finding> draw_findings(const ProfileReport& report, std::span<const DeviceTimeline> timelines) {
  FindingContext context{report, *report.table, timelines};
  for (const TaskRow& task : context.table.tasks) {
    if (!is_communication(task, context.table.texts))
      add_ns(context.compute_ns, task.duration_ns.value_or(0));
  }
  std::vector<Finding> findings;
  find_conversions(context, findings);
  if (context.table.run) {
    find_plain_steps(context, findings);
    find_steps_below_roofline(context, findings);
    find_dynamic_steps(context, findings);
  } else {
    find_ai_cpu(context, findings);
    find_idle_cores(context, findings);
    find_unaligned_matmuls(context, findings);
    find_idle_gaps(context, findings);
    find_dynamic_shapes(context, findings);
  }
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.at_stake_ns > b.at_stake_ns; });
  return findings;
}

}  // namespace tercel
