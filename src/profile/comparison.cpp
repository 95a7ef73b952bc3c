#include "profile/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/arithmetic.h"
#include "profile/totals/ascend_names.h"
#include "profile/totals/sums.h"

namespace tercel {
namespace {

bool has_counters(std::string_view name) {
  return name.starts_with("hcom_") || name.starts_with(kExpandedPrefix) || inserted_length(name) > 0;
}

/// `name` with '*' for the counters that differ from one run or compilation to the next.
std::string name_without_counters(std::string_view name) {
  if (const size_t end = name.find("__"); name.starts_with("hcom_") && end != std::string::npos) {
    return fmt::format("{}__*", name.substr(0, end));
  }
  std::string stable;
  const auto keep_without_number = [&](std::string_view text) {
    const size_t end = text.find_last_not_of("0123456789") + 1;
    stable += text.substr(0, end);
    if (end < text.size()) stable += '*';
  };
  while (const size_t length = inserted_length(name)) {
    keep_without_number(name.substr(0, length));
    name.remove_prefix(length);
  }
  if (!name.starts_with(kExpandedPrefix)) return stable.append(name);
  keep_without_number(name);
  return stable;
}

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
};

bool records_types(const TaskTable& table) {
  return std::any_of(table.tasks.begin(), table.tasks.end(),
                     [](const TaskRow& task) { return task.type != TextId::Unknown; });
}

/// Databases list it apart, and `op_statistic.csv` not at all.
bool leaves_out_communication(const TaskTable& table) {
  return !table.communication.empty() || !table.totals.empty();
}

/// Pairs the operators of two tables by name, and by type if both record types. If one has only the sums of
/// its types, the other is summed in the same way.
class OperatorPairs {
 public:
  OperatorPairs(const TaskTable& before, const TaskTable& after)
      : by_type_(records_types(before) && records_types(after)),
        only_types_(by_type_ && !(before.totals.empty() && after.totals.empty())),
        only_compute_(leaves_out_communication(before) || leaves_out_communication(after)),
        slots_(std::bit_ceil(2 * (before.tasks.size() + after.tasks.size())), kFreeSlot) {
    operators_.reserve(std::max(before.texts.size(), after.texts.size()));
    add(before, &ComparedOperator::before);
    add(after, &ComparedOperator::after);
  }

  std::span<const ComparedOperator> all() const { return operators_; }
  bool only_types() const { return only_types_; }
  bool has_skipped_communication() const { return has_skipped_communication_; }

 private:
  static constexpr uint32_t kFreeSlot = UINT32_MAX;

  void add(const TaskTable& table, ComparedSide ComparedOperator::* which) {
    for (size_t i = 0; i < table.tasks.size(); ++i) {
      const TaskRow& task = table.tasks[i];
      if (only_compute_ && is_communication(task, table.texts)) {
        has_skipped_communication_ = true;
        continue;
      }
      std::string_view name = table.texts[only_types_ ? task.type : task.name];
      if (has_counters(name)) name = pooled_names_[pooled_names_.add(name_without_counters(name))];
      ComparedSide& side = pair_of(name, table.texts[task.type]).*which;
      add_total(side.total, total_of_row(table, i));
      if (!table.run) continue;
      side.p10_us += table.run->steps[i].p10_us;
      side.p90_us += table.run->steps[i].p90_us;
    }
  }

  ComparedOperator& pair_of(std::string_view name, std::string_view type) {
    const std::hash<std::string_view> hash;
    for (size_t probe = hash(name) + (by_type_ ? 31 * hash(type) : 0);; ++probe) {
      uint32_t& slot = slots_[probe & (slots_.size() - 1)];
      if (slot == kFreeSlot) {
        slot = static_cast<uint32_t>(operators_.size());
        operators_.push_back({name, type});
      }
      ComparedOperator& pair = operators_[slot];
      if (pair.name != name || (by_type_ && pair.type != type)) continue;
      if (pair.type.empty()) pair.type = type;
      return pair;
    }
  }

  bool by_type_;
  bool only_types_;
  bool only_compute_;
  bool has_skipped_communication_ = false;
  TextPool pooled_names_;
  /// An open hash table of positions in `operators_`. A `TextPool` of the pairs would copy every name.
  std::vector<uint32_t> slots_;
  std::vector<ComparedOperator> operators_;
};

/// Each device's iterations count, since its tasks do.
size_t marked_iterations(const TaskTable& table) {
  std::set<std::pair<std::optional<uint32_t>, uint32_t>> iterations;
  for (const TaskRow& task : table.tasks) {
    if (task.iteration && task.device) iterations.insert({task.device, *task.iteration});
  }
  if (!iterations.empty()) return iterations.size();
  for (const TaskRow& task : table.tasks) {
    if (task.iteration) iterations.insert({std::nullopt, *task.iteration});
  }
  return iterations.size();
}

/// The ratio of task counts that most of the common operators share, if at least three do. Otherwise 1.
double usual_count_ratio(std::span<const ComparedOperator> operators) {
  std::vector<double> ratios;
  for (const auto& [name, type, before, after] : operators) {
    if (before.total.tasks == 0 || after.total.tasks == 0) continue;
    ratios.push_back(static_cast<double>(after.total.tasks) / static_cast<double>(before.total.tasks));
  }
  if (ratios.empty()) return 1;
  const auto middle = ratios.begin() + std::ssize(ratios) / 2;
  std::nth_element(ratios.begin(), middle, ratios.end());
  const int64_t sharing = std::count(ratios.begin(), ratios.end(), *middle);
  return sharing >= 3 && 2 * sharing > std::ssize(ratios) ? *middle : 1;
}

/// How many times as much work the later profile covers.
double length_ratio(const TaskTable& before, const TaskTable& after, const OperatorPairs& pairs) {
  if (before.run && after.run) return 1;
  const size_t earlier = marked_iterations(before);
  const size_t later = marked_iterations(after);
  if (earlier == 0 || later == 0) return usual_count_ratio(pairs.all());
  return static_cast<double>(later) / static_cast<double>(earlier);
}

TaskTotal scaled_total(TaskTotal total, double ratio) {
  if (total.tasks > 0) total.tasks = std::max<int64_t>(1, scaled_amount(total.tasks, ratio));
  if (total.ns) total.ns = scaled_amount(*total.ns, ratio);
  return total;
}

std::optional<OperatorChange::Kind> kind_of_change(const ComparedOperator& pair, const TaskTotal& before,
                                                   bool has_spreads) {
  using Kind = OperatorChange::Kind;
  const TaskTotal& after = pair.after.total;
  if (before.tasks == 0) return Kind::Appeared;
  if (after.tasks == 0) return Kind::Went;
  if (!before.ns || !after.ns) return std::nullopt;
  const int64_t change = std::abs(*after.ns - *before.ns);
  const bool spreads_overlap =
      pair.before.p10_us <= pair.after.p90_us && pair.after.p10_us <= pair.before.p90_us;
  const bool is_noise =
      has_spreads ? spreads_overlap || change <= *before.ns / 20 || change <= 100
                  : change <= *before.ns / 10 || change <= 1000 * std::min(before.tasks, after.tasks);
  if (is_noise) return std::nullopt;
  return *after.ns > *before.ns ? Kind::Slower : Kind::Faster;
}

/// The earlier total, with communication only if the later one has it.
TaskTotal comparable_total(const TaskTable& before, const TaskTable& after) {
  const bool only_compute = leaves_out_communication(after);
  TaskTotal total;
  for (size_t i = 0; i < before.tasks.size(); ++i) {
    if (!only_compute || !is_communication(before.tasks[i], before.texts))
      add_total(total, total_of_row(before, i));
  }
  if (only_compute) return total;
  for (const TaskRow& task : before.communication) add_total(total, {1, task.duration_ns});
  return total;
}

int64_t size_of_change(const OperatorChange& change) {
  return std::abs(change.after.ns.value_or(0) - change.before.ns.value_or(0));
}

void warn_of_differences(ProfileReport& report, const TaskTable& before, const TaskTotal& before_total,
                         double ratio) {
  std::vector<std::string>& warnings = report.warnings;
  for (const std::string& warning : before.warnings) warnings.push_back("in the earlier profile: " + warning);
  if (ratio != 1) {
    warnings.push_back(fmt::format(
        "the profiles cover different numbers of iterations, so the earlier one's times and task counts are "
        "multiplied by {:.4g}",
        ratio));
  }
  if (!before_total.ns || !report.total.ns) {
    warnings.emplace_back("a profile has no times, so the comparison shows only what appeared or went");
  }
  const std::optional<RunProfile>& run = report.table->run;
  if (run.has_value() != before.run.has_value()) {
    warnings.emplace_back(
        "one profile is a Tercel run and the other an Ascend capture, so few operators pair up");
  } else if (run && before.run && run->threads != before.run->threads) {
    warnings.push_back(
        fmt::format("the runs differ in threads: {} before, and {} now", before.run->threads, run->threads));
  }
}

}  // namespace

void compare_with_earlier(ProfileReport& report, const TaskTable& before) {
  const TaskTable& after = *report.table;
  const OperatorPairs pairs(before, after);
  const double ratio = length_ratio(before, after, pairs);
  ProfileComparison comparison{
      .before_title = before.title, .before = comparable_total(before, after), .by_type = pairs.only_types()};
  for (const ComparedOperator& pair : pairs.all()) {
    const TaskTotal earlier = scaled_total(pair.before.total, ratio);
    if (const auto kind = kind_of_change(pair, earlier, before.run && after.run)) {
      comparison.changes.push_back(
          {*kind, std::string(pair.name), std::string(pair.type), earlier, pair.after.total});
    } else {
      ++comparison.unchanged;
    }
  }
  std::stable_sort(
      comparison.changes.begin(), comparison.changes.end(),
      [](const OperatorChange& a, const OperatorChange& b) { return size_of_change(a) > size_of_change(b); });
  comparison.before = scaled_total(comparison.before, ratio);
  warn_of_differences(report, before, comparison.before, ratio);
  if (pairs.has_skipped_communication())
    report.warnings.emplace_back("one profile leaves out communication, so that is not among the changes");
  report.comparison = std::move(comparison);
}

}  // namespace tercel
