#pragma once

#include "quantize/calibration.h"

namespace tercel {

/// Standard ONNX with the float model's inputs, outputs and metadata. Its values keep their names, and are
/// float. `calibration` may be empty if no layer multiplies bytes.
ModelDef write_quantized_model(const FloatModel& model, const Calibration& calibration, const Recipe& recipe);

}  // namespace tercel
