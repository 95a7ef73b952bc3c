#include "base/scratch.h"

namespace tercel {

std::byte* Scratch::take_bytes(int64_t bytes) {
  if (bytes < 0) fail(ErrorCode::Internal, "asked for {} bytes of scratch memory", bytes);
  const size_t start = used_;
  const size_t size = (static_cast<size_t>(bytes) + kAlignment - 1) / kAlignment * kAlignment;
  std::byte* memory =
      start + size <= block_.size() ? block_.data() + start : overflow_.emplace_back(size).data();
  used_ += size;
  return memory;
}

void Scratch::merge_overflow() {
  overflow_.clear();
  block_ = {};
  block_ = LastingBuffer(used_);
}

}  // namespace tercel
