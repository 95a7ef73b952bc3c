#pragma once

#include "formats/tflite/model.h"
#include "graph/graph.h"

namespace tercel {

/// Standard ONNX in QDQ form, with the inputs and outputs of the first subgraph, and then any state.
ModelDef convert_tflite_model(const TfliteModel& model);

}  // namespace tercel
