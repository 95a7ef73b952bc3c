#pragma once

#include <filesystem>

#include "base/function_ref.h"

namespace tercel {

/// While it lives, it hears of each file that this thread is about to map, and so of all that a model is made
/// of. Only the innermost watch hears.
class FileWatch {
 public:
  explicit FileWatch(FunctionRef<void(const std::filesystem::path&)> listener);
  FileWatch(const FileWatch&) = delete;
  FileWatch& operator=(const FileWatch&) = delete;
  ~FileWatch();

  static void tell(const std::filesystem::path& path);

 private:
  FunctionRef<void(const std::filesystem::path&)> listener_;
  const FileWatch* outer_;
};

}  // namespace tercel
