// Keras's rules for element types: what a layer's dtype policy does to its inputs, and what type it gives.
#pragma once

#include "formats/keras/layer.h"
#include "import/builder/graph_builder.h"

namespace tercel {

/// What decides the type of a layer's floating-point results.
enum class TypeRule {
  /// Its inputs, once the policy has converted them. Integers give float32, and in Keras 3 int64 gives
  /// float64.
  Inputs,
  /// Its policy.
  Policy,
  /// It is a function and no layer. It takes its inputs as they are, and sets the types of its results.
  Function,
  /// The converter sets the types of its results.
  Own,
};

/// `keras.config.epsilon()`, which is not saved.
inline constexpr double kKerasEpsilon = 1e-7;

struct KerasTypes {
  /// Float32 or float64. Arithmetic on 16-bit floats is in float32, and rounded at the end of the layer.
  DataType working = DataType::Float32;
  DataType result = DataType::Float32;
};

/// The name of an input's type or of a layer's policy: "float32", "mixed_float16".
std::string keras_dtype_name(const KerasConfig& config);
/// The type that the setting `dtype` names. A mixed policy counts as float32, the type of its weights.
DataType keras_dtype(const KerasConfig& config);

/// Converts the floating-point ones among `inputs` as the layer does before it is called.
void autocast(const KerasModel& model, const KerasLayer& layer, GraphBuilder& graph, GraphValues& inputs);
/// `inputs` have been through `autocast`.
KerasTypes types_of_call(const KerasModel& model, const KerasLayer& layer, TypeRule rule,
                         const GraphValues& inputs);

/// The type that tensors of different types are brought to. A single number among them has no say.
DataType common_type(const GraphValues& values);
/// Float32 if that holds each value of `type`, and otherwise float64.
DataType exact_float_for(DataType type);
/// Where `a` and `b` differ. One of them may be a single number.
GraphValue differs_from(GraphBuilder& graph, const GraphValue& a, const GraphValue& b);

}  // namespace tercel
