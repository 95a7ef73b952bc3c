// The process's read-only mappings of files.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace tercel {

struct MappedRange;

class FileMapping {
 public:
  /// Null if the system refuses.
  static std::shared_ptr<const FileMapping> of(int descriptor, std::size_t size);

  FileMapping() = default;
  FileMapping(const FileMapping&) = delete;
  FileMapping& operator=(const FileMapping&) = delete;
  ~FileMapping();

  std::span<const std::byte> bytes() const;
  /// True once `replace_lost_pages` has put zeros over a part.
  bool has_lost_pages() const;

 private:
  MappedRange* range_ = nullptr;
};

bool is_in_mapped_file(const void* address);

/// Lets the system have the pages of `bytes` back if they lie in a mapping, from which they can be read
/// again. So weights that have been packed or copied are not resident twice. Any other memory is left alone.
void drop_file_pages(std::span<const std::byte> bytes);

/// Puts zeros over the mapping from the page of `address` on. Returns false if that is in no `FileMapping`.
/// A signal handler may call it.
bool replace_lost_pages(const void* address);

}  // namespace tercel
