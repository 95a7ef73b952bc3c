#include "base/memory_budget.h"

#include <algorithm>

#include "base/error.h"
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

}  // namespace

MemoryBudget::MemoryBudget(std::int64_t limit) : limit_(limit), account_(new_memory_account()) {}

void MemoryBudget::take(std::int64_t bytes) {
  std::int64_t used = used_.load();
  while (bytes <= limit_ - used) {
    if (used_.compare_exchange_weak(used, used + bytes)) return;
  }
  fail(ErrorCode::LimitExceeded,
       "it needs {} more bytes, but {} of the memory budget's {} are in use; raise the budget", bytes, used,
       limit_);
}

void MemoryBudget::charge_for_the_run(std::size_t bytes) {
  Scope* const scope = budget_in_force();
  if (!scope) return;
  scope->budget_.take(static_cast<std::int64_t>(bytes));
  if (scope->account_ != scope->budget_.account_) scope->outstanding_ += static_cast<std::int64_t>(bytes);
}

MemoryBudget::Scope::Scope(MemoryBudget& budget, Work work)
    : budget_(budget),
      account_(work == Work::Load ? budget.account_ : new_memory_account()),
      outer_(std::exchange(budget_in_force(), this)) {}

MemoryBudget::Scope::~Scope() {
  budget_.used_ -= outstanding_;
  budget_in_force() = outer_;
}

MemoryCharge::MemoryCharge(std::size_t bytes, Term term) {
  MemoryBudget::Scope* const scope = budget_in_force();
  if (!scope) return;
  // Many tiny tensors cost more for their shapes and handles than for their elements.
  constexpr std::size_t kLeastBytes = 256;
  bytes_ = static_cast<std::int64_t>(std::clamp<std::size_t>(bytes, kLeastBytes, PTRDIFF_MAX));
  scope->budget_.take(bytes_);
  account_ = term == Term::Session ? scope->budget_.account_ : scope->account_;
  if (account_ != scope->budget_.account_) scope->outstanding_ += bytes_;
}

void MemoryCharge::refund() const {
  MemoryBudget::Scope* const scope = budget_in_force();
  if (!scope || (account_ != scope->account_ && account_ != scope->budget_.account_)) return;
  scope->budget_.used_ -= bytes_;
  if (account_ != scope->budget_.account_) scope->outstanding_ -= bytes_;
}

}  // namespace tercel
