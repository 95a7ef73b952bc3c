// A data set of numbers: first where they are, which costs little, and then the numbers themselves.
#pragma once

#include "formats/hdf5/chunk_index.h"
#include "formats/hdf5/filters.h"
#include "formats/hdf5/object.h"

namespace tercel {

struct Hdf5Dataset {
  Hdf5Datatype type;
  std::vector<uint64_t> shape;
  /// All the elements, if the layout is compact or contiguous and they have been written.
  std::span<const std::byte> whole;
  Hdf5Chunks chunks;
  std::vector<Hdf5Filter> filters;
  /// The element that stands for what was never written. Empty means zero.
  std::span<const std::byte> fill;

  /// What it takes in the file.
  uint64_t stored_bytes() const;
};

/// Refuses data that is kept in other files.
Hdf5Dataset locate_hdf5_dataset(Hdf5Image& image, const Hdf5Object& object, const Hdf5Datatype& type);

/// Writes the elements in this machine's byte order. `elements` has their size, and is not empty.
void unpack_hdf5_dataset(const Hdf5Dataset& dataset, std::span<std::byte> elements);

}  // namespace tercel
