#include "profile/compare/operator_pairs.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "profile/totals/ascend_names.h"
#include "profile/totals/sums.h"

namespace tercel {
namespace {

constexpr uint32_t kFreePairSlot = UINT32_MAX;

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

bool records_types(const TaskTable& table) {
  return std::any_of(table.tasks.begin(), table.tasks.end(),
                     [](const TaskRow& task) { return task.type != TextId::Unknown; });
}

}  // namespace

OperatorPairs::OperatorPairs(const TaskTable& before, const TaskTable& after, bool only_compute)
    : has_types_(records_types(before) && records_types(after)),
      only_types_(has_types_ && !(before.totals.empty() && after.totals.empty())),
      only_compute_(only_compute),
      slots_(std::bit_ceil(2 * (before.tasks.size() + after.tasks.size())), kFreePairSlot) {
  operators_.reserve(std::max(before.texts.size(), after.texts.size()));
  add(before, &ComparedOperator::before);
  add(after, &ComparedOperator::after);
}

void OperatorPairs::add(const TaskTable& table, ComparedSide ComparedOperator::* which) {
  for (size_t i = 0; i < table.tasks.size(); ++i) {
    const TaskRow& task = table.tasks[i];
    if (only_compute_ && is_communication(task, table.texts)) {
      has_skipped_communication_ = true;
      pair_of_task_.emplace_back();
      continue;
    }
    std::string_view name = table.texts[only_types_ ? task.type : task.name];
    if (has_counters(name)) name = pooled_names_[pooled_names_.add(name_without_counters(name))];
    const uint32_t position = find_or_add(name, table.texts[task.type]);
    pair_of_task_.emplace_back(position);
    ComparedSide& side = operators_[position].*which;
    add_total(side.total, total_of_row(table, i));
    if (!table.run) continue;
    side.p10_us += table.run->steps[i].p10_us;
    side.p90_us += table.run->steps[i].p90_us;
  }
}

uint32_t OperatorPairs::find_or_add(std::string_view name, std::string_view type) {
  const std::hash<std::string_view> hash;
  for (size_t probe = hash(name) + (has_types_ ? 31 * hash(type) : 0);; ++probe) {
    uint32_t& slot = slots_[probe & (slots_.size() - 1)];
    if (slot == kFreePairSlot) {
      slot = static_cast<uint32_t>(operators_.size());
      operators_.push_back({name, type});
    }
    ComparedOperator& pair = operators_[slot];
    if (pair.name != name || (has_types_ && pair.type != type)) continue;
    if (pair.type.empty()) pair.type = type;
    return slot;
  }
}

}  // namespace tercel
