#pragma once

#include "import/tflite/value.h"

namespace tercel {

/// A model's resource variables. Reads and assignments take effect in the order of the file, so each variable
/// is followed from value to value. One that a run reads and then changes becomes state.
class TfliteVariables {
 public:
  explicit TfliteVariables(GraphBuilder& graph) : graph_(graph) {}

  /// `result` is the tensor that the value is read into.
  GraphValue read(const std::string& name, const TfliteTensor& result);
  void assign(const std::string& name, const GraphValue& value);

  /// Assignments during `run` give starting values.
  void initialize(FunctionRef<void()> run);

  /// The variables that have a value, which control flow must carry if it assigns any.
  std::vector<std::string> known() const;
  GraphValues values_of(const std::vector<std::string>& names);
  /// Gives them other values, which are those inside a subgraph, or after it.
  void replace(const std::vector<std::string>& names, std::span<const GraphValue> values);
  /// Runs the conversion of a subgraph. It may assign only variables that are known, and that has no effect
  /// outside it.
  void in_subgraph(FunctionRef<void()> run);

  void declare_state();

 private:
  struct Variable {
    std::optional<Tensor> start;
    /// Each has no name until it is needed.
    GraphValue input;
    GraphValue current;
  };

  const GraphValue& current(const std::string& name);

  GraphBuilder& graph_;
  std::map<std::string, Variable> variables_;
  bool is_initializing_ = false;
  int subgraph_depth_ = 0;
};

}  // namespace tercel
