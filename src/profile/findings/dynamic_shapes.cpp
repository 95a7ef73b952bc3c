#include <fmt/format.h>

#include "profile/findings/suspects.h"
#include "profile/totals/ascend_names.h"

namespace tercel {
namespace {

/// The input shapes of `task`, and others that its operator had, in another iteration if they are marked.
std::string variation_detail(const FindingContext& context, const TaskRow& task) {
  const TextPool& texts = context.table.texts;
  const OperatorRow* row = &context.operator_of(task);
  for (const auto side : {&TaskRow::inputs, &TaskRow::outputs}) {
    for (const TaskRow& other : context.table.tasks) {
      if (other.name != task.name || &context.operator_of(other) != row) continue;
      const TextId shapes = (other.*side).shapes;
      if (shapes == (task.*side).shapes || shapes == TextId::Unknown) continue;
      if (task.iteration && other.iteration == task.iteration) continue;
      return fmt::format("{} include {} and {}", side == &TaskRow::inputs ? "inputs" : "outputs",
                         evidence_text(texts[(task.*side).shapes]), evidence_text(texts[shapes]));
    }
  }
  return "";
}

std::string with_dynamic_cause(std::string detail, const OperatorRow& row) {
  if (row.cause.empty()) return detail;
  return fmt::format("{}{}because of {}", detail, detail.empty() ? "" : ", ", row.cause);
}

std::string pinning_advice(const std::optional<ModelMatch>& model) {
  if (!model) {
    return "Give the ONNX file to `tercel report --model` to see the input dimensions behind them, and the "
           "options that pin those.";
  }
  if (model->tercel_options.empty()) return "No input dimension of the model was found behind them.";
  const bool has_placeholder = model->tercel_options.find('<') != std::string::npos;
  return fmt::format("Pin the inputs with `tercel convert IN OUT {}`, or give atc `{}`{}.",
                     model->tercel_options, model->atc_options,
                     has_placeholder ? ", with a size in place of each <name>" : "");
}

/// Eager mode has no graph whose inputs could be pinned, and its names match no model's nodes.
bool is_eager_without_model(const FindingContext& context) {
  return !context.report.model && has_eager_kernels(context.table);
}

std::string varying_shape_advice(const FindingContext& context) {
  if (is_eager_without_model(context)) {
    return "Pad the inputs to one size or a few, so that the model can be compiled as a static graph.";
  }
  return "Pad the inputs to one size or a few, and compile for those (atc: --dynamic_batch_size or "
         "--dynamic_dims). " +
         pinning_advice(context.report.model);
}

/// What to do about operators that need not be dynamic.
std::string static_launch_advice(const FindingContext& context) {
  if (!is_eager_without_model(context)) return pinning_advice(context.report.model);
  return "Eager mode launches every aclnn operator as dynamic, which mostly costs time on the host. If the "
         "device has idle gaps, compile the model as a static graph (torch.compile with TorchAir and "
         "dynamic=False, or ONNX and atc).";
}

}  // namespace

void find_dynamic_shapes(const FindingContext& context, std::vector<Finding>& findings) {
  const auto cause_of = [&](const TaskRow& task) {
    return with_dynamic_cause("", context.operator_of(task));
  };
  // The rows are large, and the rules would fetch them in no order.
  std::vector<std::optional<bool>> verdicts;
  verdicts.reserve(context.report.operators.size());
  for (const OperatorRow& row : context.report.operators) verdicts.push_back(row.shapes_varied);
  const auto suspects_with = [&](std::optional<bool> verdict) {
    return Suspects(context, [&](const TaskRow& task) {
      return (task.state == ShapeState::Dynamic || verdict == true) &&
             verdicts[context.report.operator_of_task[context.position(task)]] == verdict &&
             !is_communication(task, context.table.texts);
    });
  };

  if (const Suspects varied = suspects_with(true); !varied.empty()) {
    findings.push_back(varied.finding("dynamic_shapes", "Dynamic shapes that really vary",
                                      varying_shape_advice(context), [&](const TaskRow& task) {
                                        return with_dynamic_cause(variation_detail(context, task),
                                                                  context.operator_of(task));
                                      }));
  }
  if (const Suspects steady = suspects_with(false); !steady.empty()) {
    findings.push_back(steady.finding("dynamic_launches",
                                      "Launched as dynamic, though the shapes never changed",
                                      static_launch_advice(context), cause_of));
  }
  if (const Suspects undecided = suspects_with(std::nullopt); !undecided.empty()) {
    const bool lacks_shapes =
        !undecided.any([](const TaskRow& task) { return task.inputs.shapes != TextId::Unknown; });
    findings.push_back(undecided.finding(
        "dynamic_undecided", "Launched as dynamic, and the capture cannot tell whether the shapes vary",
        fmt::format("Capture two or more marked iterations{}. ",
                    lacks_shapes ? ", with shapes (level 1)" : "") +
            static_launch_advice(context),
        cause_of));
  }
}

}  // namespace tercel
