#include "base/cpu_count.h"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "base/cgroups.h"

namespace tercel {
namespace {

std::vector<int> allowed_cpus() {
  std::vector<int> cpus;
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) {
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
    }
    return cpus;
  }
#endif
  cpus.resize(std::thread::hardware_concurrency());
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

/// Version 2 keeps "quota period" in one file and version 1 in two. "max" and -1 mean no limit.
std::optional<double> quota_of_group(const std::filesystem::path& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

int count_physical_cores(std::span<const int> cpus, const std::filesystem::path& root) {
  // Linux gives a capacity where the cores differ, as Arm's big and little ones do.
  std::map<std::string, int> capacities;
  int greatest = 0;
  for (const int cpu : cpus) {
    std::string siblings = "cpu" + std::to_string(cpu);
    const std::filesystem::path folder = root / "sys/devices/system/cpu" / siblings;
    std::ifstream(folder / "topology/thread_siblings_list") >> siblings;
    std::ifstream(folder / "cpu_capacity") >> capacities[siblings];
    greatest = std::max(greatest, capacities[siblings]);
  }
  // Each step would wait for a little core, which is about a third as fast.
  return static_cast<int>(
      std::ranges::count_if(capacities, [&](const auto& core) { return 5 * core.second >= 3 * greatest; }));
}

std::optional<double> cgroup_cpu_quota(const std::filesystem::path& root) {
  std::optional<double> lowest;
  for (const std::filesystem::path& group : cgroup_folders("cpu", root)) {
    if (const auto quota = quota_of_group(group)) lowest = std::min(*quota, lowest.value_or(*quota));
  }
  return lowest;
}

int usable_cores() {
  int cores = count_physical_cores(allowed_cpus(), "/");
  // Rounded down, because a spinning thread beyond the quota gets the whole process throttled.
  if (const auto quota = cgroup_cpu_quota("/"); quota && *quota < cores) cores = static_cast<int>(*quota);
  return std::max(cores, 1);
}

}  // namespace tercel
