// What a table of tasks comes to. The writers only present this; they compute nothing.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/task_table.h"

namespace tercel {

struct ModelDef;

/// Some tasks, and the sum of their durations if any is recorded.
struct TaskTotal {
  std::int64_t tasks = 0;
  std::optional<std::int64_t> ns;
};

struct LabelledTotal {
  TextId label = TextId::Unknown;
  TaskTotal total;
};

/// The tasks of one name, type and state. In a run of ours, each step is an operator of its own.
struct OperatorRow {
  /// The longest of them, whose name, type, state, core and shapes stand for all: a position in the table.
  std::uint32_t example = 0;
  TaskTotal total;
  std::optional<std::int64_t> median_ns;
  std::optional<std::int64_t> min_ns;
  std::optional<std::int64_t> max_ns;
  /// Whether its shapes really changed from one execution to another. Absent if the capture cannot tell.
  std::optional<bool> shapes_varied;
  /// The model's nodes that it matches.
  std::vector<std::string> nodes;
  /// Why it is dynamic, from the model or from our own run. Empty if it is not, or if nothing says.
  std::string cause;
};

/// An idle gap that a finding's evidence names.
struct CitedGap {
  std::optional<std::uint32_t> device;
  /// From the first start of all, as on the timeline.
  std::int64_t start_ns = 0;
  std::int64_t ns = 0;
  /// The task that ends it: a position in the table.
  std::uint32_t task_after = 0;
};

struct Finding {
  /// A stable name for programs: "dynamic_shapes", "ai_cpu", "idle_gaps".
  std::string kind;
  std::string title;
  std::optional<std::int64_t> at_stake_ns;
  std::vector<std::string> evidence;
  std::string next_step;
  /// Positions in `ProfileReport::operators`, the longest first.
  std::vector<std::uint32_t> operators;
  /// For each of those, the task that is most at fault: a position in the table.
  std::vector<std::uint32_t> worst_tasks;
  /// The longest first. They are the last lines of `evidence`.
  std::vector<CitedGap> gaps;
};

struct ModelMatch {
  /// How many of the report's operators were found in the model.
  std::int64_t matched = 0;
  /// The options that pin the input dimensions behind the dynamic operators. Empty if there are none.
  std::string tercel_options;
  std::string atc_options;
};

struct OperatorChange {
  enum class Kind { Slower, Faster, Appeared, Went };

  Kind kind = Kind::Slower;
  /// Those of the main operator, if several stand for the same nodes.
  std::string name;
  std::string type;
  TaskTotal before;
  TaskTotal after;
  /// The model's nodes that the operators on both sides stand for, if they are known.
  std::vector<std::string> nodes;
};

struct TypeChange {
  std::string type;
  TaskTotal before;
  TaskTotal after;
};

struct ProfileComparison {
  std::string before_title;
  std::string before_path;
  /// Both have communication, or neither has.
  TaskTotal before;
  TaskTotal after;
  /// Each has the largest change of time first. There are no types unless both profiles record them.
  std::vector<OperatorChange> changes;
  std::vector<TypeChange> types;
  std::int64_t unchanged = 0;
  /// Whether types were compared in place of operators, because a profile has only sums.
  bool by_type = false;
};

struct ProfileReport {
  std::shared_ptr<const TaskTable> table;
  /// The table's warnings, and the report's own.
  std::vector<std::string> warnings;

  TaskTotal total;
  /// From the first start to the last end, and the part of that in which some task ran.
  std::optional<std::int64_t> elapsed_ns;
  std::optional<std::int64_t> busy_ns;

  TaskTotal static_tasks;
  TaskTotal dynamic_tasks;
  TaskTotal unknown_tasks;
  /// Each of these has the longest first.
  std::vector<LabelledTotal> types;
  std::vector<LabelledTotal> cores;
  std::vector<OperatorRow> operators;
  /// For each task, its position in `operators`.
  std::vector<std::uint32_t> operator_of_task;

  /// The most time at stake first.
  std::vector<Finding> findings;
  std::optional<ModelMatch> model;
  std::optional<ProfileComparison> comparison;
};

/// `model` and `against` may be null. `against` is the earlier profile.
ProfileReport make_report(std::shared_ptr<const TaskTable> table, const ModelDef* model,
                          const TaskTable* against);

}  // namespace tercel
