#pragma once

#include <string>

#include "tercel/model.h"

namespace tercel {

/// A text file with a sample on each line, as one batch of the input's type and shape.
Tensor read_text_input(const std::string& path, const ValueSpec& input);

}  // namespace tercel
