#include "formats/onnx/data_file_name.h"

#include "base/error.h"
#include "base/same_file.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/reader.h"

namespace tercel {
namespace {

/// Empty unless there is a binary model at `path`.
std::set<std::filesystem::path> locations_in_earlier_model(const std::filesystem::path& path) {
  if (std::error_code ignored; !is_regular_file(path, ignored)) return {};
  try {
    return read_in_place(
        {}, [&](FileReading& reading) { return external_locations(decode_model(reading.open(path))); });
  } catch (const Error&) {
    return {};
  }
}

/// Data is looked for beside the name that a model is opened by, and so cannot suit both of these.
void refuse_link_to_another_folder(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path target = canonical(path, error);
  if (error || equivalent(target.parent_path(), path.parent_path() / ".", error)) return;
  fail(
      ErrorCode::InvalidArgument,
      "cannot write {}: the model needs a data file beside it, but this is a link to {}; choose another name",
      path.string(), target.string());
}

}  // namespace

std::filesystem::path data_file_for(const std::filesystem::path& path,
                                    std::span<const std::filesystem::path> inputs) {
  refuse_link_to_another_folder(path);
  const std::set<std::filesystem::path> earlier = locations_in_earlier_model(path);
  for (int number = 0;; ++number) {
    std::filesystem::path name = path.string() + (number == 0 ? ".data" : fmt::format(".{}.data", number));
    std::error_code ignored;
    const std::filesystem::file_status status = symlink_status(name, ignored);
    if (!exists(status)) return name;
    if (is_regular_file(status) && earlier.contains(name.filename()) && !file_replaced_by(name, inputs))
      return name;
  }
}

}  // namespace tercel
