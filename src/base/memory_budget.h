#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tercel {

/// The most memory that a session's weights and all its runs may take together.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::int64_t limit);

  /// Counts memory that no `MemoryCharge` can follow, such as the characters of strings, until the run ends.
  /// Throws if the budget in force on this thread does not allow it.
  static void charge_for_the_run(std::size_t bytes);

  /// Puts a budget in force on this thread, for one load or run.
  class Scope {
   public:
    /// All that a load leaves allocated stays charged.
    enum class Work { Load, Run };

    Scope(MemoryBudget& budget, Work work);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    friend class MemoryBudget;
    friend class MemoryCharge;

    MemoryBudget& budget_;
    std::uint64_t account_;
    /// What this run has charged to its own account.
    std::int64_t outstanding_ = 0;
    Scope* outer_;
  };

 private:
  friend class MemoryCharge;

  void take(std::int64_t bytes);

  std::int64_t limit_;
  std::uint64_t account_;
  std::atomic<std::int64_t> used_ = 0;
};

}  // namespace tercel
