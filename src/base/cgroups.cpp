#include "base/cgroups.h"

#include <fstream>

namespace tercel {

std::vector<std::filesystem::path> cgroup_folders(const std::string& controller,
                                                  const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // "id:controllers:/path"
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string listed = line.substr(first + 1, second - first - 1);
    if (!listed.empty() && ("," + listed + ",").find("," + controller + ",") == std::string::npos) continue;

    // A container sees its own group as the root.
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (listed.empty() ? "" : controller);
    for (auto group = std::filesystem::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      folders.push_back(mount / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

}  // namespace tercel
