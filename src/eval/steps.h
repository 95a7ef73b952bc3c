// How a recording goes through a model with state: a step at a time.
#pragma once

#include "graph/graph.h"
#include "tercel/model.h"

namespace tercel {

/// Each step takes this many positions of an axis of an input.
struct StepSize {
  int64_t axis = 0;
  int64_t length = 1;
};

/// The axis is the one that `convert --stream` was given, or else the first after the batch. Nothing unless
/// the model has state and the axis has a fixed size.
std::optional<StepSize> step_size_of(const ModelDef& model, const ValueSpec& input);

}  // namespace tercel
