#include "base/same_file.h"

#include <algorithm>

#include "base/error.h"

namespace tercel {

const std::filesystem::path* file_replaced_by(const std::filesystem::path& output,
                                              std::span<const std::filesystem::path> files) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(output, error);
  const auto folder_of = [](const std::filesystem::path& path) { return path.parent_path() / "."; };
  const auto found = std::find_if(files.begin(), files.end(), [&](const std::filesystem::path& file) {
    if (exists(status)) return is_regular_file(status) && equivalent(output, file, error);
    return output.filename() == file.filename() && equivalent(folder_of(output), folder_of(file), error);
  });
  return found == files.end() ? nullptr : &*found;
}

void refuse_to_replace(const std::filesystem::path& output, std::span<const std::filesystem::path> files) {
  if (!file_replaced_by(output, files)) return;
  fail(ErrorCode::InvalidArgument,
       "cannot write {}: it is also an input, or another output; choose another name", output.string());
}

}  // namespace tercel
