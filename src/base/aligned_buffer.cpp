#include "base/aligned_buffer.h"

#include "base/error.h"

namespace tercel {

AlignedBuffer::AlignedBuffer(std::size_t bytes)
    : charge_(bytes),
      memory_(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow))),
      size_(bytes) {
  if (!memory_) fail(ErrorCode::LimitExceeded, "there is not enough memory for {} bytes", bytes);
}

}  // namespace tercel
