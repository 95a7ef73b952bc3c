// JSON as editors and scripts save it.
#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

namespace tercel {

/// Whether `bytes` start like a JSON object, in UTF-8 or UTF-16.
bool starts_like_json(std::span<const std::byte> bytes);

/// Errors give `name`, and the line and column.
nlohmann::json parse_json_file(std::span<const std::byte> bytes, const std::string& name);

}  // namespace tercel
