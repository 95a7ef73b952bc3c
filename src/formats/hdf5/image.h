// The bytes of an HDF5 file, by the addresses that its superblock defines.
#pragma once

#include <map>

#include "formats/hdf5/cursor.h"

namespace tercel {

/// True if there is a superblock's signature at the start, or after a user block.
bool is_hdf5(std::span<const std::byte> bytes);

/// No two structures of a sound file share a byte, so each one claims its bytes before it is followed. That
/// ends cycles and shared subtrees, and keeps the work in proportion to the file's size.
class Hdf5Image {
 public:
  explicit Hdf5Image(std::span<const std::byte> bytes);

  /// The address of the root group's object header.
  uint64_t root() const { return root_; }

  /// For a structure whose size shows only as it is read. The cursor ends where the file does.
  Hdf5Cursor at(uint64_t address, std::string_view what) const;
  /// Claims what such a cursor has consumed.
  void claim(const Hdf5Cursor& structure);
  /// Claims a structure of known size.
  Hdf5Cursor claim(uint64_t address, uint64_t size, std::string_view what);

 private:
  std::span<const std::byte> bytes_;
  /// Addresses count from here, the end of the user block.
  uint64_t base_;
  Hdf5Widths widths_;
  uint64_t root_ = kHdf5Undefined;
  /// The start of each claim, by its end.
  std::map<uint64_t, uint64_t> claims_;
};

}  // namespace tercel
