// Finds the files of Ascend captures in a folder, by their names.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tercel {

/// Those that hold tasks come first.
enum class CaptureRole {
  KernelDetails,
  OpSummary,
  FrameworkDatabase,
  MsprofDatabase,
  OpBasicInfo,
  TaskTime,
  GeInfo,
  OpStatistic,
  Dbg,
  DeviceInfo
};

/// The files of one run of a profiler, in the order of their paths. Exports that a later one replaces are
/// left out.
using CaptureFiles = std::map<CaptureRole, std::vector<std::filesystem::path>>;

/// By the folder of each. Warns of folders that cannot be listed.
std::map<std::filesystem::path, CaptureFiles> find_captures(const std::filesystem::path& folder,
                                                            std::vector<std::string>& warnings);

/// The number of the `device_N` folder that a file is in.
std::optional<std::uint32_t> device_of_path(const std::filesystem::path& file);

}  // namespace tercel
