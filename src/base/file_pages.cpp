#include "base/file_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <map>

#include "base/fork.h"

namespace tercel {
namespace {

struct FileMappings {
  ForkSafeMutex mutex;
  std::map<std::byte*, std::size_t, std::less<>> sizes;
};

/// Never destroyed, because a static model may outlive it.
FileMappings& file_mappings() {
  static auto* const mappings = new FileMappings;
  return *mappings;
}

}  // namespace

std::shared_ptr<const void> own_file_mapping(void* memory, std::size_t size) {
  FileMappings& mappings = file_mappings();
  std::shared_ptr<void> owner(memory, [&mappings, size](void* mapped) {
    {
      const std::scoped_lock lock(mappings.mutex);
      mappings.sizes.erase(static_cast<std::byte*>(mapped));
    }
    munmap(mapped, size);
  });
  const std::scoped_lock lock(mappings.mutex);
  mappings.sizes.emplace(static_cast<std::byte*>(memory), size);
  return owner;
}

void drop_file_pages(std::span<const std::byte> bytes) {
  constexpr std::size_t kFewestWorthACall = 64 << 10;
  if (bytes.size() < kFewestWorthACall) return;
  FileMappings& mappings = file_mappings();
  const std::scoped_lock lock(mappings.mutex);
  const auto next = mappings.sizes.upper_bound(bytes.data());
  if (next == mappings.sizes.begin()) return;
  const auto [start, size] = *std::prev(next);
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(bytes.data()) - reinterpret_cast<std::uintptr_t>(start);
  if (offset + bytes.size() > size) return;
  const std::size_t lead = offset % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  madvise(start + offset - lead, lead + bytes.size(), MADV_DONTNEED);
}

}  // namespace tercel
