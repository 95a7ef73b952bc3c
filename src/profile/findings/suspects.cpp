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
    add_task(suspect.total, task);
    add_task(total_, task);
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

std::string Suspects::total_line() const {
  const std::string counts = context_.table.run ? counted(total_.tasks, "step")
                                                : fmt::format("{} of {}", counted(total_.tasks, "task"),
                                                              counted(std::ssize(suspects_), "operator"));
  if (!total_.ns || context_.compute_ns == 0) return counts;
  return fmt::format("{} took {}, {} of the compute time", counts, evidence_time(*total_.ns),
                     evidence_share(*total_.ns, context_.compute_ns));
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
    if (suspect.total.ns) facts.push_back(evidence_time(*suspect.total.ns));
    if (suspect.total.tasks > 1) facts.push_back(counted(suspect.total.tasks, "task"));
    std::string line = evidence_text(context_.table.texts[suspect.worst->name]);
    if (!facts.empty()) line += fmt::format(" ({})", join(facts));
    if (const std::string more = detail(*suspect.worst); !more.empty()) line += ": " + more;
    found.evidence.push_back(std::move(line));
  }

  std::vector<bool> is_suspect(context_.report.operators.size());
  for (const Suspect& suspect : suspects_) is_suspect[suspect.operator_row] = true;
  for (uint32_t row = 0; row < is_suspect.size(); ++row) {
    if (is_suspect[row]) found.operators.push_back(row);
  }
  return found;
}

std::string evidence_time(int64_t ns) {
  const auto time = static_cast<double>(ns);
  if (time < 999.5e3) return fmt::format("{:.3g} us", time / 1e3);
  if (time < 999.5e6) return fmt::format("{:.3g} ms", time / 1e6);
  return fmt::format("{:.2f} s", time / 1e9);
}

std::string evidence_share(int64_t part, int64_t whole) {
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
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

std::string pinning_advice(const ProfileReport& report) {
  if (!report.model) {
    return "Give the ONNX file to `tercel report --model` to see the input dimensions behind them, and the "
           "options that pin those.";
  }
  const ModelMatch& model = *report.model;
  if (model.tercel_options.empty()) return "No input dimension of the model was found behind them.";
  std::string advice = fmt::format("Pin the inputs with `tercel convert IN OUT {}`", model.tercel_options);
  if (!report.table->run) advice += fmt::format(", or give atc `{}`", model.atc_options);
  const bool has_placeholder = model.tercel_options.find('<') != std::string::npos;
  return advice + (has_placeholder ? ", with a size in place of each <name>." : ".");
}

}  // namespace tercel
