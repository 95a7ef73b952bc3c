#include "base/spare_memory.h"

#include <algorithm>
#include <fstream>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>

#include "base/cgroups.h"

namespace tercel {
namespace {

/// Nothing for "max", which is no limit.
std::optional<std::int64_t> number_in_file(const std::filesystem::path& file) {
  std::int64_t number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

/// Adds up the lines "key number" that have one of `keys`. Nothing if there is none.
std::optional<std::int64_t> sum_of_entries(const std::filesystem::path& file,
                                           std::initializer_list<std::string_view> keys) {
  std::optional<std::int64_t> sum;
  std::ifstream lines(file);
  std::string key;
  for (std::int64_t number = 0; lines >> key >> number;
       lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    if (std::find(keys.begin(), keys.end(), key) != keys.end()) sum = sum.value_or(0) + number;
  }
  return sum;
}

/// The margin is for page tables, stacks, and reporting the error.
std::int64_t less_memory_margin(std::int64_t unused, std::int64_t total) {
  constexpr std::int64_t kLeastMargin = 16 << 20;
  return std::max<std::int64_t>(unused - kLeastMargin - total / 100, 0);
}

std::optional<std::int64_t> spare_in_machine(const std::filesystem::path& meminfo) {
  const auto available = sum_of_entries(meminfo, {"MemAvailable:"});
  if (!available) return std::nullopt;
  return less_memory_margin(1024 * (*available + sum_of_entries(meminfo, {"SwapFree:"}).value_or(0)),
                            1024 * sum_of_entries(meminfo, {"MemTotal:"}).value_or(0));
}

/// A group's use includes cached files, which the system gives up before it kills anything.
std::optional<std::int64_t> spare_in_group(const std::filesystem::path& group) {
  if (const auto limit = number_in_file(group / "memory.max")) {
    const auto cached =
        sum_of_entries(group / "memory.stat", {"active_file", "inactive_file", "slab_reclaimable"});
    const std::int64_t used = number_in_file(group / "memory.current").value_or(0) - cached.value_or(0);
    return less_memory_margin(*limit - std::max<std::int64_t>(used, 0), *limit);
  }
  // Version 1 spells no limit as nearly the largest number.
  constexpr std::int64_t kUnlimited = std::int64_t{1} << 62;
  const std::int64_t limit = number_in_file(group / "memory.limit_in_bytes").value_or(kUnlimited);
  if (limit >= kUnlimited) return std::nullopt;
  const auto cached = sum_of_entries(group / "memory.stat", {"total_active_file", "total_inactive_file"});
  const std::int64_t used = number_in_file(group / "memory.usage_in_bytes").value_or(0) - cached.value_or(0);
  return less_memory_margin(limit - std::max<std::int64_t>(used, 0), limit);
}

}  // namespace

std::optional<std::int64_t> spare_memory(const std::filesystem::path& root) {
  std::optional<std::int64_t> least = spare_in_machine(root / "proc/meminfo");
  for (const std::filesystem::path& group : cgroup_folders("memory", root)) {
    if (const auto spare = spare_in_group(group)) least = std::min(*spare, least.value_or(*spare));
  }
  return least;
}

}  // namespace tercel
