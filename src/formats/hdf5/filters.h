// The filters that a chunk has passed through: deflate, shuffle and Fletcher-32.
#pragma once

#include <vector>

#include "formats/hdf5/cursor.h"

namespace tercel {

/// Deflate cannot make data smaller by more than this.
constexpr uint64_t kBestHdf5Compression = 1032;

enum class Hdf5Filter { Deflate = 1, Shuffle = 2, Fletcher32 = 3 };

/// In the order in which they were applied. Refuses any other filter.
std::vector<Hdf5Filter> read_hdf5_filters(Hdf5Cursor message);

/// Undoes the filters of one data set's chunks.
class Hdf5ChunkDecoder {
 public:
  Hdf5ChunkDecoder(std::span<const Hdf5Filter> filters, uint64_t element_size, uint64_t chunk_size)
      : filters_(filters), element_size_(element_size), chunk_size_(chunk_size) {}

  /// Exactly `chunk_size` bytes, which last until the next call. Bit `i` of `skipped` leaves out filter `i`.
  std::span<const std::byte> decode(Hdf5Cursor stored, uint64_t skipped);

 private:
  std::span<const std::byte> inflated(std::span<const std::byte> bytes, const Hdf5Cursor& place);
  std::span<const std::byte> unshuffled(std::span<const std::byte> bytes);

  std::span<const Hdf5Filter> filters_;
  uint64_t element_size_;
  uint64_t chunk_size_;
  std::vector<std::byte> inflated_;
  std::vector<std::byte> unshuffled_;
};

}  // namespace tercel
