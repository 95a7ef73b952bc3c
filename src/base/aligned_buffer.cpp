#include "base/aligned_buffer.h"

#include "base/error.h"
#include "base/huge_pages.h"

namespace tercel {
namespace {

int& off_the_heap_depth() {
  thread_local int depth = 0;
  return depth;
}

}  // namespace

AlignedBuffer::AlignedBuffer(std::size_t bytes) : charge_(bytes), size_(bytes) {
  constexpr std::size_t kLeastOffTheHeap = 128 << 10;
  if (bytes >= kLeastOffTheHeap && off_the_heap_depth() > 0) memory_ = {take_own_pages(bytes), Free{bytes}};
  if (!memory_)
    memory_ = {static_cast<std::byte*>(::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow)),
               Free{0}};
  if (!memory_) fail(ErrorCode::LimitExceeded, "there is not enough memory for {} bytes", bytes);
  charge_.locate(memory_.get());
}

void AlignedBuffer::Free::operator()(std::byte* memory) const {
  if (bytes_on_own_pages > 0) return give_back_own_pages(memory, bytes_on_own_pages);
  ::operator delete(memory, std::align_val_t{kAlignment});
}

AlignedBuffer::OffTheHeap::OffTheHeap() { ++off_the_heap_depth(); }

AlignedBuffer::OffTheHeap::~OffTheHeap() { --off_the_heap_depth(); }

}  // namespace tercel
