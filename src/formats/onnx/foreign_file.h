// Files that get mistaken for ONNX.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace tercel {

/// What `bytes` are and what to do about it, to follow "the file is ". Nothing if they may be ONNX.
std::optional<std::string_view> foreign_file_text(std::span<const std::byte> bytes);

bool is_lfs_pointer(std::span<const std::byte> bytes);

}  // namespace tercel
