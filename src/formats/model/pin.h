// Fixing the sizes that a model leaves open. After an error, the graph may be partly changed.
#pragma once

#include "graph/graph.h"

namespace tercel {

/// Also fixes the named dimensions that `shape` settles, wherever they appear.
void pin_input_shape(ModelDef& model, std::string_view input, const Shape& shape);
void pin_named_dimension(ModelDef& model, std::string_view name, std::int64_t size);

}  // namespace tercel
