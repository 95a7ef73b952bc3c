#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace tercel {

/// Lays out buffers in one block as they come and go: each takes the smallest gap that fits.
class ArenaLayout {
 public:
  explicit ArenaLayout(std::int64_t alignment) : alignment_(alignment) {}

  /// Returns the buffer's offset.
  std::int64_t place(std::int64_t bytes);
  void release(std::int64_t offset, std::int64_t bytes);

  /// The size that the block needs.
  std::int64_t size() const { return size_; }

 private:
  std::int64_t padded(std::int64_t bytes) const;
  void add_gap(std::int64_t offset, std::int64_t bytes);
  void remove_gap(std::int64_t offset, std::int64_t bytes);

  std::int64_t alignment_;
  std::int64_t size_ = 0;
  /// Where the last buffer in use ends. All gaps lie below it.
  std::int64_t top_ = 0;
  /// Sorted pairs of offset and size, and of size and offset. There are few, so a tree would be slower.
  std::vector<std::pair<std::int64_t, std::int64_t>> gaps_by_offset_;
  std::vector<std::pair<std::int64_t, std::int64_t>> gaps_by_size_;
};

}  // namespace tercel
