// What lets a child of fork() go on using the objects that it inherits, though it has none of their threads.
#pragma once

#include <cstdint>
#include <mutex>

namespace tercel {

/// Never 0, and higher in a child of fork() than in its parent.
std::uint32_t process_generation();

/// A mutex that no thread holds across a fork(), which waits for it. So its holder must not wait for the
/// application in turn, as a `RunWatch` may.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();
};

}  // namespace tercel
