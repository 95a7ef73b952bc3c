// All reading of an HDF5 file goes through a cursor, which checks bounds and knows its place in the file.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "base/arithmetic.h"

namespace tercel {

/// The address of what was never written, and the size of what has no limit.
constexpr uint64_t kHdf5Undefined = ~uint64_t{0};

/// The bytes that each address and each length takes. The superblock sets them for the file.
struct Hdf5Widths {
  size_t address = 8;
  size_t length = 8;
};

[[noreturn]] void fail_damaged_hdf5(std::string_view cause);
/// For what is valid HDF5. `feature` continues a sentence that begins with "it".
[[noreturn]] void fail_hdf5_feature(std::string_view feature);

/// The largest number if the product is larger, so that a false size fails the next check of bounds.
constexpr uint64_t saturating_mul(uint64_t a, uint64_t b) {
  return b != 0 && a > kHdf5Undefined / b ? kHdf5Undefined : a * b;
}

/// Reads the fields of one structure in order. A copy reads on independently.
class Hdf5Cursor {
 public:
  /// `bytes` begin at byte `start` of the file. `what` names the structure in errors, and is a literal.
  Hdf5Cursor(std::span<const std::byte> bytes, uint64_t start, std::string_view what, Hdf5Widths widths)
      : bytes_(bytes), start_(start), what_(what), widths_(widths) {}

  uint64_t start() const { return start_; }
  size_t consumed() const { return consumed_; }
  size_t left() const { return bytes_.size() - consumed_; }
  Hdf5Widths widths() const { return widths_; }

  std::span<const std::byte> take(uint64_t count);
  void skip(uint64_t count) { take(count); }
  /// Skips to a multiple of 8 bytes from the structure's start.
  void align() { skip((8 - consumed_ % 8) % 8); }
  /// The next bytes, as a structure of their own.
  Hdf5Cursor part(uint64_t count, std::string_view what);
  Hdf5Cursor part(uint64_t count) { return part(count, what_); }

  /// An unsigned little-endian number of up to 8 bytes.
  uint64_t number(size_t width);
  /// The same, but `kHdf5Undefined` if all its bits are set.
  uint64_t number_or_undefined(size_t width);
  uint64_t address() { return number_or_undefined(widths_.address); }
  uint64_t length() { return number(widths_.length); }

  void signature(std::string_view expected);
  /// One byte, such as a version, that must be in this range.
  uint64_t byte_in(std::string_view field, uint64_t least, uint64_t most);
  /// Reads the checksum of all that has been consumed, and compares it.
  void checksum();

  /// `format` continues a sentence that begins with the structure and its place.
  template <class... Args>
  void require(bool condition, fmt::format_string<const Args&...> format, const Args&... args) const {
    if (!condition) reject(fmt::vformat(format_text(format), fmt::make_format_args(args...)));
  }
  [[noreturn]] void reject(std::string_view fault) const;

 private:
  std::span<const std::byte> bytes_;
  uint64_t start_;
  std::string_view what_;
  Hdf5Widths widths_;
  size_t consumed_ = 0;
};

}  // namespace tercel
