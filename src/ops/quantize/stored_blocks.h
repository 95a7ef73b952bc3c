// A matrix that is quantised in blocks along its depth, as a model stores it.
#pragma once

#include <cstdint>

namespace tercel {

struct BlockLayout {
  enum class Storage {
    /// Each column is a run of bytes with several unsigned weights in each, lowest bits first. Zero points of
    /// an integer type are packed alike, and by default are the middle of the range.
    Packed,
    /// A tensor of [columns, depth] integers, with scales and zero points of [columns, blocks].
    ByColumn,
    /// The same, all transposed.
    ByRow,
  };

  int64_t blocks() const { return (depth + block - 1) / block; }
  /// Whether the kernels take it, without much padding.
  bool suits_kernels() const {
    return (bits == 2 || bits == 4 || bits == 8) && depth > 0 && columns > 0 && block > 0 &&
           block % 16 == 0 && (block <= 256 || block / 2 <= depth);
  }
  bool operator==(const BlockLayout&) const = default;

  Storage storage = Storage::Packed;
  int64_t bits = 0;
  int64_t block = 0;
  int64_t depth = 0;
  int64_t columns = 0;
};

/// Number `i` of those that are packed in `bytes`.
inline int packed_number(const uint8_t* bytes, int64_t i, int64_t bits) {
  return (bytes[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1);
}

}  // namespace tercel
