// Where an object with many links or attributes keeps their messages.
#pragma once

#include <map>

#include "formats/hdf5/image.h"

namespace tercel {

class Hdf5FractalHeap {
 public:
  Hdf5FractalHeap(Hdf5Image& image, uint64_t address);

  /// Reads a heap ID from `record`, and gives the object that it names. Ask for each object only once.
  Hdf5Cursor take_object(Hdf5Cursor& record, std::string_view what);

 private:
  struct HugeObject {
    uint64_t address;
    uint64_t size;
  };

  /// Returns the block's offset within the heap.
  uint64_t read_block_prefix(Hdf5Cursor& block, std::string_view signature) const;
  void read_direct_block(uint64_t address, uint64_t size);
  void read_indirect_block(uint64_t address, uint64_t rows);
  Hdf5Cursor managed_object(Hdf5Cursor& id, std::string_view what);
  Hdf5Cursor huge_object(Hdf5Cursor& id, std::string_view what);

  Hdf5Image& image_;
  size_t id_size_ = 0;
  size_t offset_width_ = 0;
  size_t length_width_ = 0;
  bool has_block_checksums_ = false;

  // The doubling table: each row after the second has blocks of twice the size.
  uint64_t columns_ = 0;
  uint64_t first_block_size_ = 0;
  uint64_t largest_direct_size_ = 0;

  /// By their offsets within the heap.
  std::map<uint64_t, Hdf5Cursor> direct_blocks_;
  /// Counting down stops objects that share their bytes from adding up to more than the heap.
  uint64_t unread_bytes_ = 0;
  std::map<uint64_t, HugeObject> huge_objects_;
};

}  // namespace tercel
