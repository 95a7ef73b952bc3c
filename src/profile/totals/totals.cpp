#include "profile/totals/totals.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/arithmetic.h"
#include "profile/totals/sums.h"
#include "profile/totals/variation.h"

namespace tercel {
namespace {

constexpr uint32_t kNoGroup = UINT32_MAX;

class LabelSums {
 public:
  explicit LabelSums(const TextPool& texts) : position_(texts.size(), kNoGroup) {}

  void add(TextId label, const TaskTotal& total) {
    uint32_t& position = position_[static_cast<size_t>(label)];
    if (position == kNoGroup) {
      position = static_cast<uint32_t>(sums_.size());
      sums_.push_back({label});
    }
    add_total(sums_[position].total, total);
  }

  std::vector<LabelledTotal> longest_first() && {
    std::stable_sort(sums_.begin(), sums_.end(), [](const LabelledTotal& a, const LabelledTotal& b) {
      return std::tie(a.total.ns, a.total.tasks) > std::tie(b.total.ns, b.total.tasks);
    });
    return std::move(sums_);
  }

 private:
  std::vector<uint32_t> position_;
  std::vector<LabelledTotal> sums_;
};

/// For each task, the first one of its name, type and state.
std::vector<uint32_t> first_tasks_alike(const TaskTable& table) {
  std::vector<uint32_t> firsts(table.tasks.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  if (table.run || !table.totals.empty()) return firsts;
  // Nearly all names have one type and state, so only the rest need a search.
  std::vector<uint32_t> by_name(table.texts.size(), kNoGroup);
  std::map<std::tuple<TextId, TextId, ShapeState>, uint32_t> others;
  for (uint32_t i = 0; i < firsts.size(); ++i) {
    const TaskRow& task = table.tasks[i];
    uint32_t& named = by_name[static_cast<size_t>(task.name)];
    if (named == kNoGroup) named = i;
    const bool alike = table.tasks[named].type == task.type && table.tasks[named].state == task.state;
    firsts[i] = alike ? named : others.try_emplace({task.name, task.type, task.state}, i).first->second;
  }
  return firsts;
}

/// Fills `operator_of_task`, and returns how many operators there are.
size_t rank_operators(ProfileReport& report) {
  struct Group {
    int64_t ns;
    uint32_t first_task;
  };
  const std::vector<TaskRow>& tasks = report.table->tasks;
  std::vector<uint32_t> firsts = first_tasks_alike(*report.table);
  std::vector<uint32_t> position(tasks.size());
  std::vector<Group> groups;
  groups.reserve(tasks.size());
  for (uint32_t i = 0; i < tasks.size(); ++i) {
    if (firsts[i] == i) {
      position[i] = static_cast<uint32_t>(groups.size());
      groups.push_back({0, i});
    }
    add_ns(groups[position[firsts[i]]].ns, tasks[i].duration_ns.value_or(0));
  }
  std::stable_sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) { return a.ns > b.ns; });
  for (uint32_t rank = 0; rank < groups.size(); ++rank) position[groups[rank].first_task] = rank;
  for (uint32_t& first : firsts) first = position[first];
  report.operator_of_task = std::move(firsts);
  return groups.size();
}

int64_t median_duration(std::vector<int64_t>& durations) {
  const auto middle = durations.begin() + std::ssize(durations) / 2;
  std::nth_element(durations.begin(), middle, durations.end());
  if (durations.size() % 2 == 1) return *middle;
  return std::midpoint(*std::max_element(durations.begin(), middle), *middle);
}

OperatorRow operator_row_of(const TaskTable& table, std::span<const uint32_t> tasks,
                            std::vector<int64_t>& durations) {
  OperatorRow row{.example = tasks.front()};
  if (!table.totals.empty()) {
    row.total = total_of_row(table, row.example);
    row.min_ns = table.totals[row.example].min_ns;
    row.max_ns = table.totals[row.example].max_ns;
    return row;
  }
  durations.clear();
  for (const uint32_t position : tasks) {
    const TaskRow& task = table.tasks[position];
    add_total(row.total, total_of_row(table, position));
    if (!task.duration_ns) continue;
    durations.push_back(*task.duration_ns);
    if (!row.min_ns || task.duration_ns < row.min_ns) row.min_ns = task.duration_ns;
    if (task.duration_ns > row.max_ns) {
      row.max_ns = task.duration_ns;
      row.example = position;
    }
  }
  if (!durations.empty()) row.median_ns = median_duration(durations);
  if (table.run) {
    row.nodes = table.run->steps[row.example].nodes;
    row.cause = table.run->steps[row.example].dynamic_cause;
  }
  return row;
}

}  // namespace

void add_up_tasks(ProfileReport& report) {
  const TaskTable& table = *report.table;
  LabelSums types(table.texts);
  LabelSums cores(table.texts);
  for (size_t i = 0; i < table.tasks.size(); ++i) {
    const TaskRow& task = table.tasks[i];
    const TaskTotal total = total_of_row(table, i);
    add_total(report.total, total);
    add_total(task.state == ShapeState::Static    ? report.static_tasks
              : task.state == ShapeState::Dynamic ? report.dynamic_tasks
                                                  : report.unknown_tasks,
              total);
    types.add(task.type, total);
    cores.add(task.core, total);
  }
  report.types = std::move(types).longest_first();
  report.cores = std::move(cores).longest_first();
  if (report.total.ns == kLongestNs) {
    report.warnings.emplace_back(
        "the durations add up to more than 292 years, so their sums are cut off there");
  }
}

void list_operators(ProfileReport& report) {
  const TaskTable& table = *report.table;
  const size_t count = rank_operators(report);
  // A counting sort puts each operator's tasks together, and leaves `starts` true to its name.
  std::vector<uint32_t> starts(count + 1);
  for (const uint32_t rank : report.operator_of_task) ++starts[rank];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<uint32_t> sorted(table.tasks.size());
  for (auto i = static_cast<uint32_t>(sorted.size()); i-- > 0;)
    sorted[--starts[report.operator_of_task[i]]] = i;

  VariationJudge judge(table);
  std::vector<int64_t> durations;
  report.operators.reserve(count);
  for (size_t rank = 0; rank < count; ++rank) {
    // With a million names, the tasks come in no order that a cache could foresee.
    if (constexpr size_t kAhead = 16; rank + kAhead < count) {
      const TaskRow& coming = table.tasks[sorted[starts[rank + kAhead]]];
      __builtin_prefetch(&coming.state);
      __builtin_prefetch(&coming.duration_ns);
    }
    const std::span tasks = std::span(sorted).subspan(starts[rank], starts[rank + 1] - starts[rank]);
    report.operators.push_back(operator_row_of(table, tasks, durations));
    report.operators.back().shapes_varied = judge.varied(tasks);
  }
}

}  // namespace tercel
