#include "base/file_watch.h"

#include <utility>

namespace tercel {
namespace {

const FileWatch*& innermost_file_watch() {
  thread_local const FileWatch* watch = nullptr;
  return watch;
}

}  // namespace

FileWatch::FileWatch(FunctionRef<void(const std::filesystem::path&)> listener)
    : listener_(listener), outer_(std::exchange(innermost_file_watch(), this)) {}

FileWatch::~FileWatch() { innermost_file_watch() = outer_; }

void FileWatch::tell(const std::filesystem::path& path) {
  if (const FileWatch* watch = innermost_file_watch()) watch->listener_(path);
}

}  // namespace tercel
