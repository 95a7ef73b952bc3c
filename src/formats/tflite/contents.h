#pragma once

#include "formats/tflite/model.h"

namespace tercel {

/// A dense copy of a constant's elements. Those of under 8 bits become bytes.
Tensor tflite_contents(const TfliteTensor& tensor);

}  // namespace tercel
