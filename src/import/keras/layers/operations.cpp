// Functions applied to tensors outside any layer: the operations of Keras 3, and TFOpLambda in Keras 2.
#include <map>

#include "import/keras/layers/table.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

struct KerasOperation {
  GraphValue (*convert)(LayerCall& call, const std::string& op_type);
  std::string op_type;
};

GraphValues two_operands(LayerCall& call) {
  GraphValues operands{call.take(0, "x1"), call.take(1, call.version_at_least(3) ? "x2" : "y")};
  if (call.options().has("y")) {
    if (call.options().get_doubles("y").size() != 1)
      unsupported("its operand must be a tensor or one number; use Rescaling");
    operands[1] = call.graph.number(call.options().get_doubles("y").front());
  }
  if (operands[0].name.empty() || operands[1].name.empty() || call.inputs().size() > 2) {
    unsupported("its operands must be tensors or single numbers; use Rescaling");
  }
  return operands;
}

GraphValue combine_as(LayerCall& call, const std::string& op_type, GraphValues operands, DataType type) {
  for (GraphValue& x : operands) x = call.graph.cast(x, type);
  return call.graph.combine(op_type, operands);
}

GraphValue arithmetic_operation(LayerCall& call, const std::string& op_type) {
  const GraphValues operands = two_operands(call);
  if (op_type != "Div") require_float_operand(operands);
  // TensorFlow divides wide integers in float64.
  if (const DataType type = common_type(operands); is_integer(type) && !call.version_at_least(3))
    return combine_as(call, op_type, operands, exact_float_for(type));
  return combine_as(call, op_type, operands, call.types.working);
}

GraphValue logical_operation(LayerCall& call, const std::string& op_type) {
  return combine_as(call, op_type, two_operands(call), DataType::Bool);
}

GraphValue not_equal_operation(LayerCall& call, const std::string& /*op_type*/) {
  const GraphValues operands = two_operands(call);
  return differs_from(call.graph, operands[0], operands[1]);
}

GraphValue unary_operation(LayerCall& call, const std::string& op_type) {
  require_float_operand(call.inputs());
  const GraphValue x = call.input();
  return op_type == "Mul" ? call.graph.node("Mul", {x, x}) : call.graph.node(op_type, {x});
}

GraphValue activation_operation(LayerCall& call, const std::string& name) {
  require_float_operand(call.inputs());
  return apply_activation(call, name, call.input());
}

Ints operation_axes(const LayerCall& call) {
  const Ints axes = call.config.get_ints("axis");
  return axes.empty() ? axis_range(0, call.raw_input().rank()) : axes;
}

GraphValue reduce_input(LayerCall& call, const std::string& op_type, const GraphValue& x) {
  return call.graph.reduce(op_type, x, operation_axes(call), call.config.get_bool("keepdims", false));
}

GraphValue reducing_operation(LayerCall& call, const std::string& op_type) {
  if (call.config.has("initial")) unsupported("'initial' is not supported; leave it out");
  require_float_operand(call.inputs());
  return reduce_input(call, op_type, call.input());
}

GraphValue truth_operation(LayerCall& call, const std::string& op_type) {
  GraphBuilder& graph = call.graph;
  const GraphValue ones = graph.cast(graph.cast(call.raw_input(), DataType::Bool), DataType::Float32);
  return graph.cast(reduce_input(call, op_type, ones), DataType::Bool);
}

/// Keras makes these to merge masks.
GraphValue filling_operation(LayerCall& call, const std::string& digit) {
  if (keras_dtype_name(call.config) != "bool") unsupported("it is supported only with dtype='bool'");
  GraphBuilder& graph = call.graph;
  const GraphValue x = graph.plain(call.raw_input());
  const GraphValue element = graph.constant("value", Tensor::constant({}, digit == "1"));
  return graph.assume_shape(graph.node("Expand", {element, graph.node("Shape", {x})}), x.shape);
}

GraphValue expand_dims_operation(LayerCall& call, const std::string& /*op_type*/) {
  return call.graph.unsqueeze(call.raw_input(), call.config.get_ints("axis"));
}

GraphValue concatenate_operation(LayerCall& call, const std::string& /*op_type*/) {
  if (!call.config.has("axis")) unsupported("axis=None is not supported; name an axis");
  return convert_concatenate(call).front();
}

GraphValue softmax_operation(LayerCall& call, const std::string& /*op_type*/) {
  return softmax_over(call.graph, call.input(), operation_axes(call));
}

GraphValue relu_operation(LayerCall& call, const std::string& /*op_type*/) {
  return convert_relu(call).front();
}

/// By the class of Keras 3, and by the function that a TFOpLambda names.
std::map<std::string_view, KerasOperation> make_operation_table() {
  std::map<std::string_view, KerasOperation> table;
  const auto add = [&](const KerasOperation& operation, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) table[name] = operation;
  };
  add({arithmetic_operation, "Add"}, {"Add", "__operators__.add", "math.add"});
  add({arithmetic_operation, "Sub"}, {"Subtract", "math.subtract"});
  add({arithmetic_operation, "Mul"}, {"Multiply", "math.multiply"});
  add({arithmetic_operation, "Div"}, {"Divide", "TrueDivide", "math.divide", "math.truediv"});
  add({arithmetic_operation, "Pow"}, {"Power", "math.pow"});
  add({arithmetic_operation, "Max"}, {"Maximum", "math.maximum"});
  add({arithmetic_operation, "Min"}, {"Minimum", "math.minimum"});
  add({unary_operation, "Abs"}, {"Abs", "Absolute", "math.abs"});
  add({unary_operation, "Exp"}, {"Exp", "math.exp"});
  add({unary_operation, "Log"}, {"Log", "math.log"});
  add({unary_operation, "Mul"}, {"Square", "math.square"});
  add({unary_operation, "Neg"}, {"Negative", "math.negative"});
  add({unary_operation, "Sqrt"}, {"Sqrt", "math.sqrt"});
  add({activation_operation, "relu"}, {"Relu", "nn.relu"});
  add({activation_operation, "relu6"}, {"Relu6", "nn.relu6"});
  add({activation_operation, "sigmoid"}, {"Sigmoid", "math.sigmoid"});
  add({activation_operation, "silu"}, {"Silu"});
  add({activation_operation, "tanh"}, {"Tanh", "math.tanh"});
  add({relu_operation}, {"ReLU"});
  add({softmax_operation}, {"Softmax"});
  add({reducing_operation, "ReduceMax"}, {"Max"});
  add({reducing_operation, "ReduceMean"}, {"Mean"});
  add({reducing_operation, "ReduceMin"}, {"Min"});
  add({reducing_operation, "ReduceSum"}, {"Sum"});
  add({concatenate_operation}, {"Concatenate"});
  add({expand_dims_operation}, {"ExpandDims"});

  add({not_equal_operation}, {"NotEqual"});
  add({logical_operation, "And"}, {"LogicalAnd"});
  add({logical_operation, "Or"}, {"LogicalOr"});
  add({truth_operation, "ReduceMax"}, {"Any"});
  add({truth_operation, "ReduceMin"}, {"All"});
  add({filling_operation, "0"}, {"ZerosLike"});
  add({filling_operation, "1"}, {"OnesLike"});
  return table;
}

const KerasOperation* operation_of(const KerasLayer& layer) {
  static const std::map<std::string_view, KerasOperation> table = make_operation_table();
  const auto found =
      table.find(layer.class_name == "TFOpLambda" ? layer.config.get_string("function") : layer.class_name);
  return found == table.end() ? nullptr : &found->second;
}

GraphValues convert_operation(LayerCall& call) {
  const KerasOperation& operation = *operation_of(call.layer);
  return {operation.convert(call, operation.op_type)};
}

}  // namespace

const LayerKind* find_operation(const KerasLayer& layer, int major_version) {
  static constexpr LayerKind kOperation{convert_operation, MaskRule::Drops, TypeRule::Function};
  static constexpr LayerKind kTensorFlowFunction{convert_operation, MaskRule::Loses, TypeRule::Function};
  if (layer.class_name == "TFOpLambda") {
    if (operation_of(layer) != nullptr) return &kTensorFlowFunction;
    unsupported("the function tf.{} is not supported; use a layer in its place",
                layer.config.get_string("function"));
  }
  // Some operations share a layer's class name and mean something else. Only a layer can be trainable.
  if (major_version < 3 || layer.config.has("trainable")) return nullptr;
  if (layer.class_name == "Average" || layer.class_name == "Dot" || layer.config.has("newshape")) {
    unsupported("this function of keras.ops is not supported; use a layer in its place");
  }
  return operation_of(layer) != nullptr ? &kOperation : nullptr;
}

}  // namespace tercel
