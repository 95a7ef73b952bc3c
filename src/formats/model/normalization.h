// Normalisation as ordinary nodes of a graph: (x - mean) / std on its input, and y * scale on its output.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace tercel {

/// Each list is one number, or one for each feature. An empty list leaves that step as it is.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> deviation;
  std::vector<double> scale;
};

/// The constants of the nodes that `set_normalization` made. A step that is not there has no elements.
struct StoredNormalization {
  Tensor mean;
  Tensor deviation;
  Tensor scale;
};

/// Adds each step that is given, or replaces its numbers if the model has it. Inputs and outputs keep their
/// names. After an error, the model may be partly changed.
void set_normalization(ModelDef& model, const Normalization& normalization);

StoredNormalization stored_normalization(const Graph& graph);

}  // namespace tercel
