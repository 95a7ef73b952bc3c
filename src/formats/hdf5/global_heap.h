// Where a file keeps its strings of variable length.
#pragma once

#include <map>

#include "formats/hdf5/image.h"

namespace tercel {

class Hdf5GlobalHeap {
 public:
  /// The string that an element of an attribute refers to.
  std::string_view text(Hdf5Image& image, Hdf5Cursor element);

 private:
  /// A collection's objects, by their indices.
  using Collection = std::map<uint64_t, Hdf5Cursor>;

  static Collection read_collection(Hdf5Image& image, uint64_t address);

  std::map<uint64_t, Collection> collections_;
};

}  // namespace tercel
