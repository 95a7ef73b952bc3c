// Sums of durations, which are never negative. They stop at the largest int64 and so cannot overflow.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "profile/report.h"

namespace tercel {

inline constexpr std::int64_t kLongestNs = std::numeric_limits<std::int64_t>::max();

inline void add_ns(std::int64_t& sum, std::int64_t more) {
  sum = more > kLongestNs - sum ? kLongestNs : sum + more;
}

inline void add_ns(std::optional<std::int64_t>& sum, std::optional<std::int64_t> more) {
  if (more) add_ns(sum ? *sum : sum.emplace(0), *more);
}

inline void add_total(TaskTotal& sum, const TaskTotal& more) {
  sum.tasks += more.tasks;
  add_ns(sum.ns, more.ns);
}

/// One task, unless the source has only sums.
inline TaskTotal total_of_row(const TaskTable& table, std::size_t position) {
  return {table.totals.empty() ? 1 : table.totals[position].count, table.tasks[position].duration_ns};
}

inline std::int64_t scaled_amount(std::int64_t amount, double factor) {
  if (factor == 1) return amount;
  const double product = static_cast<double>(amount) * factor + 0.5;
  return product < static_cast<double>(kLongestNs) ? static_cast<std::int64_t>(product) : kLongestNs;
}

}  // namespace tercel
