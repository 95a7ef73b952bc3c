#include "profile/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "profile/compare/node_groups.h"
#include "profile/totals/ascend_names.h"
#include "profile/totals/sums.h"

namespace tercel {
namespace {

/// Whether the two record communication so differently that it cannot be paired.
bool differ_in_communication(const TaskTable& before, const TaskTable& after) {
  const auto lacks_it = [](const TaskTable& table) {
    return !table.communication.empty() || !table.totals.empty();
  };
  return lacks_it(before) || lacks_it(after) || before.has_whole_collectives != after.has_whole_collectives;
}

/// Each device's iterations count, since its tasks do.
size_t marked_iterations(const TaskTable& table) {
  std::set<std::pair<CapturedDevice, uint32_t>> iterations;
  for (const TaskRow& task : table.tasks) {
    if (task.iteration && task.device) iterations.insert({captured_device(task), *task.iteration});
  }
  if (!iterations.empty()) return iterations.size();
  for (const TaskRow& task : table.tasks) {
    if (task.iteration) iterations.insert({captured_device(task), *task.iteration});
  }
  return iterations.size();
}

/// The ratio of task counts that most of the common operators share, if at least three do. Otherwise 1.
double usual_count_ratio(std::span<const ComparedOperator> operators) {
  std::vector<double> ratios;
  for (const auto& [name, type, before, after, nodes] : operators) {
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
double length_ratio(const TaskTable& before, const TaskTable& after,
                    std::span<const ComparedOperator> pairs) {
  if (before.run && after.run) return 1;
  const size_t earlier = marked_iterations(before);
  const size_t later = marked_iterations(after);
  if (earlier == 0 || later == 0) return usual_count_ratio(pairs);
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

struct SplitTotal {
  TaskTotal compute;
  TaskTotal communication;

  TaskTotal compared(bool only_compute) const {
    TaskTotal total = compute;
    if (!only_compute) add_total(total, communication);
    return total;
  }
};

SplitTotal split_total(const TaskTable& table) {
  SplitTotal total;
  for (size_t i = 0; i < table.tasks.size(); ++i) {
    add_total(is_communication(table.tasks[i], table.texts) ? total.communication : total.compute,
              total_of_row(table, i));
  }
  for (const TaskRow& task : table.communication) add_total(total.communication, {1, task.duration_ns});
  return total;
}

template <class Change>
void put_largest_first(std::vector<Change>& changes) {
  const auto size = [](const Change& change) {
    return std::abs(change.after.ns.value_or(0) - change.before.ns.value_or(0));
  };
  std::stable_sort(changes.begin(), changes.end(),
                   [&](const Change& a, const Change& b) { return size(a) > size(b); });
}

std::vector<TypeChange> changes_by_type(std::span<const ComparedOperator> pairs, double ratio) {
  std::map<std::string_view, std::pair<TaskTotal, TaskTotal>> sums;
  for (const ComparedOperator& pair : pairs) {
    auto& [before, after] = sums[pair.type];
    add_total(before, pair.before.total);
    add_total(after, pair.after.total);
  }
  std::vector<TypeChange> types;
  types.reserve(sums.size());
  for (const auto& [type, sum] : sums)
    types.push_back({std::string(type), scaled_total(sum.first, ratio), sum.second});
  return types;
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

void compare_with_earlier(ProfileReport& report, const TaskTable& before, const ModelDef* model) {
  const TaskTable& after = *report.table;
  OperatorPairs pairs(before, after, differ_in_communication(before, after));
  const double ratio = length_ratio(before, after, pairs.all());
  // What an earlier database lists apart can join its total, to match a later total that has it.
  const bool only_compute = !after.communication.empty() ||
                            before.has_whole_collectives != after.has_whole_collectives ||
                            !before.totals.empty() || !after.totals.empty();
  const SplitTotal earlier_total = split_total(before);
  const SplitTotal later_total = split_total(after);
  ProfileComparison comparison{.before_title = before.title,
                               .before_path = before.path,
                               .before = scaled_total(earlier_total.compared(only_compute), ratio),
                               .after = later_total.compared(only_compute),
                               .by_type = pairs.only_types()};
  if (pairs.has_types()) {
    comparison.types = changes_by_type(pairs.all(), ratio);
    // So that the types add up to the totals.
    if (!only_compute && !before.communication.empty()) {
      comparison.types.push_back(
          {"communication", scaled_total(earlier_total.communication, ratio), later_total.communication});
    }
    put_largest_first(comparison.types);
  }
  group_by_nodes(pairs, before, after, model);
  for (ComparedOperator& pair : pairs.all()) {
    const TaskTotal earlier = scaled_total(pair.before.total, ratio);
    if (const auto kind = kind_of_change(pair, earlier, before.run && after.run)) {
      comparison.changes.push_back({*kind, std::string(pair.name), std::string(pair.type), earlier,
                                    pair.after.total, std::move(pair.nodes)});
    } else {
      ++comparison.unchanged;
    }
  }
  put_largest_first(comparison.changes);
  warn_of_differences(report, before, comparison.before, ratio);
  if (pairs.has_skipped_communication())
    report.warnings.emplace_back("one profile leaves out communication, so that is not among the changes");
  report.comparison = std::move(comparison);
}

}  // namespace tercel
