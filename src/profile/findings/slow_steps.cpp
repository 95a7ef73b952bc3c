#include <fmt/format.h>

#include <algorithm>

#include "profile/findings/suspects.h"
#include "profile/tensor_list.h"

namespace tercel {
namespace {

bool is_plain_step(const StepProfile& step) { return step.kernel == "plain"; }

std::string plain_path_advice(const Suspects& suspects, const RunProfile& run, const TextPool& texts) {
  std::string advice;
  if (std::all_of(run.steps.begin(), run.steps.end(), is_plain_step))
    advice = "No step has a fast kernel, so leave out --no-optimize if it was given. ";
  if (suspects.any([&](const TaskRow& task) { return is_listed("double", texts[task.inputs.types]); }))
    return advice + "The fast kernels are for float32: export the model in that type.";
  return advice + "Replace these operators with common ones on float32, or do their work outside the model.";
}

std::string roofline_advice(const Suspects& suspects, const FindingContext& context, const RunProfile& run) {
  std::string advice =
      run.threads > 1 ? "Compare with --threads 1, since small steps do not fill several cores. " : "";
  const auto has_flops = [&](const TaskRow& task) { return run.steps[context.position(task)].flops > 0; };
  if (suspects.any(has_flops))
    advice +=
        "Give products and convolutions more work at once: a larger batch, or channel counts that are "
        "multiples of 16. ";
  if (suspects.any([&](const TaskRow& task) { return !has_flops(task); }))
    advice +=
        "A step without counted FLOPs is held against a bare read of its bytes, so it may have little to "
        "gain. ";
  advice.pop_back();
  return advice;
}

}  // namespace

void find_plain_steps(const FindingContext& context, std::vector<Finding>& findings) {
  constexpr std::int64_t kShortestPlainNs = 2'000;
  if (!context.table.run) return;
  const std::vector<StepProfile>& steps = context.table.run->steps;
  const Suspects suspects(context, [&](const TaskRow& task) {
    return task.duration_ns >= kShortestPlainNs && is_plain_step(steps[context.position(task)]);
  });
  if (!context.matters(suspects.at_stake_ns())) return;
  findings.push_back(
      suspects.finding("plain_path", "Steps run on the plain path, without a fast kernel",
                       plain_path_advice(suspects, *context.table.run, context.table.texts),
                       [&](const TaskRow& task) { return evidence_types(task, context.table.texts); }));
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
  const auto detail = [&](const TaskRow& task) {
    return fmt::format("{} at {:.1f}% of the peak{}", evidence_text(context.table.texts[task.type]),
                       100 * share_of(task),
                       steps[context.position(task)].flops > 0 ? "" : ", by its bytes alone");
  };
  findings.push_back(suspects.finding("below_roofline", "Steps are far from their roofline",
                                      roofline_advice(suspects, context, *context.table.run), detail));
}

}  // namespace tercel
