#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace tercel {

/// Tells from the right answers whether one score from 0 to 1 can be taken for a probability, where the graph
/// does not show it. Its memory does not grow with the rows.
class ScoreEvidence {
 public:
  /// `label` is 0 or 1.
  void add(double score, std::int64_t label);

  /// Why 0.5 is not shown to be the threshold, or nothing if it is. Either class may be the one that scores
  /// high.
  std::optional<std::string> objection() const;

 private:
  /// The rows of each class, by their log odds in small steps. A score of 0.5 starts step 0.
  std::map<int, std::array<std::int64_t, 2>> steps_;
};

}  // namespace tercel
