#pragma once

#include <filesystem>
#include <optional>
#include <span>

namespace tercel {

/// The physical cores that this process may use, given its affinity and its container's quota. Little cores
/// beside big ones do not count.
int usable_cores();

/// The parts of `usable_cores`, reading `proc/` and `sys/` below `root`.
int count_physical_cores(std::span<const int> cpus, const std::filesystem::path& root);
std::optional<double> cgroup_cpu_quota(const std::filesystem::path& root);

}  // namespace tercel
