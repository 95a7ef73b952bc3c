// Which value of one model stands for which of another.
#pragma once

#include "compare/alignment.h"
#include "compare/compared_model.h"

namespace tercel {

/// Values, each with its trace.
struct TracedValues {
  std::vector<InnerValue> values;
  std::vector<ValueTrace> traces;
};

struct ValuePair {
  size_t a = 0;
  size_t b = 0;
  bool is_by_name = false;
  /// The second value in the first one's layout, and how far that is from the first.
  ValueTrace other;
  double error = 0;
  /// It has a factor for each channel, which later layers undo, and which `other` has lost.
  bool is_rescaled = false;
};

struct MatchingRules {
  /// The names of outputs that belong together.
  std::vector<std::pair<std::string, std::string>> outputs;
  /// Without a second graph, values can go only by name.
  bool has_places = true;
  bool expects_balancing = false;
  double tolerance = 0;
};

/// In the order of `a`, whose values are those of `model`.
std::vector<ValuePair> match_values(const ComparedModel& model, const TracedValues& a, const TracedValues& b,
                                    const MatchingRules& rules);

}  // namespace tercel
