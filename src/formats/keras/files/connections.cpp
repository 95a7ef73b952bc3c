#include "formats/keras/files/connections.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "formats/keras/files/python_json.h"
#include "formats/keras/optimization.h"

namespace tercel {
namespace {

using Json = nlohmann::json;

/// [layer, call, output]. Keras 2 may add the call's keyword arguments.
bool is_tensor_address(const Json& value) {
  return value.is_array() && (value.size() == 3 || value.size() == 4) && value[0].is_string() &&
         value[1].is_number_integer();
}

const Json* find_tensor_address(const Json& value) {
  const bool is_wrapped = json_member(value, "class_name") == "__keras_tensor__";
  const Json& address = is_wrapped ? json_member(json_member(value, "config"), "keras_history") : value;
  return is_tensor_address(address) ? &address : nullptr;
}

/// Flattens as Keras does: a dictionary goes in the order of its keys.
void flatten_arguments(const Json& value, std::vector<const Json*>& leaves) {
  if (const Json* address = find_tensor_address(value)) {
    leaves.push_back(address);
  } else if (value.is_structured()) {
    for (const Json& item : value) flatten_arguments(item, leaves);
  } else {
    leaves.push_back(&value);
  }
}

std::vector<const Json*> argument_leaves(const Json& value) {
  std::vector<const Json*> leaves;
  flatten_arguments(value, leaves);
  return leaves;
}

/// A model that is called with a dictionary picks its inputs from it by key, or else by their names.
Json in_input_order(const Json& argument, const Json& entry) {
  const Json& inputs = json_member(json_member(entry, "config"), "input_layers");
  if (!argument.is_object() || find_tensor_address(argument) != nullptr || inputs.is_null()) return argument;
  std::vector<std::string> keys;
  if (inputs.is_object()) {
    for (const auto& input : inputs.items()) keys.push_back(input.key());
  } else {
    for (const Json* input : argument_leaves(inputs)) {
      if (is_tensor_address(*input)) keys.push_back(input->front().get<std::string>());
    }
  }
  Json ordered = Json::array();
  for (const std::string& key : keys) {
    if (!argument.contains(key)) return argument;
    ordered.push_back(argument[key]);
  }
  return ordered;
}

void close_mask_gaps(std::vector<const Json*>& masks, Json& options) {
  Json places = Json::array();
  for (std::size_t i = 0; i < masks.size(); ++i) {
    if (!masks[i]->is_null()) places.push_back(i);
  }
  if (std::erase_if(masks, [](const Json* mask) { return mask->is_null(); }) > 0)
    options[kKerasMaskedInputsKey] = std::move(places);
}

using ReferencesByLayer = std::vector<std::vector<KerasTensorRef*>>;

/// Sorted, and each once.
std::vector<std::size_t> used_calls(const std::vector<KerasTensorRef*>& references) {
  std::set<std::size_t> calls;
  for (const KerasTensorRef* reference : references) calls.insert(reference->call);
  return {calls.begin(), calls.end()};
}

void check_calls(const KerasLayer& layer, const std::vector<std::size_t>& used) {
  if (used.empty() || (used.size() == layer.calls.size() && used.back() < used.size())) return;
  fail(ErrorCode::InvalidModel,
       "layer '{}' has {}, which its connections do not match; save the model again with a newer Keras",
       layer.name, counted(std::ssize(layer.calls), "call"));
}

class FunctionalConnector {
 public:
  explicit FunctionalConnector(KerasLayer& model) : model_(model) {
    for (std::size_t i = 0; i < model.layers.size(); ++i) {
      if (!positions_.emplace(model.layers[i].name, i).second) {
        fail(ErrorCode::InvalidModel, "two layers are named '{}'", model.layers[i].name);
      }
    }
  }

  void read_calls(KerasLayer& layer, const Json& entry, int major_version) const {
    if (layer.class_name == "InputLayer") {
      layer.calls.emplace_back();
      return;
    }
    // Only a layer can be trainable.
    layer.is_function = is_tensorflow_function(layer) ||
                        (major_version >= 3 && layer.layers.empty() && !layer.config.has("trainable"));
    bool is_plain = true;
    for (const Json& node : json_member(entry, "inbound_nodes")) {
      layer.calls.push_back(layer.is_function ? read_function_call(node) : read_call(node, entry, is_plain));
    }
    // A call cannot hold such an argument, so the layer must not pass for one that is known.
    if (!is_plain) layer.class_name += " with a constant argument";
  }

  std::vector<KerasTensorRef> read_ends(const Json& config, std::string_view key) const {
    std::vector<KerasTensorRef> ends;
    for (const Json* leaf : argument_leaves(json_member(config, key))) ends.push_back(read_address(*leaf));
    if (ends.empty()) fail(ErrorCode::InvalidModel, "'{}' is empty", key);
    return ends;
  }

  /// The numbers in a file may count calls that are no part of the model: in Keras 2 a nested model's own
  /// graph, and in early Keras 3 calls made elsewhere. Every listed call is used, so their order tells which
  /// is which. Keras 3 numbers the outputs apart, and there counts from 1 for a Functional.
  void renumber_calls(int major_version) {
    ReferencesByLayer references(model_.layers.size());
    add_operands(references);
    if (major_version < 3) add_ends(references);
    for (std::size_t i = 0; i < references.size(); ++i) {
      const std::vector<std::size_t> used = used_calls(references[i]);
      if (used.size() != model_.layers[i].calls.size()) continue;
      for (KerasTensorRef* ref : references[i]) {
        ref->call = std::lower_bound(used.begin(), used.end(), ref->call) - used.begin();
      }
    }
    if (major_version >= 3) {
      for (KerasTensorRef& ref : model_.outputs) {
        const KerasLayer& layer = model_.layers[ref.layer];
        if (ref.call > 0 && (layer.saved_class == "Functional" || layer.calls.size() == 1)) --ref.call;
      }
      add_ends(references);
    }
    for (std::size_t i = 0; i < references.size(); ++i)
      check_calls(model_.layers[i], used_calls(references[i]));
  }

 private:
  KerasTensorRef read_address(const Json& address) const {
    if (!is_tensor_address(address) || !address[1].is_number_unsigned() || !address[2].is_number_unsigned()) {
      fail(ErrorCode::InvalidModel, "a connection should be [layer, call, output]");
    }
    const auto& name = address[0].get_ref<const std::string&>();
    const auto found = positions_.find(name);
    if (found == positions_.end())
      fail(ErrorCode::InvalidModel, "there is no layer '{}' to connect to", name);
    return {found->second, address[1].get<std::size_t>(), address[2].get<std::size_t>()};
  }

  /// Clears `is_plain` on meeting what is neither a tensor nor a number. A None at the end is as if left out.
  std::vector<KerasOperand> read_operands(std::vector<const Json*> leaves, bool& is_plain) const {
    while (!leaves.empty() && leaves.back()->is_null()) leaves.pop_back();
    std::vector<KerasOperand> operands;
    for (const Json* leaf : leaves) {
      const bool is_constant = leaf->is_array() && leaf->front() == "_CONSTANT_VALUE";
      const Json& value = is_constant ? (*leaf)[2] : *leaf;
      if (value.is_number()) {
        operands.push_back({.number = value.get<double>()});
      } else if (is_tensor_address(value)) {
        operands.push_back({.tensor = read_address(value)});
      } else {
        is_plain = false;
      }
    }
    return operands;
  }

  KerasCall read_call(const Json& node, const Json& entry, bool& is_plain) const {
    const bool is_keras3 = node.contains("args") && node.contains("kwargs");
    const Json& given = is_keras3 ? node["args"] : node;
    const Json arguments = in_input_order(given.is_array() && given.size() == 1 ? given[0] : given, entry);
    const std::vector<const Json*> leaves = argument_leaves(arguments);
    KerasCall call{.inputs = read_operands(leaves, is_plain)};

    const Json* keywords = &json_member(node, "kwargs");
    if (!is_keras3 && !leaves.empty() && leaves[0]->size() == 4) keywords = &leaves[0]->back();
    Json options = Json::object();
    for (const auto& keyword : keywords->items()) {
      std::vector<const Json*> parts = argument_leaves(keyword.value());
      if (std::any_of(parts.begin(), parts.end(), [](const Json* part) { return part->is_array(); })) {
        if (keyword.key() == "mask") close_mask_gaps(parts, options);
        call.named_inputs[keyword.key()] = read_operands(parts, is_plain);
      } else {
        options[keyword.key()] = keyword.value();
      }
    }
    call.options = KerasConfig(std::move(options));
    return call;
  }

  /// `argument` with each tensor moved to the inputs of `call`.
  Json without_tensors(const Json& argument, KerasCall& call) const {
    if (const Json* address = find_tensor_address(argument)) {
      if (address->front() == "_CONSTANT_VALUE") return (*address)[2];
      call.inputs.push_back({.tensor = read_address(*address)});
      return Json::object({{kKerasInputKey, call.inputs.size() - 1}});
    }
    if (!argument.is_structured()) return argument;
    Json result = argument.is_array() ? Json::array() : Json::object();
    for (auto item = argument.begin(); item != argument.end(); ++item) {
      Json plain = without_tensors(*item, call);
      (argument.is_array() ? result.emplace_back() : result[item.key()]) = std::move(plain);
    }
    return result;
  }

  /// Keras 2 saves the first argument as the node, and all others by keyword with each tensor of that.
  KerasCall read_function_call(const Json& node) const {
    KerasCall call;
    const bool is_keras3 = node.contains("args");
    Json positional = without_tensors(is_keras3 ? node["args"] : node, call);
    if (!is_keras3) positional = Json::array({std::move(positional)});
    const Json* keywords = &json_member(node, "kwargs");
    if (!is_keras3) {
      const std::vector<const Json*> leaves = argument_leaves(node);
      if (!leaves.empty() && leaves[0]->size() == 4) keywords = &leaves[0]->back();
    }
    Json options = keywords->is_object() ? without_tensors(*keywords, call) : Json::object();
    if (!options.is_object()) fail(ErrorCode::InvalidModel, "its keyword arguments have no names");
    options[kKerasPositionalKey] = std::move(positional);
    call.options = KerasConfig(std::move(options));
    return call;
  }

  void add_operands(ReferencesByLayer& references) {
    const auto add = [&](std::vector<KerasOperand>& operands) {
      for (KerasOperand& operand : operands) {
        if (!operand.number) references[operand.tensor.layer].push_back(&operand.tensor);
      }
    };
    for (KerasLayer& layer : model_.layers) {
      for (KerasCall& call : layer.calls) {
        add(call.inputs);
        for (auto& [name, operands] : call.named_inputs) add(operands);
      }
    }
  }

  void add_ends(ReferencesByLayer& references) {
    for (KerasTensorRef& ref : model_.inputs) references[ref.layer].push_back(&ref);
    for (KerasTensorRef& ref : model_.outputs) references[ref.layer].push_back(&ref);
  }

  KerasLayer& model_;
  std::map<std::string, std::size_t> positions_;
};

/// A Sequential passes on all that a layer returns.
std::size_t keras_result_count(const KerasLayer& layer) {
  if (layer.class_name == "Functional") return layer.outputs.size();
  if (layer.class_name == "Bidirectional") {
    const bool is_merged = layer.config.has("merge_mode") || !layer.config.json().contains("merge_mode");
    return 2 * keras_result_count(layer.layers.front()) - (is_merged ? 1 : 0);
  }
  if (is_optimizing_wrapper(layer)) return keras_result_count(layer.layers.front());
  if (!layer.config.get_bool("return_state", false)) return 1;
  return layer.class_name == "LSTM" || layer.class_name.starts_with("ConvLSTM") ? 3 : 2;
}

}  // namespace

void connect_functional(KerasLayer& model, const Json& config, int major_version) {
  FunctionalConnector connector(model);
  for (std::size_t i = 0; i < model.layers.size(); ++i) {
    try {
      connector.read_calls(model.layers[i], config["layers"][i], major_version);
    } catch (const Error& error) {
      rethrow_in(fmt::format("layer '{}'", model.layers[i].name), error);
    }
  }
  model.inputs = connector.read_ends(config, "input_layers");
  model.outputs = connector.read_ends(config, "output_layers");
  connector.renumber_calls(major_version);
}

void connect_sequential(KerasLayer& model) {
  for (std::size_t i = 0; i < model.layers.size(); ++i) {
    KerasLayer& layer = model.layers[i];
    KerasCall& call = layer.calls.emplace_back();
    for (const KerasTensorRef& result : model.outputs) call.inputs.push_back({.tensor = result});
    model.outputs.clear();
    for (std::size_t j = 0; j < keras_result_count(layer); ++j) model.outputs.push_back({i, 0, j});
  }
  if (model.layers.front().class_name == "InputLayer") model.inputs.emplace_back();
}

}  // namespace tercel
