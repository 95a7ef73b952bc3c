#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/mapped_file.h"

namespace tercel {

class FileMapping;

/// A file's content, and what is needed to tell whether the file has changed since. Errors name the file.
class InputFile {
 public:
  /// What the system says of a file. The times are in nanoseconds.
  struct Stamp {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t links = 0;
    std::int64_t size = 0;
    std::int64_t modified = 0;
    std::int64_t status_changed = 0;

    bool operator==(const Stamp&) const = default;
  };

  /// Maps a regular file of more than `most_copied` bytes, and copies any other.
  InputFile(const std::filesystem::path& path, std::size_t most_copied);

  /// Absolute, so that it outlasts a change of the working folder.
  const std::filesystem::path& path() const { return path_; }
  /// A mapped file's may be read only within `read_in_place`.
  const SharedBytes& content() const { return content_; }
  /// False for a pipe.
  bool is_regular() const { return stamp_.has_value(); }
  bool is_mapped() const { return mapping_ != nullptr; }
  /// Only a mapped file stays open, and only so many of them.
  std::optional<int> descriptor() const;

  /// Throws unless `content` has been the same all along. Renaming or deleting the file changes nothing.
  void require_unchanged() const;
  /// Throws unless opening the path again has given the same content, up to now.
  void require_current() const;

 private:
  class Handle;

  void copy_regular_file(const Handle& file);
  bool is_unchanged(std::optional<int> descriptor) const;
  [[noreturn]] void fail_changed() const;

  std::string name_;
  std::filesystem::path path_;
  std::optional<Stamp> stamp_;
  SharedBytes content_;
  std::shared_ptr<const FileMapping> mapping_;
  std::shared_ptr<const Handle> handle_;
};

}  // namespace tercel
