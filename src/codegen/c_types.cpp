#include "codegen/c_types.h"

#include "base/mapped_file.h"
#include "codegen/class_outputs.h"
#include "codegen/half_graph.h"
#include "graph/model_access.h"

namespace tercel {

Model with_c_types(const Model& model) {
  ModelDef definition = ModelAccess::definition(model);
  const bool had_classes = number_class_outputs(definition);
  const bool had_halves =
      read_in_place(definition.source.files, [&] { return widen_half_graph(definition); });
  return had_classes || had_halves ? ModelAccess::wrap(std::move(definition)) : model;
}

}  // namespace tercel
