#include "formats/hdf5/dataset.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tercel {
namespace {

enum class Hdf5LayoutClass { Compact, Contiguous, Chunked, Virtual };

std::span<const std::byte> read_fill_value(Hdf5Cursor message, uint64_t element_size) {
  const uint64_t version = message.byte_in("version", 1, 3);
  if (version < 3) message.skip(2);  // When storage is allocated and filled.
  const bool has_value = (message.number(1) & (version < 3 ? 1 : 32)) != 0;
  const uint64_t size = has_value ? message.number(4) : 0;
  message.require(size == 0 || size == element_size, "has {} bytes, not {}", size, element_size);
  return message.take(size);
}

void fill_hdf5_elements(std::span<std::byte> elements, std::span<const std::byte> fill) {
  if (fill.empty()) return std::fill(elements.begin(), elements.end(), std::byte{0});
  std::memcpy(elements.data(), fill.data(), fill.size());
  for (size_t done = fill.size(); done < elements.size(); done *= 2)
    std::memcpy(&elements[done], elements.data(), std::min(done, elements.size() - done));
}

/// Copies what lies within the data set of each chunk.
class ChunkPlacer {
 public:
  explicit ChunkPlacer(const Hdf5Dataset& dataset) : element_size_(dataset.type.size) {
    uint64_t stride = 1;
    uint64_t chunk_stride = 1;
    for (size_t i = dataset.shape.size(); i-- > 0;) {
      axes_.push_back({dataset.shape[i], dataset.chunks.shape[i], stride, chunk_stride});
      stride *= dataset.shape[i];
      chunk_stride *= dataset.chunks.shape[i];
    }
  }

  void place(const std::byte* chunk, uint64_t origin, std::byte* elements) {
    for (Axis& axis : axes_)
      axis.count = std::min(axis.chunk_size, axis.size - origin / axis.stride % axis.size);
    copy(axes_.size() - 1, chunk, elements + origin * element_size_);
  }

 private:
  struct Axis {
    uint64_t size;
    uint64_t chunk_size;
    uint64_t stride;
    uint64_t chunk_stride;
    /// Of the present chunk.
    uint64_t count = 0;
  };

  void copy(size_t level, const std::byte* from, std::byte* to) const {
    while (level > 0 && axes_[level].count == 1) --level;
    const Axis& axis = axes_[level];
    if (level == 0) {
      std::memcpy(to, from, axis.count * element_size_);
      return;
    }
    for (uint64_t i = 0; i < axis.count; ++i)
      copy(level - 1, from + i * axis.chunk_stride * element_size_, to + i * axis.stride * element_size_);
  }

  uint64_t element_size_;
  /// The last one first.
  std::vector<Axis> axes_;
};

void unpack_hdf5_chunks(const Hdf5Dataset& dataset, std::span<std::byte> elements) {
  Hdf5ChunkDecoder decoder(dataset.filters, dataset.type.size, dataset.chunks.bytes);
  ChunkPlacer placer(dataset);
  for (const Hdf5Chunk& chunk : dataset.chunks.written)
    placer.place(decoder.decode(chunk.stored, chunk.skipped_filters).data(), chunk.origin, elements.data());
}

}  // namespace

uint64_t Hdf5Dataset::stored_bytes() const {
  uint64_t bytes = whole.size();
  for (const Hdf5Chunk& chunk : chunks.written) bytes += chunk.stored.left();
  return bytes;
}

Hdf5Dataset locate_hdf5_dataset(Hdf5Image& image, const Hdf5Object& object, const Hdf5Datatype& type) {
  using enum Hdf5MessageType;
  Hdf5Cursor layout = object.message(Layout, "data layout").own_body();
  // Version 5 only widens the sizes in a chunk index, which are read at whatever width they have.
  const uint64_t version = layout.byte_in("version", 3, 5);
  const auto kind = static_cast<Hdf5LayoutClass>(layout.byte_in("class", 0, 3));
  if (kind == Hdf5LayoutClass::Virtual || object.messages.contains(ExternalFiles))
    fail_hdf5_feature("keeps its data in another file");

  const Hdf5Dataspace space = read_hdf5_dataspace(object.message(Dataspace, "dataspace").own_body());
  Hdf5Dataset dataset{.type = type, .shape = space.sizes};
  if (object.messages.contains(FillValue))
    dataset.fill = read_fill_value(object.messages.at(FillValue).own_body(), type.size);
  if (object.messages.contains(Filters))
    dataset.filters = read_hdf5_filters(object.messages.at(Filters).own_body());
  if (kind == Hdf5LayoutClass::Chunked) {
    dataset.chunks = read_hdf5_chunks(image, layout, version, space, type.size, !dataset.filters.empty());
    return dataset;
  }

  const bool is_compact = kind == Hdf5LayoutClass::Compact;
  const uint64_t address = is_compact ? kHdf5Undefined : layout.address();
  const uint64_t size = is_compact ? layout.number(2) : layout.length();
  const uint64_t needed = saturating_mul(saturating_product(space.sizes), type.size);
  layout.require(size == needed, "has {} bytes for numbers that take {}", size, needed);
  if (is_compact) dataset.whole = layout.take(size);
  if (address != kHdf5Undefined) dataset.whole = image.claim(address, size, "data").take(size);
  return dataset;
}

void unpack_hdf5_dataset(const Hdf5Dataset& dataset, std::span<std::byte> elements) {
  if (dataset.whole.empty()) {
    fill_hdf5_elements(elements, dataset.fill);
  } else {
    std::memcpy(elements.data(), dataset.whole.data(), elements.size());
  }
  if (!dataset.chunks.written.empty()) unpack_hdf5_chunks(dataset, elements);
  if (dataset.type.is_big_endian == (std::endian::native == std::endian::big)) return;
  for (size_t i = 0; i < elements.size(); i += dataset.type.size)
    std::reverse(elements.data() + i, elements.data() + i + dataset.type.size);
}

}  // namespace tercel
