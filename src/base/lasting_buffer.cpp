#include "base/lasting_buffer.h"

#include <atomic>

#include "base/error.h"
#include "base/huge_pages.h"

namespace tercel {
namespace {

/// Up to this total, a huge page would be partly empty, and clearing it would take longer than the load.
constexpr std::size_t kMostBytesOnHeap = std::size_t{2} << 20;

std::atomic<std::size_t>& lasting_bytes() {
  static std::atomic<std::size_t> bytes = 0;
  return bytes;
}

}  // namespace

LastingBuffer::LastingBuffer(std::size_t bytes) : charge_(bytes, MemoryCharge::Term::Session) {
  constexpr std::size_t kSmallestShared = 4096;
  std::byte* memory = nullptr;
  if (bytes >= kSmallestShared && lasting_bytes() + bytes > kMostBytesOnHeap) {
    memory = take_from_huge_pages(bytes);
  }
  const bool on_huge_pages = memory != nullptr;
  if (!memory)
    memory = static_cast<std::byte*>(::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow));
  if (!memory) fail(ErrorCode::LimitExceeded, "there is not enough memory for {} bytes", bytes);
  memory_ = {memory, Release{bytes, on_huge_pages}};
  charge_.locate(memory);
  lasting_bytes() += bytes;
}

void LastingBuffer::Release::operator()(std::byte* memory) const {
  lasting_bytes() -= bytes;
  if (on_huge_pages) {
    give_back_to_huge_pages(memory, bytes);
  } else {
    ::operator delete(memory, std::align_val_t{kAlignment});
  }
}

}  // namespace tercel
