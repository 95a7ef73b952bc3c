#include "base/aligned_buffer.h"

#include <cstdint>

#include "base/asan.h"
#include "base/error.h"
#include "base/huge_pages.h"

namespace tercel {
namespace {

int& off_the_heap_depth() {
  thread_local int depth = 0;
  return depth;
}

#ifdef TERCEL_UNDER_ASAN
std::byte* take_from_heap(std::size_t bytes) {
  return static_cast<std::byte*>(::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow));
}

void give_back_to_heap(std::byte* memory) { ::operator delete(memory, std::align_val_t{kAlignment}); }
#else
/// glibc's own aligned allocation leaves a sliver beside each block, and with thousands of those, as in a
/// long sequence, the heap slows down. Here the byte before the memory says how far back the block starts.
std::byte* take_from_heap(std::size_t bytes) {
  auto* block = static_cast<std::byte*>(::operator new(bytes + kAlignment, std::nothrow));
  if (!block) return nullptr;
  const std::size_t gap = kAlignment - reinterpret_cast<std::uintptr_t>(block) % kAlignment;
  block[gap - 1] = static_cast<std::byte>(gap);
  return block + gap;
}

void give_back_to_heap(std::byte* memory) {
  ::operator delete(memory - std::to_integer<std::size_t>(memory[-1]));
}
#endif

}  // namespace

AlignedBuffer::AlignedBuffer(std::size_t bytes) : charge_(bytes), size_(bytes) {
  constexpr std::size_t kLeastOffTheHeap = 128 << 10;
  if (bytes >= kLeastOffTheHeap && off_the_heap_depth() > 0) memory_ = {take_own_pages(bytes), Free{bytes}};
  if (!memory_) memory_ = {take_from_heap(bytes), Free{0}};
  if (!memory_) fail(ErrorCode::LimitExceeded, "there is not enough memory for {} bytes", bytes);
  charge_.locate(memory_.get());
}

void AlignedBuffer::Free::operator()(std::byte* memory) const {
  if (bytes_on_own_pages > 0) return give_back_own_pages(memory, bytes_on_own_pages);
  give_back_to_heap(memory);
}

AlignedBuffer::OffTheHeap::OffTheHeap() { ++off_the_heap_depth(); }

AlignedBuffer::OffTheHeap::~OffTheHeap() { --off_the_heap_depth(); }

}  // namespace tercel
