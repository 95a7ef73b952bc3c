#include "eval/steps.h"

#include "graph/metadata.h"
#include "graph/state.h"

namespace tercel {

std::optional<StepSize> step_size_of(const ModelDef& model, const ValueSpec& input) {
  if (declared_state(model).empty() || !input.shape) return std::nullopt;
  const std::vector<double> stated = metadata_numbers(model, kStreamAxisKey, input.name);
  const auto rank = static_cast<double>(input.shape->size());
  const double axis = stated.size() == 1 ? stated.front() : std::min(rank - 1, 1.0);
  if (axis < 0 || axis >= rank) return std::nullopt;
  const int64_t length = (*input.shape)[static_cast<size_t>(axis)].size.value_or(0);
  return length > 0 ? std::optional(StepSize{static_cast<int64_t>(axis), length}) : std::nullopt;
}

}  // namespace tercel
