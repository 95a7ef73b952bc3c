// Finds which operators of two profiles do the same work.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "profile/report.h"

namespace tercel {

/// What one profile has of an operator. The spread is known for runs of ours.
struct ComparedSide {
  TaskTotal total;
  double p10_us = 0;
  double p90_us = 0;
};

struct ComparedOperator {
  std::string_view name;
  std::string_view type;
  ComparedSide before;
  ComparedSide after;
  /// The model's nodes that it stands for. `group_by_nodes` fills them in.
  std::vector<std::string> nodes;
};

/// Pairs the operators of two tables by name, and by type if both record types. If one has only the sums of
/// its types, the other is summed in the same way. The texts are those of the tables, or its own.
class OperatorPairs {
 public:
  OperatorPairs(const TaskTable& before, const TaskTable& after, bool only_compute);

  std::vector<ComparedOperator>& all() { return operators_; }
  /// The position in `all` of each of the earlier table's tasks, and then of the later one's.
  std::span<const std::optional<std::uint32_t>> pair_of_task() const { return pair_of_task_; }
  bool has_types() const { return has_types_; }
  bool only_types() const { return only_types_; }
  bool has_skipped_communication() const { return has_skipped_communication_; }

 private:
  void add(const TaskTable& table, ComparedSide ComparedOperator::* which);
  std::uint32_t find_or_add(std::string_view name, std::string_view type);

  bool has_types_;
  bool only_types_;
  bool only_compute_;
  bool has_skipped_communication_ = false;
  TextPool pooled_names_;
  /// An open hash table of positions in `operators_`. A `TextPool` of the pairs would copy every name.
  std::vector<std::uint32_t> slots_;
  std::vector<ComparedOperator> operators_;
  std::vector<std::optional<std::uint32_t>> pair_of_task_;
};

}  // namespace tercel
