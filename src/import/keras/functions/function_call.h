// One call of a function outside any layer: an operation of Keras 3, or a TFOpLambda of Keras 2.
#pragma once

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <set>

#include "import/keras/call.h"

namespace tercel {

/// The two versions name a parameter differently, so each is asked for by all of its names. Keras 3 keeps
/// most of them in the operation's config.
class FunctionCall {
 public:
  using Json = nlohmann::json;
  using Names = std::initializer_list<std::string_view>;

  FunctionCall(LayerCall& call, std::string_view which)
      : layer_call(call), graph(call.graph), variant(which), is_keras3(call.version_at_least(3)) {}

  /// Null if it is absent.
  const Json& optional_argument(size_t position, Names names);
  const Json& argument(size_t position, Names names);
  const Json& setting(Names names) { return optional_argument(SIZE_MAX, names); }
  bool has(Names names) { return !setting(names).is_null(); }
  /// Refuses an argument that the converter has not asked for, unless it is None or False.
  void require_all_read() const;

  // Settings, which may not be tensors.
  bool flag(Names names, bool fallback = false);
  int64_t integer(Names names, std::optional<int64_t> fallback = {});
  double real(Names names, std::optional<double> fallback = {});
  std::string text(Names names, std::optional<std::string_view> fallback = {});
  Ints integers(Names names);
  DataType type(Names names, std::optional<DataType> fallback = {});

  /// The type that these tensors, arrays and numbers are brought to.
  DataType common_type_of(const std::vector<const Json*>& operands) const;
  /// A tensor, an array, a number, or a list of these.
  GraphValue value(const Json& operand, DataType type);
  GraphValue value(const Json& operand) { return value(operand, common_type_of({&operand})); }
  /// A number or a list of them, some of which may be tensors, as a vector of int64.
  GraphValue index_vector(const Json& operand);
  /// The first argument; the same if it holds floats; and its items, in one type, if it is a list.
  GraphValue input() { return value(argument(0, {"x"})); }
  GraphValue float_input();
  GraphValues input_list();

  /// `x` in a type that holds it and in which every engine computes. Floats set the graph's working type.
  GraphValue widened(const GraphValue& x);
  GraphValue flattened(const GraphValue& x);

  LayerCall& layer_call;
  GraphBuilder& graph;
  /// Tells apart the functions that share a converter. It is often the name of an operator.
  const std::string variant;
  const bool is_keras3;

 private:
  /// The setting, under the first of its names.
  KerasConfig constant_setting(Names names);

  std::set<const Json*> read_;
};

}  // namespace tercel
