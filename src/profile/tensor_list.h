// Reading the lists in `TensorTexts`.
#pragma once

#include <optional>
#include <string_view>

#include "tercel/tensor.h"

namespace tercel {

/// Takes the text up to the next `separator`, and the separator, off the front of `list`.
std::string_view take_listed(std::string_view& list, char separator = ';');

bool is_listed(std::string_view item, std::string_view list);

/// The sizes in "1,3,224". Absent unless all are numbers and none is negative.
std::optional<Shape> listed_shape(std::string_view text);

/// Whether a tensor of this format has its elements in the order of its shape, as in ONNX.
bool is_plain_format(std::string_view format);

}  // namespace tercel
