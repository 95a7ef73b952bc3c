#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "tercel/session.h"

namespace tercel {

inline constexpr int kCallersAtOnce = 8;
/// The threads of a session under test: a caller and two workers.
inline constexpr int kPoolThreads = 3;

using NamedFeeds = std::map<std::string, Value>;

/// Starts `work` on all callers' threads together, and waits for them.
void call_at_once(FunctionRef<void(int caller)> work);

/// Floats between -1 and 1, which differ from place to place and from phase to phase.
Tensor wavy_tensor(const Shape& shape, int phase = 0);
/// Nodes that make such a constant, but ten times smaller.
std::string wavy_weights(std::string_view name, const Shape& shape);
/// A different input `x` of each shape.
std::vector<NamedFeeds> wavy_feeds(const std::vector<Shape>& shapes);

/// The shapes and bytes of a run's results, or the message of its error.
struct RunOutcome {
  std::string results;
  std::string error;

  bool operator==(const RunOutcome&) const = default;
};
RunOutcome outcome_of_run(const Session& session, const NamedFeeds& feeds);

/// Runs, and how each of them ends on a session with one thread and no other caller.
class LoneRuns {
 public:
  /// `failures` is how many of them are meant to fail.
  LoneRuns(const Model& model, std::vector<NamedFeeds> feeds, bool optimize = true, int failures = 0);

  /// Repeats each run, in an order of the caller's own, and expects the same outcome to the bit.
  void repeat(const Session& session, int caller) const;
  void repeat_at_once(const Session& session) const;

 private:
  std::vector<NamedFeeds> feeds_;
  std::vector<RunOutcome> outcomes_;
};

}  // namespace tercel
