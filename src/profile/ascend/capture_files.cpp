#include "profile/ascend/capture_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <system_error>

namespace tercel {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestCaptureFolder = 8;
constexpr std::string_view kFrameworkOutput = "ASCEND_PROFILER_OUTPUT";
constexpr std::string_view kMsprofOutput = "mindstudio_profiler_output";

std::optional<CaptureRole> role_of_file(std::string_view name) {
  struct Pattern {
    std::string_view start;
    std::string_view end;
    CaptureRole role;
  };
  using enum CaptureRole;
  constexpr std::array<Pattern, 10> kPatterns{{{"kernel_details", ".csv", KernelDetails},
                                               {"op_summary", ".csv", OpSummary},
                                               {"ascend_pytorch_profiler", ".db", FrameworkDatabase},
                                               {"ascend_mindspore_profiler", ".db", FrameworkDatabase},
                                               {"msprof_", ".db", MsprofDatabase},
                                               {"OpBasicInfo", ".csv", OpBasicInfo},
                                               {"task_time", ".csv", TaskTime},
                                               {"ge_info", ".db", GeInfo},
                                               {"op_statistic", ".csv", OpStatistic},
                                               {"", ".dbg", Dbg}}};
  // macOS leaves "._NAME" beside each file of an archive.
  if (name.starts_with('.')) return std::nullopt;
  for (const Pattern& pattern : kPatterns) {
    if (name.starts_with(pattern.start) && name.ends_with(pattern.end)) return pattern.role;
  }
  return name.starts_with("info.json") && !name.ends_with("done") ? std::optional(DeviceInfo) : std::nullopt;
}

std::optional<std::uint32_t> device_of_folder(std::string_view name) {
  constexpr std::string_view kStart = "device_";
  if (!name.starts_with(kStart)) return std::nullopt;
  std::uint32_t number = 0;
  const auto [end, problem] = std::from_chars(name.data() + kStart.size(), name.data() + name.size(), number);
  return problem == std::errc() && end == name.data() + name.size() ? std::optional(number) : std::nullopt;
}

bool is_part_of_capture(const fs::path& folder) {
  constexpr std::array<std::string_view, 6> kParts{kFrameworkOutput, kMsprofOutput, "host",
                                                   "data",           "sqlite",      "summary"};
  const std::string name = folder.filename().string();
  if (std::find(kParts.begin(), kParts.end(), name) != kParts.end() || device_of_folder(name)) return true;
  std::error_code ignored;
  return name.starts_with("PROF_") && fs::is_directory(folder.parent_path() / kFrameworkOutput, ignored);
}

std::vector<fs::path> sorted_entries(const fs::path& folder, std::error_code& problem) {
  std::vector<fs::path> paths;
  for (fs::directory_iterator entry(folder, problem); !problem && entry != fs::directory_iterator();
       entry.increment(problem)) {
    paths.push_back(entry->path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

/// The path without the "_YYYYMMDDhhmmss" that ends the name of an export.
fs::path without_export_time(const fs::path& file) {
  constexpr std::size_t kTimeDigits = 14;
  const std::string stem = file.stem().string();
  const std::size_t last = stem.find_last_not_of("0123456789");
  const bool has_time =
      last != std::string::npos && stem[last] == '_' && stem.size() - last - 1 == kTimeDigits;
  return has_time ? file.parent_path() / stem.substr(0, last) : file;
}

void keep_latest_exports(std::vector<fs::path>& files) {
  // CANN 8 writes to another folder, and leaves what older versions put in device_N/summary.
  const auto is_in = [](std::string_view folder) {
    return [folder](const fs::path& file) { return file.parent_path().filename() == folder; };
  };
  if (std::any_of(files.begin(), files.end(), is_in(kMsprofOutput))) std::erase_if(files, is_in("summary"));
  // PyTorch's profiler copies op_statistic from there.
  if (std::any_of(files.begin(), files.end(), is_in(kFrameworkOutput)))
    std::erase_if(files, is_in(kMsprofOutput));
  std::map<fs::path, fs::path> latest;
  for (const fs::path& file : files) latest[without_export_time(file)] = file;
  files.clear();
  for (const auto& entry : latest) files.push_back(entry.second);
}

struct CaptureSearch {
  std::vector<std::string>& warnings;
  std::map<fs::path, CaptureFiles> captures;
  /// Links may lead to a folder or a file twice.
  std::set<fs::path> seen;

  bool is_new(const fs::path& path) {
    std::error_code ignored;
    return seen.insert(fs::weakly_canonical(path, ignored)).second;
  }

  void walk(const fs::path& folder, const fs::path& capture, int depth) {
    if (depth > kDeepestCaptureFolder || !is_new(folder)) return;
    std::error_code problem;
    const std::vector<fs::path> entries = sorted_entries(folder, problem);
    if (problem) warnings.push_back(fmt::format("cannot list {}: {}", folder.string(), problem.message()));
    for (const fs::path& entry : entries) {
      const std::optional<CaptureRole> role = role_of_file(entry.filename().string());
      if (fs::is_directory(entry, problem)) {
        walk(entry, is_part_of_capture(entry) ? capture : entry, depth + 1);
      } else if (role && fs::is_regular_file(entry, problem) && is_new(entry)) {
        captures[capture][*role].push_back(entry);
      }
    }
  }
};

}  // namespace

std::map<fs::path, CaptureFiles> find_captures(const fs::path& folder, std::vector<std::string>& warnings) {
  CaptureSearch search{warnings, {}, {}};
  search.walk(folder, folder, 0);
  for (auto& entry : search.captures) {
    for (auto& files : entry.second) keep_latest_exports(files.second);
  }
  return std::move(search.captures);
}

std::optional<std::uint32_t> device_of_path(const fs::path& file) {
  const fs::path folder = file.parent_path();
  const std::optional<std::uint32_t> device = device_of_folder(folder.filename().string());
  return device ? device : device_of_folder(folder.parent_path().filename().string());
}

}  // namespace tercel
