#include "base/mapped_file.h"

#include <algorithm>
#include <cstdint>

#include "base/bus_errors.h"
#include "base/input_file.h"

namespace tercel {

SharedBytes read_whole_file(const std::filesystem::path& path) { return InputFile(path, SIZE_MAX).content(); }

SharedBytes FileReading::open(const std::filesystem::path& path) {
  // Up to here, a copy takes no longer than a mapping and its checks.
  constexpr std::size_t kMostCopiedBytes = 256 << 10;
  const InputFile& file = *files_.emplace_back(std::make_shared<const InputFile>(path, kMostCopiedBytes));
  if (file.is_mapped()) catch_bus_errors_first();
  return file.content();
}

void FileReading::run(const InputFiles& files, FunctionRef<void(FileReading&)> work) {
  FileReading reading(files);
  const auto require_unchanged = [&] {
    for (const auto& file : reading.files_) file->require_unchanged();
  };
  if (std::any_of(files.begin(), files.end(), [](const auto& file) { return file->is_mapped(); })) {
    require_unchanged();
    catch_bus_errors_first();
  }
  try {
    work(reading);
  } catch (...) {
    require_unchanged();
    throw;
  }
  require_unchanged();
}

}  // namespace tercel
