// What most rules share: picking out tasks, and citing the worst of their operators.
#pragma once

#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/units.h"
#include "profile/findings/rules.h"

namespace tercel {

/// How many operators or gaps a finding's evidence names.
inline constexpr std::size_t kMostCited = 5;

class Suspects {
 public:
  /// `share` gives the part of a task's time that is at stake, and 0 for a task that is not at fault.
  Suspects(const FindingContext& context, FunctionRef<double(const TaskRow&)> share);

  bool empty() const { return suspects_.empty(); }
  std::optional<std::int64_t> at_stake_ns() const { return at_stake_ns_; }

  /// Whether `test` holds for the worst task of some operator, so that advice can fit the evidence.
  bool any(FunctionRef<bool(const TaskRow&)> test) const;

  /// Has a line of evidence for the total, and one for each of the worst operators. There, `detail` says what
  /// is wrong with the operator's worst task.
  Finding finding(std::string kind, std::string title, std::string next_step,
                  FunctionRef<std::string(const TaskRow&)> detail) const;

 private:
  struct Suspect {
    std::uint32_t operator_row = 0;
    const TaskRow* worst = nullptr;
    std::int64_t worst_ns = 0;
    std::int64_t at_stake_ns = 0;
    TaskTotal total;
  };

  std::string total_line() const;

  const FindingContext& context_;
  std::vector<Suspect> suspects_;
  TaskTotal total_;
  std::optional<std::int64_t> at_stake_ns_;
};

/// A text from a file, without its middle if it is long.
std::string evidence_text(std::string_view text);
/// "inputs 32,3;3", or nothing if they are unknown.
std::string evidence_inputs(const TaskRow& task, const TextPool& texts);
/// "Cast of INT32 to UINT64", or as much of that as is known.
std::string evidence_types(const TaskRow& task, const TextPool& texts);

}  // namespace tercel
