#pragma once

#include <string_view>

namespace tercel {

/// Whether an operator's shapes are fixed before it runs.
enum class ShapeState { Static, Dynamic, Unknown };

constexpr std::string_view to_string(ShapeState state) {
  return state == ShapeState::Static ? "static" : state == ShapeState::Dynamic ? "dynamic" : "unknown";
}

}  // namespace tercel
