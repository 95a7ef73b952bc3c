#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tercel {

/// The most memory that a session's load, or what it keeps and all its runs together, may take.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::int64_t limit);

  /// Counts memory that no `MemoryCharge` can follow, such as the characters of strings, until the run ends.
  /// Throws if the machine, or the budget in force on this thread, does not allow it.
  static void charge_for_the_run(std::size_t bytes);
  /// The same for what a load needs only while it lasts, such as the graph.
  static void charge_for_the_load(std::size_t bytes);

  std::int64_t used() const { return used_; }
  /// The most that has been in use.
  std::int64_t peak() const { return peak_; }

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
    /// What is given back when this load or run ends.
    std::int64_t outstanding_ = 0;
    Scope* outer_;
  };

 private:
  friend class MemoryCharge;

  void take(std::int64_t bytes);

  std::int64_t limit_;
  std::uint64_t account_;
  std::atomic<std::int64_t> used_ = 0;
  std::atomic<std::int64_t> peak_ = 0;
};

}  // namespace tercel
