#include "import/keras/types.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "tensor/data_type.h"

namespace tercel {
namespace {

bool takes_inputs_as_they_are(const KerasModel& model, const KerasLayer& layer) {
  const std::string& name = layer.class_name;
  return name == "Embedding" ||
         (model.major_version >= 3 && (name == "LayerNormalization" || name == "GroupNormalization"));
}

DataType common_integer_type(DataType a, DataType b) {
  if (type_class(a) == type_class(b)) return bit_width(a) > bit_width(b) ? a : b;
  if (type_class(a) == TypeClass::Signed) std::swap(a, b);
  if (bit_width(a) > 16) unsupported("it mixes {} and {}; give its inputs one type", a, b);
  return common_integer_type(bit_width(a) == 8 ? DataType::Int16 : DataType::Int32, b);
}

DataType common_type(DataType a, DataType b) {
  if (a == b || b == DataType::Bool) return a;
  if (a == DataType::Bool) return b;
  if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
  if (!is_float(a)) return common_integer_type(a, b);
  return a == DataType::Float64 || b == DataType::Float64 ? DataType::Float64 : DataType::Float32;
}

/// Not a float if none of them is.
DataType common_float_type(GraphValues values) {
  std::erase_if(values, [](const GraphValue& x) { return !is_float(x.type); });
  return common_type(values);
}

}  // namespace

std::string keras_dtype_name(const KerasConfig& config) {
  if (!config.has("dtype")) return "float32";
  const nlohmann::json& dtype = config.json().at("dtype");
  if (!dtype.is_object()) return config.get_string("dtype");
  const auto policy = dtype.find("config");
  if (policy == dtype.end() || !policy->is_object()) return "float32";
  const auto text = [&](const char* key) {
    const auto found = policy->find(key);
    return found != policy->end() && found->is_string() ? found->get<std::string>() : "";
  };
  if (!text("mode").empty()) return fmt::format("{}_from_{}", text("mode"), text("source_name"));
  return text("name").empty() ? "float32" : text("name");
}

DataType keras_dtype(const KerasConfig& config) {
  using enum DataType;
  static const std::map<std::string_view, DataType> types = {
      {"float32", Float32}, {"float64", Float64},       {"float16", Float16},       {"bfloat16", BFloat16},
      {"int8", Int8},       {"int16", Int16},           {"int32", Int32},           {"int64", Int64},
      {"uint8", UInt8},     {"uint16", UInt16},         {"uint32", UInt32},         {"uint64", UInt64},
      {"bool", Bool},       {"mixed_float16", Float32}, {"mixed_bfloat16", Float32}};
  const std::string name = keras_dtype_name(config);
  const auto found = types.find(name);
  if (found == types.end()) unsupported("the type {} is not supported; use real numbers", name);
  return found->second;
}

void autocast(const KerasModel& model, const KerasLayer& layer, GraphBuilder& graph, GraphValues& inputs) {
  if (!layer.config.has("dtype") || takes_inputs_as_they_are(model, layer)) return;
  const DataType policy = keras_dtype(layer.config);
  if (model.major_version < 3 && !is_float(policy)) return;
  for (GraphValue& x : inputs) {
    if (is_float(x.type)) x = graph.cast(x, policy);
  }
}

KerasTypes types_of_call(const KerasModel& model, const KerasLayer& layer, TypeRule rule,
                         const GraphValues& inputs) {
  const DataType given = common_float_type(inputs);
  const bool is_keras3 = model.major_version >= 3;
  if (layer.class_name == "UnitNormalization" && !is_keras3) rule = TypeRule::Policy;
  DataType result = given;
  if (rule == TypeRule::Policy && layer.config.has("dtype")) {
    const DataType policy = keras_dtype(layer.config);
    // Early Keras 2 notes the type of a first layer's input there.
    if (!is_float(policy) && (is_keras3 || model.minor_version >= 4))
      unsupported("it computes in {}, which is not supported; give it a floating-point dtype", policy);
    if (is_float(policy)) result = policy;
  }
  if (!is_float(result)) {
    const auto is_int64 = [](const GraphValue& x) { return x.type == DataType::Int64; };
    const bool widens =
        is_keras3 && rule != TypeRule::Own && std::any_of(inputs.begin(), inputs.end(), is_int64);
    result = widens ? DataType::Float64 : DataType::Float32;
  }
  const bool is_wide =
      result == DataType::Float64 || (given == DataType::Float64 && layer.class_name != "Embedding");
  return {is_wide ? DataType::Float64 : DataType::Float32, result};
}

DataType common_type(const GraphValues& values) {
  DataType type = DataType::Bool;
  for (const GraphValue& x : values) {
    if (!x.number) type = common_type(type, x.type);
  }
  return type;
}

DataType exact_float_for(DataType type) {
  return type == DataType::Float32 || bit_width(type) <= 16 ? DataType::Float32 : DataType::Float64;
}

GraphValue differs_from(GraphBuilder& graph, const GraphValue& a, const GraphValue& b) {
  const DataType type = common_type({a, b});
  DataType compared = exact_float_for(type);
  if (const std::optional<double> number = a.number ? a.number : b.number; !number && !is_float(type)) {
    compared = DataType::Int64;
  } else if (!is_float(type) && std::abs(*number) < 0x1p24) {
    compared = DataType::Float32;  // No other integer rounds to it.
  }
  const auto operand = [&](const GraphValue& x) {
    return graph.cast(is_float(type) ? graph.cast(x, type) : x, compared);
  };
  return graph.node("Not", {graph.combine("Equal", {operand(a), operand(b)})});
}

}  // namespace tercel
