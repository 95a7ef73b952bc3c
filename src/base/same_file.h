// What keeps an output from replacing an input.
#pragma once

#include <filesystem>
#include <span>

namespace tercel {

/// The first of `files` that writing to `output` would replace, by whatever path or link, or null. That need
/// not exist yet. Writing to a device or a pipe replaces nothing.
const std::filesystem::path* file_replaced_by(const std::filesystem::path& output,
                                              std::span<const std::filesystem::path> files);

/// Throws if there is such a file.
void refuse_to_replace(const std::filesystem::path& output, std::span<const std::filesystem::path> files);

}  // namespace tercel
