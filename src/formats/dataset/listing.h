// Which of a folder's files are the data, and what their names say.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/dataset/options.h"
#include "formats/recording/file_format.h"

namespace tercel {

struct DataFile {
  /// A `std::filesystem::path` takes several times the memory, and there may be a million.
  std::string path;
  /// The name of its class's folder, or else its own up to the last dot.
  std::string label;
};

struct Listing {
  /// That of all the files.
  Medium medium = Medium::Text;
  std::vector<DataFile> files;
  bool has_class_folders = false;
  /// The other files and folders, from the one that was listed.
  std::vector<std::string> skipped;
};

/// Sorted by label. It takes the folder's own files if recordings are among them, and otherwise all that lie
/// below its subfolders. Throws if there is none.
Listing list_folder(const std::filesystem::path& folder, const DataOptions& options);

/// In the order that is given. Throws unless all are regular files of one medium.
Listing list_files(std::span<const std::filesystem::path> paths);

/// "a picture", "sound" or "text"
std::string_view to_string(Medium medium);

}  // namespace tercel
