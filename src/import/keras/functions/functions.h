// Every function that can be converted. Each family has a file, which lists its own.
#pragma once

#include <functional>
#include <map>

#include "import/keras/functions/function_call.h"

namespace tercel {

struct KerasFunction {
  std::function<GraphValues(FunctionCall&)> convert;
  std::string_view variant;
};

/// By the class of Keras 3, such as "Mean", and by the name that Keras 2 saves, such as "math.reduce_mean".
class FunctionTable {
 public:
  using Names = FunctionCall::Names;

  void add(GraphValue (*convert)(FunctionCall&), Names names, std::string_view variant = "");
  void add(GraphValues (*convert)(FunctionCall&), Names names, std::string_view variant = "");
  /// Null if there is none.
  const KerasFunction* find(std::string_view name) const;

 private:
  std::map<std::string_view, KerasFunction> functions_;
};

/// A converter that gives `Rule` the input in the working type, and rounds its result back.
template <GraphValue (*Rule)(FunctionCall&, const GraphValue&)>
GraphValue on_floats(FunctionCall& call) {
  const GraphValue x = call.float_input();
  return call.graph.cast(Rule(call, call.widened(x)), x.type);
}

void add_activation_functions(FunctionTable& table);
void add_arithmetic_functions(FunctionTable& table);
void add_image_functions(FunctionTable& table);
void add_indexing_functions(FunctionTable& table);
void add_reducing_functions(FunctionTable& table);
void add_shaping_functions(FunctionTable& table);

}  // namespace tercel
