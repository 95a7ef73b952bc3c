#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace tercel {

/// Counts some memory against the budget that is in force on this thread, if any: see memory_budget.h.
/// Make it before allocating, since it throws if the budget does not allow the memory.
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
      : account_(std::exchange(other.account_, 0)), bytes_(other.bytes_) {}
  MemoryCharge& operator=(MemoryCharge&& other) noexcept {
    std::swap(account_, other.account_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryCharge() {
    if (account_ != 0) refund();
  }

 private:
  void refund() const;

  /// A number and not a pointer, because memory may outlive its session.
  std::uint64_t account_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace tercel
