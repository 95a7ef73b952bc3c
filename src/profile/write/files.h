#pragma once

#include <filesystem>
#include <vector>

#include "profile/report.h"
#include "tercel/report.h"

namespace tercel {

/// Absolute paths for all that was read when `read_profile(path)` gave `table`.
std::vector<std::filesystem::path> files_behind(const TaskTable& table, const std::filesystem::path& path);

/// Throws if one of `files` is, under any name, another of them or one of `others`.
void refuse_to_overwrite(const ReportFiles& files, std::vector<std::filesystem::path> others);

/// Replaces no file until all are written.
void save_report(const ProfileReport& report, const ReportFiles& files);

}  // namespace tercel
