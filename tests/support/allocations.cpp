#include "support/allocations.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "tercel/export.h"

namespace tercel {
namespace {

std::atomic<std::int64_t> allocations_so_far{0};
thread_local bool counts_on_this_thread = false;

}  // namespace

std::int64_t count_allocations(FunctionRef<void()> action) {
  counts_on_this_thread = true;
  const std::int64_t before = allocations_so_far;
  action();
  return allocations_so_far - before;
}

}  // namespace tercel

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

// A sanitizer keeps its own operators, which check that each delete matches its new. It calls this hook,
// also for what it allocates itself as a worker starts, so only the other build counts on all threads.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" TERCEL_API void __sanitizer_malloc_hook(const volatile void* /*memory*/, std::size_t /*bytes*/) {
  if (tercel::counts_on_this_thread) ++tercel::allocations_so_far;
}

#else

// The array and nothrow forms are defined to call these.
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++tercel::allocations_so_far;
  void* memory = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  if (posix_memalign(&memory, boundary, std::max<std::size_t>(bytes, 1)) != 0) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t bytes) {
  return operator new(bytes, std::align_val_t{__STDCPP_DEFAULT_NEW_ALIGNMENT__});
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

#endif
