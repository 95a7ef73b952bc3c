#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>

#include "base/fork.h"

namespace tercel {

/// A large block. The system counts its pages only once they are written, so until then this stands for them.
struct MemoryPromise {
  std::size_t bytes = 0;
  /// Null until the block is allocated.
  const void* memory = nullptr;
  std::list<MemoryPromise>::iterator place;
};

/// Refuses memory that the machine or container does not have, since the system would grant it and kill the
/// process later. It asks the system only after a good deal has been taken, so small models never pay for
/// that.
class MachineMemory {
 public:
  using Measure = std::function<std::optional<std::int64_t>()>;

  /// `measure` is as `spare_memory`.
  explicit MachineMemory(Measure measure) : measure_(std::move(measure)) {}

  /// The one that all sessions share.
  static MachineMemory& of_process();

  /// For memory that is written at once. Throws if there is not so much.
  void take(std::size_t bytes);

  /// The same for memory that may be written later. The promise lasts until `release`.
  MemoryPromise* promise(std::size_t bytes);
  void locate(MemoryPromise* promise, const void* memory);
  void release(MemoryPromise* promise);

 private:
  void take_locked(std::size_t bytes);

  ForkSafeMutex mutex_;
  Measure measure_;
  /// What may be taken before the system is asked again. Freeing adds nothing to it.
  std::size_t credit_ = std::size_t{8} << 20;
  std::list<MemoryPromise> promises_;
};

}  // namespace tercel
