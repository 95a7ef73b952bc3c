#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "profile/task_table.h"

namespace tercel {

/// Tells whether an operator's shapes really changed. Several shapes under one name do not show that, since
/// in eager mode a name stands for all the places that call its kernel.
class VariationJudge {
 public:
  explicit VariationJudge(const TaskTable& table);

  /// `tasks` are those of one operator, in the table's order. Absent if the capture cannot tell.
  std::optional<bool> varied(std::span<const std::uint32_t> tasks);

 private:
  struct Call {
    /// Its capture in the upper half, and its number in the lower.
    std::int64_t device;
    std::int64_t iteration;
    /// Its position in the table if it has no iteration. Otherwise 0, so that it sorts by shapes.
    std::int64_t order;
    std::uint64_t shapes;

    auto operator<=>(const Call&) const = default;
  };

  static std::optional<bool> across_iterations(std::span<const Call> calls);
  static bool repeats(std::span<const Call> calls);

  const TaskTable& table_;
  bool eager_;
  std::vector<Call> calls_;
};

}  // namespace tercel
