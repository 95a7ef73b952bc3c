#include "base/machine_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/memory_charge.h"
#include "base/spare_memory.h"
#include "base/units.h"

namespace tercel {
namespace {

std::size_t unwritten_bytes(const MemoryPromise& promise) {
  if (!promise.memory) return promise.bytes;
  std::size_t absent = 0;
#ifdef __linux__
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(promise.memory) % page;
  auto* const start = static_cast<std::byte*>(const_cast<void*>(promise.memory)) - lead;
  const std::size_t pages = (lead + promise.bytes) / page;
  std::array<unsigned char, 4096> states;
  for (std::size_t done = 0; done < pages; done += states.size()) {
    const std::size_t count = std::min(states.size(), pages - done);
    if (mincore(start + done * page, count * page, states.data()) != 0) break;  // It is being freed.
    absent += page *
              std::count_if(states.begin(), states.begin() + count, [](int state) { return state % 2 == 0; });
  }
#endif
  return absent;
}

}  // namespace

MachineMemory& MachineMemory::of_process() {
  // Never destroyed, because a static session may outlive it.
  static auto* const memory = new MachineMemory([] { return spare_memory("/"); });
  return *memory;
}

void MachineMemory::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  take_locked(bytes);
}

void MachineMemory::take_locked(std::size_t bytes) {
  constexpr std::size_t kMostCredit = std::size_t{256} << 20;
  if (bytes <= credit_) {
    credit_ -= bytes;
    return;
  }
  const std::optional<std::int64_t> measured = measure_();
  if (!measured) {
    credit_ = kMostCredit;
    return;
  }
  const auto less_promises = [&](const auto& size_of) {
    auto left = static_cast<std::size_t>(*measured);
    for (const MemoryPromise& promise : promises_) left -= std::min<std::size_t>(left, size_of(promise));
    return left;
  };
  // Looking at each page takes time, and is needless if there is room even with none of them written.
  std::size_t spare = less_promises([](const MemoryPromise& promise) { return promise.bytes; });
  if (spare / 2 < bytes || spare < kMostCredit) spare = less_promises(unwritten_bytes);
  if (bytes > spare) {
    const auto text = [](std::size_t amount) { return bytes_text(std::min<std::size_t>(amount, INT64_MAX)); };
    throw MemoryRefusal(fmt::format(
        "there is not enough memory: it needs {} more, but this machine or container has {} to spare; try a "
        "smaller batch or smaller inputs",
        text(bytes), text(spare)));
  }
  // Only a part, because other programs take memory too, and small tensors take more than they count as.
  credit_ = std::min((spare - bytes) / 4, kMostCredit);
}

MemoryPromise* MachineMemory::promise(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  take_locked(bytes);
  MemoryPromise& added = promises_.emplace_front(MemoryPromise{.bytes = bytes});
  added.place = promises_.begin();
  return &added;
}

void MachineMemory::locate(MemoryPromise* promise, const void* memory) {
  const std::scoped_lock lock(mutex_);
  promise->memory = memory;
}

void MachineMemory::release(MemoryPromise* promise) {
  const std::scoped_lock lock(mutex_);
  promises_.erase(promise->place);
}

}  // namespace tercel
