#include "import/keras/functions/functions.h"

#include <algorithm>

#include "import/keras/layers/table.h"

namespace tercel {
namespace {

FunctionTable make_function_table() {
  FunctionTable table;
  add_activation_functions(table);
  add_arithmetic_functions(table);
  add_image_functions(table);
  add_indexing_functions(table);
  add_reducing_functions(table);
  add_shaping_functions(table);
  return table;
}

const KerasFunction* keras_function_of(const KerasLayer& layer) {
  static const FunctionTable table = make_function_table();
  return table.find(is_tensorflow_function(layer) ? layer.config.get_string("function") : layer.class_name);
}

GraphValues convert_function(LayerCall& call) {
  const KerasFunction& function = *keras_function_of(call.layer);
  FunctionCall arguments(call, function.variant);
  GraphValues results = function.convert(arguments);
  arguments.require_all_read();
  for (GraphValue& y : results) {
    // Keras 3 ends a mask here, unless the backend happens to return the very tensor that it was given.
    const auto may_pass_mask = [&](const GraphValue& x) {
      return has_mask(x) && (!arguments.is_keras3 || x.name == y.name);
    };
    set_mask(y, std::ranges::any_of(call.inputs(), may_pass_mask) ? lost_mask(call.layer) : nullptr);
  }
  return results;
}

}  // namespace

void FunctionTable::add(GraphValue (*convert)(FunctionCall&), Names names, std::string_view variant) {
  for (const std::string_view name : names)
    functions_[name] = {[convert](FunctionCall& call) { return GraphValues{convert(call)}; }, variant};
}

void FunctionTable::add(GraphValues (*convert)(FunctionCall&), Names names, std::string_view variant) {
  for (const std::string_view name : names) functions_[name] = {convert, variant};
}

const KerasFunction* FunctionTable::find(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : &found->second;
}

const LayerKind* find_function(const KerasLayer& layer) {
  static constexpr LayerKind kFunction{convert_function, MaskRule::Own, TypeRule::Function};
  if (!layer.is_function) return nullptr;
  if (keras_function_of(layer) != nullptr) return &kFunction;
  if (!is_tensorflow_function(layer)) return nullptr;
  const std::string name = layer.config.get_string("function");
  if (name == "__operators__.eq" || name == "__operators__.ne" || name == "einsum") {
    unsupported(
        "Keras 2 does not save all the operands of ==, != and tf.einsum; use tf.equal, tf.not_equal or "
        "tf.matmul");
  }
  unsupported("the function tf.{} is not supported; use a layer in its place", name);
}

}  // namespace tercel
