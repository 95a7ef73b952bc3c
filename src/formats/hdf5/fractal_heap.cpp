#include "formats/hdf5/fractal_heap.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "formats/hdf5/btree.h"
#include "formats/hdf5/checksums.h"

namespace tercel {

Hdf5FractalHeap::Hdf5FractalHeap(Hdf5Image& image, uint64_t address) : image_(image) {
  Hdf5Cursor header = image.at(address, "fractal heap");
  header.signature("FRHP");
  header.byte_in("version", 0, 0);
  id_size_ = header.number(2);
  const uint64_t filters_size = header.number(2);
  has_block_checksums_ = (header.number(1) & 2) != 0;
  const uint64_t largest_managed_size = header.number(4);
  header.length();  // The next huge object's ID.
  const uint64_t huge_tree = header.address();
  header.skip(header.widths().address + 9 * header.widths().length);  // Free space and statistics.
  columns_ = header.number(2);
  first_block_size_ = header.length();
  largest_direct_size_ = header.length();
  offset_width_ = (header.number(2) + 7) / 8;
  header.skip(2);  // The rows that the root began with.
  const uint64_t root = header.address();
  const uint64_t rows = header.number(2);
  if (filters_size > 0) header.skip(header.widths().length + 4 + filters_size);
  header.checksum();
  image.claim(header);
  if (filters_size > 0) fail_hdf5_feature("compresses the links of a group");
  header.require(std::has_single_bit(columns_) && std::has_single_bit(first_block_size_) &&
                     std::has_single_bit(largest_direct_size_) && first_block_size_ <= largest_direct_size_,
                 "has rows of {} blocks of {} to {} bytes, which should be rising powers of 2", columns_,
                 first_block_size_, largest_direct_size_);
  header.require(rows + std::bit_width(first_block_size_) <= 64, "has {} rows, which is too many", rows);
  length_width_ = std::min(hdf5_width_for(largest_direct_size_ - 1), hdf5_width_for(largest_managed_size));

  if (root != kHdf5Undefined && rows == 0) read_direct_block(root, first_block_size_);
  if (root != kHdf5Undefined && rows > 0) read_indirect_block(root, rows);
  if (huge_tree == kHdf5Undefined || id_size_ > header.widths().address + header.widths().length) return;
  for_each_btree2_record(image, huge_tree, Hdf5RecordType::HugeObject, [&](Hdf5Cursor record) {
    const HugeObject object{record.address(), record.length()};
    huge_objects_[record.length()] = object;
  });
}

uint64_t Hdf5FractalHeap::read_block_prefix(Hdf5Cursor& block, std::string_view signature) const {
  block.signature(signature);
  block.byte_in("version", 0, 0);
  block.address();  // The heap's header.
  return block.number(offset_width_);
}

void Hdf5FractalHeap::read_direct_block(uint64_t address, uint64_t size) {
  const Hdf5Cursor whole = image_.claim(address, size, "fractal heap block");
  Hdf5Cursor block = whole;
  direct_blocks_.emplace(read_block_prefix(block, "FHDB"), whole);
  unread_bytes_ += size;
  if (!has_block_checksums_) return;
  // This checksum lies within what it covers, and counts as zeros there.
  const auto checksum = static_cast<std::uint32_t>(block.number(4));
  const std::span<const std::byte> bytes = Hdf5Cursor(whole).take(size);
  std::vector<std::byte> covered(bytes.begin(), bytes.end());
  std::fill_n(&covered[block.consumed() - 4], 4, std::byte{0});
  block.require(matches_lookup3(covered, checksum), "does not match its checksum");
}

void Hdf5FractalHeap::read_indirect_block(uint64_t address, uint64_t rows) {
  Hdf5Cursor block = image_.at(address, "fractal heap block");
  read_block_prefix(block, "FHIB");
  Hdf5Cursor children = block.part(rows * columns_ * block.widths().address);
  block.checksum();
  image_.claim(block);
  for (uint64_t i = 0; i < rows * columns_; ++i) {
    const uint64_t child = children.address();
    if (child == kHdf5Undefined) continue;
    const uint64_t size = first_block_size_ << (std::max<uint64_t>(i / columns_, 1) - 1);
    if (size <= largest_direct_size_) {
      read_direct_block(child, size);
    } else {
      // It has fewer rows than this block, so the recursion ends.
      read_indirect_block(child, std::bit_width(size / first_block_size_ / columns_));
    }
  }
}

Hdf5Cursor Hdf5FractalHeap::take_object(Hdf5Cursor& record, std::string_view what) {
  Hdf5Cursor id = record.part(id_size_, "heap ID");
  const uint64_t first = id.number(1);
  switch (first >> 4) {
    case 0: return managed_object(id, what);
    case 1: return huge_object(id, what);
    case 2: return id.part((first & 15) + 1, what);  // A tiny object is within its ID.
    default: id.reject(fmt::format("has the type {}, not 0 to 2", first >> 4));
  }
}

Hdf5Cursor Hdf5FractalHeap::managed_object(Hdf5Cursor& id, std::string_view what) {
  const uint64_t offset = id.number(offset_width_);
  const uint64_t size = id.number(length_width_);
  const auto after = direct_blocks_.upper_bound(offset);
  id.require(after != direct_blocks_.begin() && size <= unread_bytes_, "names bytes that its heap lacks");
  unread_bytes_ -= size;
  auto [block_offset, block] = *std::prev(after);
  block.skip(offset - block_offset);
  return block.part(size, what);
}

Hdf5Cursor Hdf5FractalHeap::huge_object(Hdf5Cursor& id, std::string_view what) {
  if (id.left() >= id.widths().address + id.widths().length) {
    const HugeObject object{id.address(), id.length()};
    return image_.claim(object.address, object.size, what);
  }
  const auto found = huge_objects_.find(id.number(std::min<size_t>(id.left(), 8)));
  id.require(found != huge_objects_.end(), "names a huge object that its heap lacks");
  return image_.claim(found->second.address, found->second.size, what);
}

}  // namespace tercel
