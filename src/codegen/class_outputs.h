#pragma once

#include "graph/graph.h"

namespace tercel {

/// Replaces the maps and the strings among a classifier's outputs by arrays of numbers. False if there are
/// none.
bool number_class_outputs(ModelDef& model);

}  // namespace tercel
