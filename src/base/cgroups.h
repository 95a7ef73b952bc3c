#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tercel {

/// The folders of the control groups, of either version, whose limits bind this process: its own group for
/// `controller`, and each ancestor. Some may not exist. It reads `proc/` and `sys/` below `root`.
std::vector<std::filesystem::path> cgroup_folders(const std::string& controller,
                                                  const std::filesystem::path& root);

}  // namespace tercel
