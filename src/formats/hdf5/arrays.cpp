#include "formats/hdf5/arrays.h"

#include <algorithm>
#include <bit>

namespace tercel {
namespace {

/// The most bits of an index, which keeps all sums and products of counts within 64 bits.
constexpr uint64_t kMostArrayIndexBits = 48;

Hdf5Cursor open_array_block(const Hdf5Image& image, uint64_t address, std::string_view signature) {
  Hdf5Cursor block = image.at(address, "chunk index block");
  block.signature(signature);
  block.byte_in("version", 0, 0);
  block.byte_in("client", 0, 1);
  if (!signature.ends_with("HD")) block.address();  // The header's.
  return block;
}

void close_array_block(Hdf5Image& image, Hdf5Cursor& block) {
  block.checksum();
  image.claim(block);
}

/// The data blocks of both kinds of array. A large one keeps its elements in pages that follow it.
struct ArrayDataReader {
  Hdf5Image& image;
  Hdf5ElementVisitor visit;
  uint64_t element_size;
  uint64_t page_length;

  /// 0 for a block that is not paged.
  uint64_t pages_for(uint64_t count) const { return count > page_length ? (count - 1) / page_length + 1 : 0; }

  void visit_all(Hdf5Cursor elements, uint64_t index) const {
    while (elements.left() > 0) visit(index++, elements.part(element_size, "chunk index entry"));
  }

  /// Reads the rest of a block. The bits of `written` from `first_bit` on say which of its pages exist.
  void read(Hdf5Cursor block, uint64_t first, uint64_t count, std::span<const std::byte> written,
            uint64_t first_bit) const {
    const uint64_t pages = pages_for(count);
    const Hdf5Cursor elements = block.part(pages == 0 ? count * element_size : 0);
    close_array_block(image, block);
    visit_all(elements, first);
    block.require(first_bit + pages <= 8 * written.size(), "has pages that no bitmap lists");
    for (uint64_t i = 0; i < pages; ++i) {
      const uint64_t bit = first_bit + i;
      if ((written[bit / 8] & (std::byte{0x80} >> bit % 8)) == std::byte{0}) continue;
      Hdf5Cursor rest = block;
      rest.skip(i * (page_length * element_size + 4));
      Hdf5Cursor page = rest.part(rest.left(), "chunk index page");
      const Hdf5Cursor in_page = page.part(std::min(page_length, count - i * page_length) * element_size);
      close_array_block(image, page);
      visit_all(in_page, first + i * page_length);
    }
  }
};

/// After the few elements in its index block, such an array has levels of data blocks. From each level to the
/// next, the blocks double in length and in number by turns.
struct ExtensibleArrayLevels {
  ArrayDataReader data;
  uint64_t shortest_block;
  size_t offset_width;

  static uint64_t blocks_in(uint64_t level) { return uint64_t{1} << (level / 2); }
  uint64_t block_length(uint64_t level) const { return shortest_block << ((level + 1) / 2); }

  void read_data_blocks(Hdf5Cursor& addresses, uint64_t level, uint64_t first,
                        std::span<const std::byte> written) const {
    const uint64_t length = block_length(level);
    for (uint64_t i = 0; i < blocks_in(level); ++i) {
      const uint64_t address = addresses.address();
      if (address == kHdf5Undefined) continue;
      Hdf5Cursor block = open_array_block(data.image, address, "EADB");
      block.skip(offset_width);
      data.read(block, first + i * length, length, written, i * data.pages_for(length));
    }
  }

  void read_secondary_block(uint64_t address, uint64_t level, uint64_t first) const {
    if (address == kHdf5Undefined) return;
    Hdf5Cursor block = open_array_block(data.image, address, "EASB");
    block.skip(offset_width);
    const std::span<const std::byte> written =
        block.take(blocks_in(level) * ((data.pages_for(block_length(level)) + 7) / 8));
    Hdf5Cursor addresses = block.part(blocks_in(level) * block.widths().address);
    close_array_block(data.image, block);
    read_data_blocks(addresses, level, first, written);
  }
};

}  // namespace

void for_each_fixed_array_element(Hdf5Image& image, uint64_t address, Hdf5ElementVisitor visit) {
  Hdf5Cursor header = open_array_block(image, address, "FAHD");
  const ArrayDataReader data{image, visit, header.byte_in("element size", 1, 255),
                             uint64_t{1} << header.byte_in("page bits", 0, kMostArrayIndexBits)};
  const uint64_t count = header.length();
  const uint64_t block_address = header.address();
  close_array_block(image, header);
  header.require(count >> kMostArrayIndexBits == 0, "has {} elements, which is too many", count);
  if (block_address == kHdf5Undefined) return;
  Hdf5Cursor block = open_array_block(image, block_address, "FADB");
  const std::span<const std::byte> written = block.take((data.pages_for(count) + 7) / 8);
  data.read(block, 0, count, written, 0);
}

void for_each_extensible_array_element(Hdf5Image& image, uint64_t address, Hdf5ElementVisitor visit) {
  Hdf5Cursor header = open_array_block(image, address, "EAHD");
  const uint64_t element_size = header.byte_in("element size", 1, 255);
  const uint64_t index_bits = header.byte_in("index bits", 8, kMostArrayIndexBits);
  const uint64_t own_elements = header.number(1);
  const uint64_t shortest_block = header.number(1);
  const uint64_t fewest_pointers = header.number(1);
  const uint64_t page_length = uint64_t{1} << header.byte_in("page bits", 0, kMostArrayIndexBits);
  header.skip(6 * header.widths().length);  // Statistics.
  const uint64_t index_address = header.address();
  close_array_block(image, header);
  header.require(std::has_single_bit(shortest_block) && std::has_single_bit(fewest_pointers),
                 "has blocks of {} elements and {} pointers, which should be powers of 2", shortest_block,
                 fewest_pointers);
  if (index_address == kHdf5Undefined) return;

  // The index block points to the data blocks of the first levels, and to a secondary block for each other.
  const uint64_t all_levels = 1 + index_bits - std::countr_zero(shortest_block);
  const uint64_t direct_levels = 2 * static_cast<uint64_t>(std::countr_zero(fewest_pointers));
  header.require(direct_levels <= all_levels, "has more pointers than blocks");
  Hdf5Cursor index = open_array_block(image, index_address, "EAIB");
  const Hdf5Cursor elements = index.part(own_elements * element_size);
  Hdf5Cursor addresses =
      index.part((2 * (fewest_pointers - 1) + all_levels - direct_levels) * index.widths().address);
  close_array_block(image, index);

  const ExtensibleArrayLevels levels{
      {image, visit, element_size, page_length}, shortest_block, (index_bits + 7) / 8};
  levels.data.visit_all(elements, 0);
  uint64_t first = own_elements;
  for (uint64_t level = 0; level < all_levels; ++level) {
    if (level < direct_levels) {
      levels.read_data_blocks(addresses, level, first, {});
    } else {
      levels.read_secondary_block(addresses.address(), level, first);
    }
    first += shortest_block << level;
  }
}

}  // namespace tercel
