#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tercel {

/// The bytes that this process can still fill before the machine or one of its control groups runs out, less
/// a margin. Nothing if the system does not say. It reads `proc/` and `sys/` below `root`.
std::optional<std::int64_t> spare_memory(const std::filesystem::path& root);

}  // namespace tercel
