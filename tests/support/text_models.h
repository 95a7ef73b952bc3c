#pragma once

#include <string>
#include <string_view>

#include "tercel/model.h"

namespace tercel {

/// Parses a graph and any functions as the file "test.onnxtxt", whose header shares the text's first line.
/// It imports this opset of the default domain, and the domain "local".
Model text_model(std::string_view text, int opset = 21);

/// Nodes that make the constant `name`, so that the text need not list its elements.
std::string filled_weights(std::string_view name, std::string_view sizes);

}  // namespace tercel
