// What the operators with subgraphs share.
#pragma once

#include "ops/common/value_facts.h"

namespace tercel {

class ControlOperator : public ValueOperator {
 public:
  /// A subgraph reads more than the node's inputs, and may draw random numbers.
  bool is_deterministic() const final { return false; }
};

/// Refuses a graph that does not have `count` outputs.
void require_graph_outputs(const NodeContext& node, std::string_view attribute, size_t count);

/// The one element of a condition.
bool truth_of(const Value& condition);
void require_condition(const ValueInfo& condition);

/// Refuses a body that gives `next` where it was given a value of another type.
void require_carried_type(const ValueInfo& given, const ValueInfo& next, size_t position);

/// Keeps one iteration's value, unless the list would outgrow the memory budget.
void add_scan_row(std::vector<Value>& rows, Value row);

/// An output of a body that is gathered from all iterations along a new axis.
class ScanOutput {
 public:
  ScanOutput(const Graph& body, size_t position, int64_t axis = 0);

  /// `row` describes one iteration's value.
  ValueInfo facts(const ValueInfo& row, const Dim& iterations) const;
  Tensor gather(std::span<const Value> rows) const;
  /// Stands in for a row when no iteration has made one. Sizes that are not known at load are 0.
  Tensor blank_row() const { return Tensor::zeros(row_shape_, type_); }

 private:
  int64_t axis_;
  DataType type_ = DataType::Undefined;
  Shape row_shape_;
};

}  // namespace tercel
