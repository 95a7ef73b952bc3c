#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tercel {

/// The labels in a text file, one on each line. If each line starts with its index, as in "0 cat", that is
/// left out.
std::vector<std::string> read_label_file(const std::filesystem::path& path);

}  // namespace tercel
