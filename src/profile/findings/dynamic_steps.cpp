#include <fmt/format.h>

#include "base/text.h"
#include "profile/findings/suspects.h"

namespace tercel {
namespace {

std::string input_pinning_advice(const std::optional<ModelMatch>& model) {
  const std::string advice =
      "Each new input shape costs a new plan. If the inputs' sizes never change, pin them with";
  if (!model || model->tercel_options.empty()) return advice + " --dim or --shape.";
  return fmt::format(
      "{} `{}`. Fill in any <name>, and check the sizes: they are this run's, and made-up inputs have 1 for "
      "each open one.",
      advice, model->tercel_options);
}

}  // namespace

void find_dynamic_steps(const FindingContext& context, std::vector<Finding>& findings) {
  const Suspects suspects(context, [](const TaskRow& task) { return task.state == ShapeState::Dynamic; });
  if (suspects.empty()) return;
  const auto cause_of = [&](const TaskRow& task) -> const std::string& {
    return context.operator_of(task).cause;
  };
  // A saved run has its causes only as text, in which those of the inputs come first.
  const auto blames_input = [&](const TaskRow& task) {
    return cause_of(task).starts_with("the input ") || cause_of(task).starts_with("input '");
  };
  const auto blames_data = [&](const TaskRow& task) {
    return !blames_input(task) || cause_of(task).find("the data that reaches") != std::string::npos;
  };
  std::vector<std::string> advice;
  if (suspects.any(blames_input)) advice.push_back(input_pinning_advice(context.report.model));
  if (suspects.any(blames_data)) {
    advice.emplace_back(
        "A step whose shape depends on data allocates in every run, and no option pins it: where that "
        "matters, use a mask or a result of fixed size.");
  }
  findings.push_back(suspects.finding("dynamic_steps", "Steps have dynamic shapes", join(advice, " "),
                                      [&](const TaskRow& task) { return "because of " + cause_of(task); }));
  // The timed runs share one plan, so they do not show what planning costs.
  findings.back().at_stake_ns.reset();
}

}  // namespace tercel
