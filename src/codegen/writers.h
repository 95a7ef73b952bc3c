#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "codegen/interface.h"

namespace tercel {

/// The comment that both files start with: shapes, RAM and flash.
std::string opening_remark(const Firmware& firmware, const CInterface& names);

/// NAME.h and NAME.c.
std::string c_header(const Firmware& firmware, const CInterface& names);
std::string c_source(const Firmware& firmware, const CInterface& names);

struct CFile {
  /// Inside the folder.
  std::filesystem::path path;
  std::string text;
};

/// Makes the folders that are missing, and starts each file with a stamp by which it is known again. Unless
/// `force` is set, it first throws if that would lose anything but its own unedited output. No file is
/// replaced until all have been written.
void write_c_files(const std::filesystem::path& folder, std::span<const CFile> files, bool force);

}  // namespace tercel
