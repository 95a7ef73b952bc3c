#include "profile/report.h"

#include "profile/compare/comparison.h"
#include "profile/findings/rules.h"
#include "profile/join/join_model.h"
#include "profile/totals/timeline.h"
#include "profile/totals/totals.h"

namespace tercel {

ProfileReport make_report(std::shared_ptr<const TaskTable> table, const ModelDef* model,
                          const TaskTable* against) {
  ProfileReport report{.table = std::move(table)};
  report.warnings = report.table->warnings;
  add_up_tasks(report);
  list_operators(report);
  const std::vector<DeviceTimeline> timelines = device_timelines(*report.table);
  for (const DeviceTimeline& timeline : timelines) {
    if (timeline.elapsed_ns <= report.elapsed_ns) continue;
    report.elapsed_ns = timeline.elapsed_ns;
    report.busy_ns = timeline.busy_ns;
  }
  // The findings cite the causes and options that the model gives.
  if (model != nullptr) join_model(report, *model);
  report.findings = draw_findings(report, timelines);
  if (against) compare_with_earlier(report, *against, model);
  return report;
}

}  // namespace tercel
