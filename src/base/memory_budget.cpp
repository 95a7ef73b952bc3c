#include "base/memory_budget.h"

#include <algorithm>

#include "base/error.h"
#include "base/machine_memory.h"
#include "base/memory_charge.h"

namespace tercel {
namespace {

MemoryBudget::Scope*& budget_in_force() {
  thread_local MemoryBudget::Scope* scope = nullptr;
  return scope;
}

std::uint64_t new_memory_account() {
  static std::atomic<std::uint64_t> accounts = 0;
  return ++accounts;
}

/// Less than this is not worth a lock.
constexpr std::size_t kLeastMachineCharge = 64 << 10;

void take_from_machine(std::size_t bytes) {
  thread_local std::size_t untold = 0;
  untold += bytes;
  if (untold >= kLeastMachineCharge) MachineMemory::of_process().take(std::exchange(untold, 0));
}

}  // namespace

MemoryBudget::MemoryBudget(std::int64_t limit) : limit_(limit), account_(new_memory_account()) {}

void MemoryBudget::take(std::int64_t bytes) {
  std::int64_t used = used_.load();
  do {
    if (bytes > limit_ - used) {
      throw MemoryRefusal(
          fmt::format("it needs {} more bytes, but {} of the memory budget's {} are in use; raise the budget",
                      bytes, used, limit_));
    }
  } while (!used_.compare_exchange_weak(used, used + bytes));
  std::int64_t peak = peak_.load();
  while (peak < used + bytes && !peak_.compare_exchange_weak(peak, used + bytes)) {
  }
}

void MemoryBudget::charge_for_the_run(std::size_t bytes) {
  if (Scope* const scope = budget_in_force()) {
    scope->budget_.take(static_cast<std::int64_t>(bytes));
    if (scope->account_ != scope->budget_.account_) scope->outstanding_ += static_cast<std::int64_t>(bytes);
  }
  take_from_machine(bytes);
}

void MemoryBudget::charge_for_the_load(std::size_t bytes) {
  if (Scope* const scope = budget_in_force()) {
    scope->budget_.take(static_cast<std::int64_t>(bytes));
    scope->outstanding_ += static_cast<std::int64_t>(bytes);
  }
  take_from_machine(bytes);
}

MemoryBudget::Scope::Scope(MemoryBudget& budget, Work work)
    : budget_(budget),
      account_(work == Work::Load ? budget.account_ : new_memory_account()),
      outer_(std::exchange(budget_in_force(), this)) {}

MemoryBudget::Scope::~Scope() {
  budget_.used_ -= outstanding_;
  budget_in_force() = outer_;
}

// It delegates, so that the destructor refunds the budget if the machine refuses.
MemoryCharge::MemoryCharge(std::size_t bytes, Term term) : MemoryCharge() {
  // Many tiny tensors cost more for their shapes and handles than for their elements.
  constexpr std::size_t kLeastBytes = 256;
  bytes = std::clamp<std::size_t>(bytes, kLeastBytes, PTRDIFF_MAX);
  if (MemoryBudget::Scope* const scope = budget_in_force()) {
    bytes_ = static_cast<std::int64_t>(bytes);
    scope->budget_.take(bytes_);
    account_ = term == Term::Session ? scope->budget_.account_ : scope->account_;
    if (account_ != scope->budget_.account_) scope->outstanding_ += bytes_;
  }
  if (bytes < kLeastMachineCharge) {
    take_from_machine(bytes);
  } else {
    promise_ = MachineMemory::of_process().promise(bytes);
  }
}

void MemoryCharge::locate(const void* memory) const {
  if (promise_) MachineMemory::of_process().locate(promise_, memory);
}

void MemoryCharge::refund() const {
  if (promise_) MachineMemory::of_process().release(promise_);
  MemoryBudget::Scope* const scope = budget_in_force();
  if (!scope || (account_ != scope->account_ && account_ != scope->budget_.account_)) return;
  scope->budget_.used_ -= bytes_;
  if (account_ != scope->budget_.account_) scope->outstanding_ -= bytes_;
}

}  // namespace tercel
