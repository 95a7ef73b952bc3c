#include "formats/hdf5/chunk_index.h"

#include <algorithm>

#include "formats/hdf5/arrays.h"
#include "formats/hdf5/btree.h"

namespace tercel {
namespace {

enum class ChunkIndexType { SingleChunk = 1, Implicit, FixedArray, ExtensibleArray, Btree2 };

struct ChunkIndexEntry {
  uint64_t address;
  uint64_t size;
  uint64_t skipped_filters = 0;
};

class ChunkIndexReader {
 public:
  ChunkIndexReader(Hdf5Image& image, const Hdf5Dataspace& space, uint64_t element_size, bool has_filters)
      : image_(image),
        space_(space),
        rank_(space.sizes.size()),
        element_size_(element_size),
        has_filters_(has_filters),
        cell_(rank_) {}

  void read_version3(Hdf5Cursor& layout) {
    read_rank(layout);
    const uint64_t address = layout.address();
    read_shape(layout, 4);
    if (address != kHdf5Undefined) read_btree1(address);
  }

  void read_version4(Hdf5Cursor& layout) {
    using enum ChunkIndexType;
    const uint64_t flags = layout.number(1);
    has_unfiltered_edges_ = (flags & 1) != 0;
    read_rank(layout);
    read_shape(layout, layout.number(1));
    const auto type = static_cast<ChunkIndexType>(layout.byte_in("index type", 1, 5));
    ChunkIndexEntry single{.size = chunks_.bytes};
    if (type == SingleChunk && (flags & 2) != 0) {
      single.size = layout.length();
      single.skipped_filters = layout.number(4);
    }
    // The index's own header repeats these settings.
    layout.skip(type == FixedArray ? 1 : type == ExtensibleArray ? 5 : type == Btree2 ? 6 : 0);
    const uint64_t address = single.address = layout.address();
    if (address == kHdf5Undefined) return;

    const auto add_element = [&](uint64_t index, Hdf5Cursor element) {
      add_by_index(index, read_entry(element, 0), element);
    };
    switch (type) {
      case SingleChunk: return add(single, layout);
      case Implicit: return read_implicit(address, layout);
      case FixedArray: return for_each_fixed_array_element(image_, address, add_element);
      case ExtensibleArray: return for_each_extensible_array_element(image_, address, add_element);
      case Btree2: return read_btree2(address);
    }
  }

  Hdf5Chunks finish() && {
    std::vector<Hdf5Chunk>& written = chunks_.written;
    std::sort(written.begin(), written.end(),
              [](const Hdf5Chunk& a, const Hdf5Chunk& b) { return a.origin < b.origin; });
    for (size_t i = 1; i < written.size(); ++i)
      written[i].stored.require(written[i].origin != written[i - 1].origin, "has the place of another");
    return std::move(chunks_);
  }

 private:
  /// A layout counts the bytes of an element as one more axis.
  void read_rank(Hdf5Cursor& layout) const {
    layout.require(rank_ > 0, "has chunks of a scalar");
    layout.byte_in("rank", rank_ + 1, rank_ + 1);
  }

  void read_shape(Hdf5Cursor& layout, size_t width) {
    for (size_t axis = 0; axis < rank_; ++axis) chunks_.shape.push_back(layout.number(width));
    const uint64_t size = layout.number(width);
    layout.require(size == element_size_, "has elements of {} bytes, not {}", size, element_size_);
    chunks_.bytes = saturating_mul(saturating_product(chunks_.shape), size);
    layout.require(chunks_.bytes > 0, "has empty chunks");
  }

  uint64_t chunks_along(size_t axis, uint64_t size) const {
    return size == 0 ? 0 : (size - 1) / chunks_.shape[axis] + 1;
  }

  /// `trailing` bytes follow the entry. The width of its size is what the other fields leave.
  ChunkIndexEntry read_entry(Hdf5Cursor& record, size_t trailing) const {
    const uint64_t address = record.address();
    if (!has_filters_) return {address, chunks_.bytes};
    record.require(record.left() > trailing + 4, "is too short for a filtered chunk");
    return {address, record.number(record.left() - trailing - 4), record.number(4)};
  }

  /// Adds the chunk at `cell_`.
  void add(ChunkIndexEntry entry, const Hdf5Cursor& place) {
    uint64_t origin = 0;
    for (size_t axis = 0; axis < rank_; ++axis) {
      const uint64_t size = space_.sizes[axis];
      place.require(cell_[axis] < chunks_along(axis, size), "puts a chunk outside its data set");
      const uint64_t start = cell_[axis] * chunks_.shape[axis];
      origin = origin * size + start;
      if (has_unfiltered_edges_ && size - start < chunks_.shape[axis]) entry.skipped_filters = ~uint64_t{0};
    }
    chunks_.written.push_back(
        {origin, entry.skipped_filters, image_.claim(entry.address, entry.size, "chunk")});
  }

  /// An array has a row-major place for each chunk that the data set may grow to, with an unlimited axis
  /// taken as the first.
  void add_by_index(uint64_t index, const ChunkIndexEntry& entry, const Hdf5Cursor& place) {
    if (entry.address == kHdf5Undefined) return;
    const auto unlimited = std::find(space_.limits.begin(), space_.limits.end(), kHdf5Undefined);
    const size_t slowest = unlimited == space_.limits.end() ? 0 : unlimited - space_.limits.begin();
    for (size_t axis = rank_; axis-- > 0;) {
      if (axis == slowest) continue;
      const uint64_t count = chunks_along(axis, space_.limits[axis]);
      place.require(count > 0, "puts a chunk outside its data set");
      cell_[axis] = index % count;
      index /= count;
    }
    cell_[slowest] = index;
    add(entry, place);
  }

  /// All chunks that the data set may grow to lie in a row, without an index.
  void read_implicit(uint64_t address, const Hdf5Cursor& layout) {
    uint64_t count = 1;
    for (size_t axis = 0; axis < rank_; ++axis)
      count = saturating_mul(count, chunks_along(axis, space_.sizes[axis]));
    const uint64_t room = image_.at(address, "chunk").left();
    for (uint64_t i = 0; i < count; ++i) {
      uint64_t rest = i;
      uint64_t offset = 0;
      uint64_t stride = chunks_.bytes;
      for (size_t axis = rank_; axis-- > 0;) {
        cell_[axis] = rest % chunks_along(axis, space_.sizes[axis]);
        rest /= chunks_along(axis, space_.sizes[axis]);
        offset += std::min(saturating_mul(cell_[axis], stride), room);
        stride = saturating_mul(stride, chunks_along(axis, space_.limits[axis]));
      }
      add({address + offset, chunks_.bytes}, layout);
    }
  }

  void read_btree1(uint64_t tree) {
    const size_t key_size = 8 + 8 * (rank_ + 1);
    for_each_btree1_child(image_, tree, Hdf5NodeType::Chunk, key_size, [&](Hdf5Cursor key, uint64_t address) {
      const ChunkIndexEntry entry{address, key.number(4), key.number(4)};
      for (size_t axis = 0; axis < rank_; ++axis) {
        const uint64_t start = key.number(8);
        key.require(start % chunks_.shape[axis] == 0, "puts a chunk between two places");
        cell_[axis] = start / chunks_.shape[axis];
      }
      add(entry, key);
    });
  }

  void read_btree2(uint64_t tree) {
    const Hdf5RecordType type = has_filters_ ? Hdf5RecordType::FilteredChunk : Hdf5RecordType::Chunk;
    for_each_btree2_record(image_, tree, type, [&](Hdf5Cursor record) {
      const ChunkIndexEntry entry = read_entry(record, 8 * rank_);
      for (uint64_t& position : cell_) position = record.number(8);
      add(entry, record);
    });
  }

  Hdf5Image& image_;
  const Hdf5Dataspace& space_;
  size_t rank_;
  uint64_t element_size_;
  bool has_filters_;
  bool has_unfiltered_edges_ = false;
  /// A place in the grid of chunks.
  std::vector<uint64_t> cell_;
  Hdf5Chunks chunks_;
};

}  // namespace

Hdf5Chunks read_hdf5_chunks(Hdf5Image& image, Hdf5Cursor layout, uint64_t version, const Hdf5Dataspace& space,
                            uint64_t element_size, bool has_filters) {
  ChunkIndexReader reader(image, space, element_size, has_filters);
  if (version == 3) {
    reader.read_version3(layout);
  } else {
    reader.read_version4(layout);
  }
  return std::move(reader).finish();
}

}  // namespace tercel
