#pragma once

#include "formats/tflite/flat_table.h"
#include "formats/tflite/model.h"

namespace tercel {

/// The built-in options of an Operator table.
TfliteOptions read_builtin_options(const FlatTable& op);

/// Custom options in the form that most have: a FlexBuffer map of numbers and lists of them.
TfliteOptions read_flexbuffer_options(std::span<const std::byte> bytes);

}  // namespace tercel
