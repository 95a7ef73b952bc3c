// JSON as Keras writes it.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace tercel {

/// Accepts Python's bare NaN and Infinity, and turns the objects that stand for tuples, shapes and arrays
/// into plain values. An array among the arguments of a call keeps its wrapping, which has its type. The
/// nesting is bounded, so the result can be walked by recursion.
nlohmann::json parse_python_json(std::string_view text);

/// Null unless `object` is an object that has `key`.
const nlohmann::json& json_member(const nlohmann::json& object, std::string_view key);

}  // namespace tercel
