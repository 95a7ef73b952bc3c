// Reading files that another program may overwrite meanwhile. Errors name the file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/function_ref.h"

namespace tercel {

/// Read-only bytes, and what keeps them alive. Without an owner, the caller does.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

/// A copy of the file as it was at one moment, or of all that a pipe gives.
SharedBytes read_whole_file(const std::filesystem::path& path);

class InputFile;
using InputFiles = std::vector<std::shared_ptr<const InputFile>>;

/// The only way to map a file. It exists only within `read_in_place`, so no mapping goes unchecked.
class FileReading {
 public:
  /// A large file is mapped, and any other is copied. To read the bytes in a later `read_in_place`, give that
  /// the `files()`.
  SharedBytes open(const std::filesystem::path& path);
  const InputFiles& files() const { return files_; }

  /// See `read_in_place`.
  static void run(const InputFiles& files, FunctionRef<void(FileReading&)> work);

 private:
  explicit FileReading(InputFiles files) : files_(std::move(files)) {}

  InputFiles files_;
};

/// Returns what `work` returns, which may read `files`, and may take a `FileReading&` to open more. If a
/// mapped one has been overwritten or cut short by the time that `work` ends, that is the error, whatever
/// `work` returned or threw. So `work` must not commit an output.
template <class Work>
auto read_in_place(const InputFiles& files, const Work& work) {
  if constexpr (std::is_invocable_v<Work>) {
    return read_in_place(files, [&](FileReading&) { return work(); });
  } else if constexpr (std::is_void_v<std::invoke_result_t<Work, FileReading&>>) {
    FileReading::run(files, work);
  } else {
    std::optional<std::invoke_result_t<Work, FileReading&>> result;
    FileReading::run(files, [&](FileReading& reading) { result.emplace(work(reading)); });
    return std::move(result).value();
  }
}

}  // namespace tercel
