#include "base/file_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "base/bus_errors.h"
#include "base/fork.h"

namespace tercel {

/// An entry of a list that a signal handler walks without a lock. So entries are used again, but never freed.
struct MappedRange {
  /// Null while the entry is free. It is set last and cleared first.
  std::atomic<std::byte*> start = nullptr;
  std::atomic<std::size_t> size = 0;
  std::atomic<bool> has_lost_pages = false;
  std::size_t page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  MappedRange* next = nullptr;
};

namespace {

std::atomic<MappedRange*>& first_mapped_range() {
  static constinit std::atomic<MappedRange*> first = nullptr;
  return first;
}

/// For changes to the list. Never destroyed, because a static model may outlive it.
std::mutex& mapped_ranges_mutex() {
  static auto* const mutex = new ForkSafeMutex;
  return *mutex;
}

MappedRange& free_mapped_range() {
  for (MappedRange* range = first_mapped_range(); range; range = range->next) {
    if (!range->start) return *range;
  }
  first_mapped_range() = new MappedRange{.next = first_mapped_range()};
  return *first_mapped_range();
}

/// A mapping from the start of one of its pages to its end.
struct MappedTail {
  MappedRange* range;
  std::span<std::byte> bytes;
};

std::optional<MappedTail> mapped_tail_at(const void* address) {
  for (MappedRange* range = first_mapped_range(); range; range = range->next) {
    std::byte* const start = range->start;
    const std::size_t size = range->size;
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
    // The second reading shows that the entry did not pass to another mapping meanwhile.
    if (!start || offset >= size || range->start != start) continue;
    return MappedTail{range, std::span(start, size).subspan(offset - offset % range->page_size)};
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<const FileMapping> FileMapping::of(int descriptor, std::size_t size) {
  auto mapping = std::make_shared<FileMapping>();
  const std::scoped_lock lock(mapped_ranges_mutex());
  MappedRange& range = free_mapped_range();
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (memory == MAP_FAILED) return nullptr;
  range.size = size;
  range.has_lost_pages = false;
  range.start = static_cast<std::byte*>(memory);
  mapping->range_ = &range;
  return mapping;
}

FileMapping::~FileMapping() {
  if (!range_) return;
  const std::scoped_lock lock(mapped_ranges_mutex());
  munmap(range_->start.exchange(nullptr), range_->size);
  for (const MappedRange* range = first_mapped_range(); range; range = range->next) {
    if (range->start) return;
  }
  stop_catching_bus_errors();
}

std::span<const std::byte> FileMapping::bytes() const { return {range_->start.load(), range_->size.load()}; }

bool FileMapping::has_lost_pages() const { return range_->has_lost_pages; }

bool is_in_mapped_file(const void* address) { return mapped_tail_at(address).has_value(); }

void drop_file_pages(std::span<const std::byte> bytes) {
  constexpr std::size_t kFewestWorthACall = 64 << 10;
  if (bytes.size() < kFewestWorthACall) return;
  if (const std::optional<MappedTail> tail = mapped_tail_at(bytes.data()))
    madvise(tail->bytes.data(), bytes.data() + bytes.size() - tail->bytes.data(), MADV_DONTNEED);
}

bool replace_lost_pages(const void* address) {
  const std::optional<MappedTail> tail = mapped_tail_at(address);
  if (!tail) return false;
  tail->range->has_lost_pages = true;
  // POSIX does not list mmap as safe in a handler, but it is a bare system call.
  return mmap(tail->bytes.data(), tail->bytes.size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
              0) != MAP_FAILED;
}

}  // namespace tercel
