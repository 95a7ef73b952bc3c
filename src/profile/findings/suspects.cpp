#include "profile/findings/suspects.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "base/excerpt.h"
#include "base/text.h"
#include "profile/totals/sums.h"

namespace tercel {

Suspects::Suspects(const FindingContext& context, FunctionRef<double(const TaskRow&)> share)
    : context_(context) {
  constexpr uint32_t kUnseen = UINT32_MAX;
  std::vector<uint32_t> positions(context.report.operators.size(), kUnseen);
  suspects_.reserve(positions.size());
  for (const TaskRow& task : context.table.tasks) {
    const double part = share(task);
    if (part <= 0) continue;
    const uint32_t row = context.report.operator_of_task[context.position(task)];
    if (positions[row] == kUnseen) {
      positions[row] = static_cast<uint32_t>(suspects_.size());
      suspects_.push_back({row, &task});
    }
    Suspect& suspect = suspects_[positions[row]];
    const TaskTotal total = total_of_row(context.table, context.position(task));
    add_total(suspect.total, total);
    add_total(total_, total);
    if (!task.duration_ns) continue;
    const int64_t ns = scaled_amount(*task.duration_ns, part);
    add_ns(suspect.at_stake_ns, ns);
    add_ns(at_stake_ns_, ns);
    if (ns > suspect.worst_ns) {
      suspect.worst_ns = ns;
      suspect.worst = &task;
    }
  }
}

bool Suspects::any(FunctionRef<bool(const TaskRow&)> test) const {
  return std::any_of(suspects_.begin(), suspects_.end(),
                     [&](const Suspect& suspect) { return test(*suspect.worst); });
}

std::string Suspects::total_line() const {
  const TaskTable& table = context_.table;
  std::string counts = counted(total_.tasks, table.run ? "step" : "task");
  if (!table.run && table.totals.empty()) counts += " of " + counted(std::ssize(suspects_), "operator");
  if (!total_.ns || context_.compute_ns == 0) return counts;
  return fmt::format("{} took {}, {} of the compute time", counts, nanoseconds_text(*total_.ns),
                     share_text(*total_.ns, context_.compute_ns));
}

Finding Suspects::finding(std::string kind, std::string title, std::string next_step,
                          FunctionRef<std::string(const TaskRow&)> detail) const {
  Finding found{std::move(kind), std::move(title), at_stake_ns_, {total_line()}, std::move(next_step)};
  std::vector<Suspect> cited(std::min(kMostCited, suspects_.size()));
  std::partial_sort_copy(
      suspects_.begin(), suspects_.end(), cited.begin(), cited.end(), [](const Suspect& a, const Suspect& b) {
        return std::tie(b.at_stake_ns, a.operator_row) < std::tie(a.at_stake_ns, b.operator_row);
      });
  for (const Suspect& suspect : cited) {
    std::vector<std::string> facts;
    if (suspect.total.ns) facts.push_back(nanoseconds_text(*suspect.total.ns));
    if (suspect.total.tasks > 1) facts.push_back(counted(suspect.total.tasks, "task"));
    std::string line = evidence_text(context_.table.texts[suspect.worst->name]);
    if (!facts.empty()) line += fmt::format(" ({})", join(facts));
    if (const std::string more = detail(*suspect.worst); !more.empty()) line += ": " + more;
    found.evidence.push_back(std::move(line));
  }

  std::vector<const TaskRow*> worst(context_.report.operators.size());
  for (const Suspect& suspect : suspects_) worst[suspect.operator_row] = suspect.worst;
  for (uint32_t row = 0; row < worst.size(); ++row) {
    if (worst[row] == nullptr) continue;
    found.operators.push_back(row);
    found.worst_tasks.push_back(static_cast<uint32_t>(context_.position(*worst[row])));
  }
  return found;
}

std::string evidence_text(std::string_view text) {
  constexpr size_t kKeptAtEachEnd = 48;
  if (text.size() <= 2 * kKeptAtEachEnd + 3) return std::string(text);
  size_t head = kKeptAtEachEnd;
  size_t tail = text.size() - kKeptAtEachEnd;
  while (head > 0 && is_utf8_continuation(text[head])) --head;
  while (tail < text.size() && is_utf8_continuation(text[tail])) ++tail;
  return fmt::format("{}...{}", text.substr(0, head), text.substr(tail));
}

std::string evidence_inputs(const TaskRow& task, const TextPool& texts) {
  const std::string_view shapes = texts[task.inputs.shapes];
  return shapes.empty() ? "" : "inputs " + evidence_text(shapes);
}

std::string evidence_types(const TaskRow& task, const TextPool& texts) {
  std::string detail = evidence_text(texts[task.type]);
  const std::string_view from = texts[task.inputs.types];
  const std::string_view to = texts[task.outputs.types];
  if (!from.empty()) detail += fmt::format("{}of {}", detail.empty() ? "" : " ", evidence_text(from));
  if (!from.empty() && !to.empty()) detail += " to " + evidence_text(to);
  return detail;
}

}  // namespace tercel
