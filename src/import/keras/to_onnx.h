#pragma once

#include "formats/keras/layer.h"
#include "graph/graph.h"

namespace tercel {

/// A standard ONNX model that computes what `model` does at inference, in float32. Its inputs and outputs
/// have Keras's layout and the names of their layers, and the batch size is open.
///
/// Throws `Unsupported`, listing every layer that cannot be converted, or `InvalidModel`, naming one.
ModelDef convert_keras_model(const KerasModel& model);

}  // namespace tercel
