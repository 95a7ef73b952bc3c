// Each rule adds its findings, if it has any. docs/findings.md states their thresholds.
#pragma once

#include <span>
#include <vector>

#include "profile/report.h"
#include "profile/totals/timeline.h"

namespace tercel {

/// Shorter tasks are mostly the cost of launching them, whatever their shapes and blocks.
inline constexpr std::int64_t kShortestTunableNs = 20'000;

struct FindingContext {
  const ProfileReport& report;
  const TaskTable& table;
  std::span<const DeviceTimeline> timelines;
  /// The summed time without communication, most of which can be waiting for other devices.
  std::int64_t compute_ns = 0;

  /// Whether `ns` is at least a hundredth of that.
  bool matters(std::optional<std::int64_t> ns) const { return ns > 0 && *ns >= compute_ns / 100; }
  std::size_t position(const TaskRow& task) const {
    return static_cast<std::size_t>(&task - table.tasks.data());
  }
  const OperatorRow& operator_of(const TaskRow& task) const {
    return report.operators[report.operator_of_task[position(task)]];
  }
};

void find_conversions(const FindingContext& context, std::vector<Finding>& findings);

// For Ascend captures.
void find_dynamic_shapes(const FindingContext& context, std::vector<Finding>& findings);
void find_ai_cpu(const FindingContext& context, std::vector<Finding>& findings);
void find_idle_cores(const FindingContext& context, std::vector<Finding>& findings);
void find_unaligned_matmuls(const FindingContext& context, std::vector<Finding>& findings);
void find_idle_gaps(const FindingContext& context, std::vector<Finding>& findings);

// For runs of ours.
void find_dynamic_steps(const FindingContext& context, std::vector<Finding>& findings);
void find_plain_steps(const FindingContext& context, std::vector<Finding>& findings);
void find_steps_below_roofline(const FindingContext& context, std::vector<Finding>& findings);

/// Those of all the rules that suit the report's source, the most time at stake first.
std::vector<Finding> draw_findings(const ProfileReport& report, std::span<const DeviceTimeline> timelines);

}  // namespace tercel
