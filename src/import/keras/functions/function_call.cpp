#include "import/keras/functions/function_call.h"

#include <algorithm>

#include "formats/keras/files/python_json.h"
#include "import/keras/walker.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

using Json = nlohmann::json;

bool is_call_input(const Json& operand) { return operand.contains(kKerasInputKey); }

const GraphValue& call_input(const LayerCall& call, const Json& operand) {
  const Json& index = operand[kKerasInputKey];
  require(index.is_number_unsigned() && index.get<size_t>() < call.inputs().size(),
          "an argument refers to a tensor that the call lacks");
  return call.inputs()[index.get<size_t>()];
}

bool holds_call_input(const Json& operand) {
  return is_call_input(operand) || (operand.is_array() && std::ranges::any_of(operand, holds_call_input));
}

bool is_typed_array(const Json& operand) {
  const Json& kind = json_member(operand, "class_name");
  return kind == "__numpy__" || kind == "__tensor__";
}

const Json& without_type(const Json& operand) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): operands are parts of the configuration.
  return is_typed_array(operand) ? json_member(json_member(operand, "config"), "value") : operand;
}

void append_elements(const Json& operand, IntSpan shape, std::vector<double>& elements) {
  const Json& part = without_type(operand);
  if (shape.empty()) {
    if (!part.is_number() && !part.is_boolean())
      unsupported("it is given a {} where it takes numbers; pass a tensor or an array", part.type_name());
    elements.push_back(part.is_boolean() ? static_cast<double>(part.get<bool>()) : part.get<double>());
    return;
  }
  require(part.is_array() && std::ssize(part) == shape.front(), "the rows of a constant differ in length");
  for (const Json& item : part) append_elements(item, shape.subspan(1), elements);
}

Tensor constant_operand(const Json& operand) {
  Shape shape;
  for (const Json* part = &without_type(operand); part->is_array(); part = &without_type(part->front())) {
    shape.push_back(std::ssize(*part));
    if (part->empty()) break;
  }
  std::vector<double> elements;
  append_elements(operand, shape, elements);
  return vector_tensor(elements).reshape(shape);
}

/// Python's numbers have no type of their own, and count only if they are of a higher kind than the rest.
struct OperandTypes {
  const LayerCall& call;
  GraphValues typed;
  bool has_float = false;
  bool has_integer = false;

  void add(const Json& operand) {
    if (is_call_input(operand)) {
      typed.push_back({.type = call_input(call, operand).type});
    } else if (is_typed_array(operand) && call.version_at_least(3)) {
      typed.push_back({.type = keras_dtype(KerasConfig(json_member(operand, "config")))});
    } else if (const Json& plain = without_type(operand); plain.is_array()) {
      for (const Json& item : plain) add(item);
    } else {
      has_float = has_float || plain.is_number_float();
      has_integer = has_integer || plain.is_number_integer();
    }
  }
};

}  // namespace

const Json& FunctionCall::optional_argument(size_t position, Names names) {
  static const Json kAbsent;
  const Json& keywords = layer_call.options().json();
  const Json& positional = json_member(keywords, kKerasPositionalKey);
  const Json* found =
      positional.is_array() && position < positional.size() ? &positional[position] : &kAbsent;
  for (const std::string_view name : names) {
    if (found->is_null()) found = &json_member(keywords, name);
    if (found->is_null() && is_keras3) found = &json_member(layer_call.config.json(), name);
  }
  read_.insert(found);
  return *found;
}

const Json& FunctionCall::argument(size_t position, Names names) {
  const Json& found = optional_argument(position, names);
  if (found.is_null())
    unsupported("the file has no value for its argument '{}'; call it with one", *names.begin());
  return found;
}

void FunctionCall::require_all_read() const {
  const auto check = [&](const std::string& name, const Json& given) {
    if (read_.contains(&given) || given.is_null() || given == false || name == "name") return;
    unsupported("the argument '{}' is not supported; call the function without it", name);
  };
  for (const auto& keyword : layer_call.options().json().items()) {
    if (keyword.key() != kKerasPositionalKey) {
      check(keyword.key(), keyword.value());
      continue;
    }
    for (const auto& item : keyword.value().items()) check("#" + item.key(), item.value());
  }
  if (!is_keras3) return;
  for (const auto& item : layer_call.config.json().items()) {
    // Some releases give every operation a dtype policy.
    if (item.key() != "dtype" || !item.value().is_object()) check(item.key(), item.value());
  }
}

KerasConfig FunctionCall::constant_setting(Names names) {
  const Json& given = setting(names);
  if (holds_call_input(given)) unsupported("its '{}' is a tensor; give it as a constant", *names.begin());
  Json object = Json::object();
  object[std::string(*names.begin())] = without_type(given);
  return KerasConfig(std::move(object));
}

bool FunctionCall::flag(Names names, bool fallback) {
  return constant_setting(names).get_bool(*names.begin(), fallback);
}

int64_t FunctionCall::integer(Names names, std::optional<int64_t> fallback) {
  return constant_setting(names).get_int(*names.begin(), fallback);
}

double FunctionCall::real(Names names, std::optional<double> fallback) {
  return constant_setting(names).get_double(*names.begin(), fallback);
}

std::string FunctionCall::text(Names names, std::optional<std::string_view> fallback) {
  return constant_setting(names).get_string(*names.begin(), fallback);
}

Ints FunctionCall::integers(Names names) { return constant_setting(names).get_ints(*names.begin()); }

DataType FunctionCall::type(Names names, std::optional<DataType> fallback) {
  if (fallback && !has(names)) return *fallback;
  Json object = Json::object();
  object["dtype"] = argument(SIZE_MAX, names);
  return keras_dtype(KerasConfig(std::move(object)));
}

DataType FunctionCall::common_type_of(const std::vector<const Json*>& operands) const {
  OperandTypes types{layer_call};
  for (const Json* operand : operands) types.add(*operand);
  const DataType common = common_type(types.typed);
  // TensorFlow makes a constant suit the tensor that it meets.
  if (is_float(common) || (!is_keras3 && !types.typed.empty())) return common;
  if (types.has_float) return DataType::Float32;
  return types.has_integer && common == DataType::Bool ? DataType::Int32 : common;
}

GraphValue FunctionCall::value(const Json& operand, DataType type) {
  if (is_call_input(operand)) return graph.cast(call_input(layer_call, operand), type);
  if (!holds_call_input(operand)) return graph.constant("constant", constant_operand(operand).cast(type));
  layer_call.walker.count_calls(operand.size());
  GraphValues rows;
  for (const Json& item : operand) rows.push_back(graph.unsqueeze(value(item, type), {0}));
  return graph.concat(rows, 0);
}

GraphValue FunctionCall::index_vector(const Json& operand) {
  GraphValue indices = value(operand, DataType::Int64);
  require(indices.rank() <= 1, "it takes a list of numbers, but is given the shape {}",
          list_text(indices.shape));
  if (indices.rank() == 0) indices = graph.unsqueeze(indices, {0});
  const std::optional<Tensor> known = graph.contents_of(indices);
  return known ? graph.constant("constant", *known) : indices;
}

GraphValue FunctionCall::float_input() {
  GraphValue x = input();
  if (!is_float(x.type)) unsupported("it is not supported on {}; cast its input to float32", x.type);
  return x;
}

GraphValues FunctionCall::input_list() {
  const Json& list = argument(0, {"xs"});
  require(list.is_array() && !list.empty(), "it takes a list of tensors");
  layer_call.walker.count_calls(list.size());
  const DataType common = common_type_of({&list});
  GraphValues values;
  for (const Json& item : list) values.push_back(value(item, common));
  return values;
}

GraphValue FunctionCall::widened(const GraphValue& x) {
  if (x.type == DataType::UInt64) unsupported("it is not supported on uint64; cast its input to int64");
  if (!is_float(x.type)) return x.type == DataType::Int32 ? x : graph.cast(x, DataType::Int64);
  graph.set_working_type(exact_float_for(x.type));
  return graph.cast(x, graph.working_type());
}

GraphValue FunctionCall::flattened(const GraphValue& x) { return graph.reshape(x, {product(x.shape)}); }

}  // namespace tercel
