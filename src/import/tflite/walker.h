// Converts the operators of a subgraph in order.
#pragma once

#include <set>

#include "import/tflite/variables.h"

namespace tercel {

/// The walk goes on past what it refuses, so that all refusals can be listed at once.
class TfliteWalker {
 public:
  TfliteWalker(const TfliteModel& source, GraphBuilder& target);

  /// Throws if anything has been refused.
  std::vector<TfliteValue> convert_main(const std::vector<TfliteValue>& inputs);
  /// For an operator that calls a subgraph. If it has a refusal, so has that operator.
  std::vector<TfliteValue> convert_called(int64_t subgraph, const std::vector<TfliteValue>& inputs);

  const TfliteSubgraph& subgraph_at(int64_t index) const;
  /// True if the subgraph, or one that it calls, assigns a variable.
  bool assigns_variables(int64_t subgraph) const;
  bool is_in_main_subgraph() const { return depth_ == 1; }

  /// Throws `error` again unless it is `Unsupported`.
  void refuse(const Error& error);

  const TfliteModel& model;
  GraphBuilder& graph;
  TfliteVariables variables;

 private:
  class SubgraphWalk;

  /// Those that `subgraph` may run, with itself.
  std::set<int64_t> reachable_from(int64_t subgraph) const;
  void refuse_unknown_operators();

  std::vector<std::string> refusals_;
  int depth_ = 0;
  /// Subgraphs and buffers may be shared, so a small file could ask for a graph without end.
  mutable int64_t work_left_ = 20'000;
  int64_t constant_bytes_left_;
};

}  // namespace tercel
