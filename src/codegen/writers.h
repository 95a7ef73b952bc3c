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

/// Makes the folders that are missing. No file is replaced until all have been written.
void write_c_files(const std::filesystem::path& folder, std::span<const CFile> files);

}  // namespace tercel
