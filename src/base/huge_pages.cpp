#include "base/huge_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>

#include "base/aligned_buffer.h"
#include "base/asan.h"
#include "base/fork.h"

namespace tercel {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;
/// Addresses are reserved ahead, so that a buffer can start where the last one ended.
constexpr std::size_t kReservedAhead = 16 * kHugePage;

#if defined(MADV_HUGEPAGE) && !defined(TERCEL_UNDER_ASAN)
constexpr bool kUsesHugePages = true;
void ask_for_huge_pages(void* memory, std::size_t bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }
#else
constexpr bool kUsesHugePages = false;
void ask_for_huge_pages(void* /*memory*/, std::size_t /*bytes*/) {}
#endif

std::size_t whole_cache_lines(std::size_t bytes) {
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

std::byte* huge_page_floor(std::byte* address) {
  return address - reinterpret_cast<std::uintptr_t>(address) % kHugePage;
}
std::byte* huge_page_ceiling(std::byte* address) { return huge_page_floor(address + kHugePage - 1); }

void unmap_range(std::byte* begin, std::byte* end) {
  if (begin < end) munmap(begin, end - begin);
}

/// What is left over after the last whole huge page gets ordinary ones. Null if the system refuses.
std::byte* map_on_huge_pages(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t size = (bytes + page - 1) / page * page;
  const std::size_t slack = size < kHugePage ? 0 : kHugePage;
  void* memory = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto* const mapped = static_cast<std::byte*>(memory);
  if (slack == 0) return mapped;
  std::byte* const begin = huge_page_ceiling(mapped);
  unmap_range(mapped, begin);
  unmap_range(begin + size, mapped + size + slack);
  ask_for_huge_pages(begin, size / kHugePage * kHugePage);
  return begin;
}

class HugePagePool {
 public:
  /// Null if the system refuses.
  std::byte* take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    auto gap = smallest_gap(bytes);
    if (gap == gaps_.end()) gap = reserve(bytes);
    if (gap == gaps_.end()) return nullptr;
    const auto [begin, end] = *gap;
    add_gap(begin + bytes, end);
    gaps_.erase(gap);
    return begin;
  }

  void give_back(std::byte* begin, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    std::byte* end = begin + bytes;
    if (const auto after = gaps_.extract(end)) end = after.mapped();
    if (const auto next = gaps_.lower_bound(begin);
        next != gaps_.begin() && std::prev(next)->second == begin) {
      begin = std::prev(next)->first;
      gaps_.erase(begin);
    }
    std::byte* const first_page = huge_page_ceiling(begin);
    std::byte* const pages_end = huge_page_floor(end);
    if (first_page >= pages_end) return add_gap(begin, end);
    unmap_range(first_page, pages_end);
    add_gap(begin, first_page);
    add_gap(pages_end, end);
  }

 private:
  /// From the start of each unused range to its end.
  using Gaps = std::map<std::byte*, std::byte*>;

  void add_gap(std::byte* begin, std::byte* end) {
    if (begin < end) gaps_.emplace(begin, end);
  }

  Gaps::iterator smallest_gap(std::size_t bytes) {
    const auto size_of = [](Gaps::iterator gap) {
      return static_cast<std::size_t>(gap->second - gap->first);
    };
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (size_of(gap) >= bytes && (best == gaps_.end() || size_of(gap) < size_of(best))) best = gap;
    }
    return best;
  }

  Gaps::iterator reserve(std::size_t bytes) {
    if (bytes > std::numeric_limits<std::size_t>::max() / 2) return gaps_.end();
    const std::size_t size = (bytes + kReservedAhead) / kHugePage * kHugePage;
    std::byte* const begin = map_on_huge_pages(size);
    return begin ? gaps_.emplace(begin, begin + size).first : gaps_.end();
  }

  ForkSafeMutex mutex_;
  Gaps gaps_;
};

/// Never destroyed, because a static session may outlive it.
HugePagePool& huge_page_pool() {
  static auto* const pool = new HugePagePool;
  return *pool;
}

}  // namespace

std::byte* take_from_huge_pages(std::size_t bytes) {
  return kUsesHugePages ? huge_page_pool().take(std::max(bytes, whole_cache_lines(bytes))) : nullptr;
}

void give_back_to_huge_pages(std::byte* memory, std::size_t bytes) {
  huge_page_pool().give_back(memory, whole_cache_lines(bytes));
}

std::byte* take_own_pages(std::size_t bytes) {
  return kUsesHugePages && bytes <= PTRDIFF_MAX ? map_on_huge_pages(bytes) : nullptr;
}

void give_back_own_pages(std::byte* memory, std::size_t bytes) { munmap(memory, bytes); }

}  // namespace tercel
