#include <deque>

#include "base/atomic_file.h"
#include "base/error.h"
#include "codegen/writers.h"

namespace tercel {

void write_c_files(const std::filesystem::path& folder, std::span<const CFile> files) {
  std::deque<AtomicFile> written;
  for (const CFile& file : files) {
    const std::filesystem::path path = folder / file.path;
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error)
      fail(ErrorCode::Io, "cannot make the folder {}: {}", path.parent_path().string(), error.message());
    written.emplace_back(path).write(std::as_bytes(std::span(file.text)));
    written.back().finish();
  }
  for (AtomicFile& file : written) file.commit();
}

}  // namespace tercel
