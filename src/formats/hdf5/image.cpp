#include "formats/hdf5/image.h"

#include "base/mapped_file.h"

namespace tercel {
namespace {

constexpr std::string_view kHdf5Signature = "\x89HDF\r\n\x1a\n";
/// The rest of the signature is there to show that a transfer has changed line ends.
constexpr std::string_view kHdf5Magic = kHdf5Signature.substr(0, 4);

/// A user block has 512 bytes, or 1,024, and so on.
uint64_t find_superblock(std::string_view file) {
  if (file.starts_with(kHdf5Magic)) return 0;
  for (uint64_t start = 512; start < file.size(); start *= 2) {
    if (file.substr(start).starts_with(kHdf5Signature)) return start;
  }
  return kHdf5Undefined;
}

}  // namespace

bool is_hdf5(std::span<const std::byte> bytes) { return find_superblock(as_text(bytes)) != kHdf5Undefined; }

Hdf5Image::Hdf5Image(std::span<const std::byte> bytes)
    : bytes_(bytes), base_(find_superblock(as_text(bytes))) {
  if (base_ == kHdf5Undefined) fail_damaged_hdf5("its signature is missing");
  Hdf5Cursor block = at(0, "superblock");
  block.require(as_text(block.take(kHdf5Signature.size())) == kHdf5Signature,
                "has a changed signature, as after a transfer in text mode");
  const uint64_t version = block.byte_in("version", 0, 3);
  if (version < 2) block.skip(4);  // The versions of other structures.
  widths_.address = block.byte_in("size of offsets", 2, 8);
  widths_.length = block.byte_in("size of lengths", 2, 8);
  block.skip(version == 0 ? 9 : version == 1 ? 13 : 1);  // Flags, and the capacities of B-tree nodes.

  // A file that was put behind a user block afterwards still has its old base and end.
  const uint64_t stored_base = block.number(widths_.address);
  block.skip(widths_.address);  // Free space, or the superblock's extension.
  const uint64_t stored_end = block.number(widths_.address);
  if (version < 2) block.skip(widths_.address + widths_.length);  // The driver, and the root's name.
  root_ = block.number(widths_.address);
  if (version >= 2) block.checksum();
  block.require(stored_base <= stored_end && stored_end - stored_base <= bytes.size() - base_,
                "says that the file has {} bytes, but it has {}", stored_end - stored_base + base_,
                bytes.size());
  claim(block);
}

Hdf5Cursor Hdf5Image::at(uint64_t address, std::string_view what) const {
  if (address > bytes_.size() - base_) {
    fail_damaged_hdf5(fmt::format("the {} should be at address {}, but the file has {} bytes", what, address,
                                  bytes_.size()));
  }
  return {bytes_.subspan(base_ + address), base_ + address, what, widths_};
}

void Hdf5Image::claim(const Hdf5Cursor& structure) {
  if (structure.consumed() == 0) return;
  const uint64_t end = structure.start() + structure.consumed();
  const auto next = claims_.upper_bound(structure.start());
  if (next != claims_.end() && next->second < end) {
    structure.reject(next->second == structure.start()
                         ? "is reached twice"
                         : fmt::format("overlaps what is at byte {}", next->second));
  }
  claims_.emplace_hint(next, end, structure.start());
}

Hdf5Cursor Hdf5Image::claim(uint64_t address, uint64_t size, std::string_view what) {
  Hdf5Cursor rest = at(address, what);
  const Hdf5Cursor structure = rest.part(size);
  claim(rest);
  return structure;
}

}  // namespace tercel
