#include "jobs/single_sample.h"

#include <set>

#include "eval/axis_trace.h"
#include "eval/batch_axis.h"
#include "graph/model_access.h"
#include "graph/signature.h"
#include "runtime/causes.h"

namespace tercel {
namespace {

std::string doubt_about_batch(const ValueSpec& input, const BatchAxis& batch, const Analysis& analysis) {
  const Cause cause{Cause::Kind::InputDimension, input.name, static_cast<int64_t>(*batch.axis),
                    (*input.shape)[*batch.axis].name};
  return fmt::format(
      "C needs fixed sizes, and {} leaves it unclear whether {} is a batch; pin it with {}, to 1 if it is",
      batch.doubt, describe(cause), explain_cause(cause, analysis).pin);
}

}  // namespace

SingleSampleModel for_single_samples(const Model& model, const Analysis& analysis) {
  ModelDef definition = ModelAccess::definition(model);
  std::vector<ValueDecl*> open;
  for (ValueDecl& input : definition.graph.inputs) {
    const auto info = analysis.facts.find(input.name);
    if (info != analysis.facts.end() && info->second.shape && input.type.shape && !static_shape(info->second))
      open.push_back(&input);
  }
  std::string doubt;
  std::set<std::string> batch_names;
  for (ValueDecl* input : open) {
    const ValueSpec spec = spec_of(*input);
    const BatchAxis batch = find_batch_axis(analysis, spec);
    if (!batch.axis) continue;
    const Dimension& axis = (*spec.shape)[*batch.axis];
    // The only axis of a vector is as likely to count its features.
    if (axis.size || (spec.shape->size() == 1 && !is_called_batch(axis))) continue;
    if (!batch.doubt.empty() && !is_called_batch(axis)) doubt = doubt_about_batch(spec, batch, analysis);
    if (!is_placeholder_name(axis.name)) batch_names.insert(axis.name);
    (*input->type.shape)[*batch.axis] = {.size = 1};
  }
  for (ValueDecl* input : open) {
    std::vector<DeclaredDim>& dims = *input->type.shape;
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      if (fixed_size(dims[axis]) || !batch_names.contains(dims[axis].name)) continue;
      if (trace_axis(analysis, input->name, axis).use != AxisTrace::Use::Along) dims[axis] = {.size = 1};
    }
  }
  return {ModelAccess::wrap(std::move(definition)), doubt};
}

}  // namespace tercel
