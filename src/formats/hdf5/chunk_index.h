// Finds the chunks of a data set, through whichever index its layout has.
#pragma once

#include <vector>

#include "formats/hdf5/datatype.h"
#include "formats/hdf5/image.h"

namespace tercel {

struct Hdf5Chunk {
  /// The row-major position, within the data set, of its first element.
  uint64_t origin;
  /// A bit for each filter that was not applied to it.
  uint64_t skipped_filters;
  Hdf5Cursor stored;
};

struct Hdf5Chunks {
  std::vector<uint64_t> shape;
  /// Of one chunk without its filters. One at the edge has this size too.
  uint64_t bytes = 0;
  /// Those that have been written. Each begins within the data set, at a place of its own.
  std::vector<Hdf5Chunk> written;
};

/// `layout` is a chunked layout's message, after its version and class.
Hdf5Chunks read_hdf5_chunks(Hdf5Image& image, Hdf5Cursor layout, uint64_t version, const Hdf5Dataspace& space,
                            uint64_t element_size, bool has_filters);

}  // namespace tercel
