#pragma once

#include <filesystem>
#include <span>

namespace tercel {

/// Where the external data of a model that is saved as `path` goes: "`path`.data", or else "`path`.1.data"
/// and so on. Another model may rely on a file that is there, so the only one that it will name is a data
/// file of the model that is being replaced, and not if that is among `inputs`.
std::filesystem::path data_file_for(const std::filesystem::path& path,
                                    std::span<const std::filesystem::path> inputs);

}  // namespace tercel
