#pragma once

#include <string>
#include <vector>

#include "import/keras_lite/board_model.h"

namespace tercel {

/// Where the boards' MicroPython firmware will fail on `model` or differ from Keras, and what to do about it.
std::vector<std::string> firmware_warnings(const BoardModel& model);

}  // namespace tercel
