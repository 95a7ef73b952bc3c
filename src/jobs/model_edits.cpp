#include "jobs/model_edits.h"

#include "base/mapped_file.h"
#include "graph/model_access.h"

namespace tercel {
namespace {

Model with_normalization(const Model& model, const Normalization& normalization) {
  if (normalization.mean.empty() && normalization.deviation.empty() && normalization.scale.empty())
    return model;
  ModelDef definition = ModelAccess::definition(model);
  try {
    set_normalization(definition, normalization);
  } catch (const Error& error) {
    rethrow_in_source(definition.source, error);
  }
  return ModelAccess::wrap(std::move(definition));
}

Model with_newer_opset_allowed(const Model& model) {
  ModelDef definition = ModelAccess::definition(model);
  definition.allow_newer_opset = true;
  return ModelAccess::wrap(std::move(definition));
}

}  // namespace

Model ModelEdits::applied_to(Model model) const {
  if (allow_newer_opset) model = with_newer_opset_allowed(model);
  // Dimensions go first, because pinning a shape takes away the names in it.
  for (const auto& [name, size] : dims) model.pin_dimension(name, size);
  for (const auto& [name, shape] : shapes) model.pin_shape(name, shape);
  if (!labels.empty()) model.set_labels(labels);
  return read_in_place(ModelAccess::definition(model).source.files,
                       [&] { return with_normalization(model, normalization); });
}

}  // namespace tercel
