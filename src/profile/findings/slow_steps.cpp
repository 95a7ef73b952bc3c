#include <fmt/format.h>

#include "profile/findings/suspects.h"

namespace tercel {
namespace {

bool is_plain_step(const StepProfile& step) { return step.kernel == "plain"; }

}  // namespace

void find_plain_steps(const FindingContext& context, std::vector<Finding>& findings) {
  constexpr std::int64_t kShortestPlainNs = 2'000;
  if (!context.table.run) return;
  const std::vector<StepProfile>& steps = context.table.run->steps;
  const Suspects suspects(context, [&](const TaskRow& task) {
    return task.duration_ns >= kShortestPlainNs && is_plain_step(steps[context.position(task)]);
  });
  if (!context.matters(suspects.at_stake_ns())) return;
  findings.push_back(suspects.finding(
      "plain_path", "Steps run on the plain path, without a fast kernel",
      "Profile without --no-optimize, if it was given. The fast kernels are for float32: export the model in "
      "that type, or replace these operators with common ones.",
      [&](const TaskRow& task) {
        const TextPool& texts = context.table.texts;
        const std::string type = evidence_text(texts[task.type]);
        const std::string_view inputs = texts[task.inputs.types];
        return inputs.empty() ? type : fmt::format("{} of {}", type, evidence_text(inputs));
      }));
}

void find_steps_below_roofline(const FindingContext& context, std::vector<Finding>& findings) {
  constexpr double kFarBelow = 0.25;
  if (!context.table.run) return;
  const std::vector<StepProfile>& steps = context.table.run->steps;
  const auto share_of = [&](const TaskRow& task) {
    return steps[context.position(task)].share_of_peak.value_or(1);
  };
  const Suspects suspects(context, [&](const TaskRow& task) {
    if (task.duration_ns < kShortestTunableNs || is_plain_step(steps[context.position(task)])) return 0.0;
    const double share = share_of(task);
    return share >= 0 && share < kFarBelow ? 1 - share : 0.0;
  });
  if (!context.matters(suspects.at_stake_ns())) return;
  findings.push_back(suspects.finding("below_roofline", "Steps are far from their roofline",
                                      "Compare with --threads 1, since small steps do not fill several "
                                      "cores. Otherwise give them more work at "
                                      "once: a larger batch, or channel counts that are multiples of 16.",
                                      [&](const TaskRow& task) {
                                        return fmt::format("{} at {:.1f}% of the peak",
                                                           evidence_text(context.table.texts[task.type]),
                                                           100 * share_of(task));
                                      }));
}

}  // namespace tercel
