#include "formats/hdf5/cursor.h"

#include "base/mapped_file.h"
#include "formats/hdf5/checksums.h"

namespace tercel {

void fail_damaged_hdf5(std::string_view cause) {
  fail(ErrorCode::InvalidModel, "the HDF5 data is cut short or damaged ({}); copy or save the model again",
       cause);
}

void fail_hdf5_feature(std::string_view feature) {
  fail(ErrorCode::Unsupported, "it {}, which Keras never does; save the model again with model.save()",
       feature);
}

std::span<const std::byte> Hdf5Cursor::take(uint64_t count) {
  require(count <= left(), "needs {} more bytes, but has {}", count, left());
  consumed_ += count;
  return bytes_.subspan(consumed_ - count, count);
}

Hdf5Cursor Hdf5Cursor::part(uint64_t count, std::string_view what) {
  const uint64_t start = start_ + consumed_;
  return {take(count), start, what, widths_};
}

uint64_t Hdf5Cursor::number(size_t width) {
  require(width >= 1 && width <= 8, "has a number of {} bytes, where 1 to 8 are expected", width);
  const std::span<const std::byte> digits = take(width);
  uint64_t value = 0;
  for (size_t i = 0; i < width; ++i) value |= std::to_integer<uint64_t>(digits[i]) << (8 * i);
  return value;
}

uint64_t Hdf5Cursor::number_or_undefined(size_t width) {
  const uint64_t value = number(width);
  return value == kHdf5Undefined >> (64 - 8 * width) ? kHdf5Undefined : value;
}

void Hdf5Cursor::signature(std::string_view expected) {
  require(as_text(take(expected.size())) == expected, "does not begin with '{}'", expected);
}

uint64_t Hdf5Cursor::byte_in(std::string_view field, uint64_t least, uint64_t most) {
  const uint64_t value = number(1);
  if (value >= least && value <= most) return value;
  reject(least == most ? fmt::format("has the {} {}, not {}", field, value, least)
                       : fmt::format("has the {} {}, not {} to {}", field, value, least, most));
}

void Hdf5Cursor::checksum() {
  const std::span<const std::byte> covered = bytes_.first(consumed_);
  require(matches_lookup3(covered, static_cast<std::uint32_t>(number(4))), "does not match its checksum");
}

void Hdf5Cursor::reject(std::string_view fault) const {
  fail_damaged_hdf5(fmt::format("the {} at byte {} {}", what_, start_, fault));
}

}  // namespace tercel
