#pragma once

#include <cstdint>
#include <string>

namespace tercel {

/// As TensorFlow Lite's schema spells it: "CONV_2D" for 3.
std::string builtin_operator_name(std::int32_t code);

}  // namespace tercel
