#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "tercel/error.h"

namespace tercel {

struct MemoryPromise;

/// More memory than the budget allows, or than there is.
class MemoryRefusal : public Error {
 public:
  explicit MemoryRefusal(const std::string& message) : Error(ErrorCode::LimitExceeded, message) {}
};

/// Counts some memory against the machine's (machine_memory.h), and against the budget that is in force on
/// this thread, if any (memory_budget.h). Make it before allocating, since it throws if either forbids the
/// memory.
class MemoryCharge {
 public:
  enum class Term {
    /// Until it is freed or the run ends, when what is left belongs to the caller.
    Run,
    /// Until it is freed.
    Session,
  };

  MemoryCharge() = default;
  explicit MemoryCharge(std::size_t bytes, Term term = Term::Run);
  MemoryCharge(MemoryCharge&& other) noexcept
      : account_(std::exchange(other.account_, 0)),
        bytes_(other.bytes_),
        promise_(std::exchange(other.promise_, nullptr)) {}
  MemoryCharge& operator=(MemoryCharge&& other) noexcept {
    std::swap(account_, other.account_);
    std::swap(bytes_, other.bytes_);
    std::swap(promise_, other.promise_);
    return *this;
  }
  ~MemoryCharge() {
    if (account_ != 0 || promise_) refund();
  }

  /// Says where the memory is, so that its pages are not counted twice once the system counts them.
  void locate(const void* memory) const;

 private:
  void refund() const;

  /// A number and not a pointer, because memory may outlive its session.
  std::uint64_t account_ = 0;
  std::int64_t bytes_ = 0;
  MemoryPromise* promise_ = nullptr;
};

}  // namespace tercel
