#include "runtime/arena.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace tercel {
namespace {

auto first_gap_from(std::vector<std::pair<int64_t, int64_t>>& gaps, int64_t first, int64_t second = 0) {
  return std::lower_bound(gaps.begin(), gaps.end(), std::pair{first, second});
}

}  // namespace

int64_t ArenaLayout::padded(int64_t bytes) const {
  return checked_mul(ceil_div(std::max<int64_t>(bytes, 1), alignment_), alignment_);
}

int64_t ArenaLayout::place(int64_t bytes) {
  bytes = padded(bytes);
  if (const auto gap = first_gap_from(gaps_by_size_, bytes); gap != gaps_by_size_.end()) {
    const auto [gap_bytes, offset] = *gap;
    remove_gap(offset, gap_bytes);
    if (gap_bytes > bytes) add_gap(offset + bytes, gap_bytes - bytes);
    return offset;
  }
  const int64_t offset = std::exchange(top_, checked_add(top_, bytes));
  size_ = std::max(size_, top_);
  return offset;
}

void ArenaLayout::release(int64_t offset, int64_t bytes) {
  int64_t end = offset + padded(bytes);
  if (const auto next = first_gap_from(gaps_by_offset_, end);
      next != gaps_by_offset_.end() && next->first == end) {
    end += next->second;
    remove_gap(next->first, next->second);
  }
  if (auto before = first_gap_from(gaps_by_offset_, offset); before != gaps_by_offset_.begin()) {
    if (--before; before->first + before->second == offset) {
      offset = before->first;
      remove_gap(offset, before->second);
    }
  }
  if (end == top_) {
    top_ = offset;
  } else {
    add_gap(offset, end - offset);
  }
}

void ArenaLayout::add_gap(int64_t offset, int64_t bytes) {
  gaps_by_offset_.emplace(first_gap_from(gaps_by_offset_, offset), offset, bytes);
  gaps_by_size_.emplace(first_gap_from(gaps_by_size_, bytes, offset), bytes, offset);
}

void ArenaLayout::remove_gap(int64_t offset, int64_t bytes) {
  gaps_by_offset_.erase(first_gap_from(gaps_by_offset_, offset));
  gaps_by_size_.erase(first_gap_from(gaps_by_size_, bytes, offset));
}

}  // namespace tercel
