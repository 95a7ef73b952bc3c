#include "import/keras/layers/recurrent.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "import/keras/layers/table.h"
#include "import/keras/walker.h"

namespace tercel {
namespace {

struct KerasCell {
  std::string op_type;
  /// Where Keras keeps each of ONNX's gates.
  Ints gates;
  size_t states = 1;
};

KerasCell keras_cell_of(const KerasLayer& layer) {
  if (layer.class_name.find("LSTM") != std::string::npos) return {"LSTM", {0, 3, 1, 2}, 2};
  if (layer.class_name == "GRU") return {"GRU", {0, 1, 2}};
  return {"RNN", {0}};
}

/// Keras's [rows, gates * units] as ONNX's [1, gates * units, rows].
Tensor gate_matrix(const Tensor& kernel, const Ints& gates) {
  const Tensor rows = permuted(kernel, {1, 0});
  const size_t block = rows.byte_size() / gates.size();
  Tensor result = Tensor::zeros({1, rows.shape()[0], rows.shape()[1]}, rows.type());
  const auto* in = static_cast<const std::byte*>(rows.data());
  auto* out = static_cast<std::byte*>(result.mutable_data());
  for (const int64_t gate : gates) out = std::copy_n(in + gate * block, block, out);
  return result;
}

bool resets_after(const LayerCall& call) {
  return call.layer.class_name == "GRU" && call.config.get_bool("reset_after", false);
}

/// ONNX always has a second bias for the recurrent product.
GraphValue gate_bias(LayerCall& call, const KerasCell& cell, int64_t width) {
  const Tensor bias = call.weight_if("use_bias", "bias", resets_after(call) ? Shape{2, width} : Shape{width});
  if (bias.size() == 0) return {};
  const Tensor ordered = resets_after(call) ? bias : gate_matrix(bias.reshape({1, width}), cell.gates);
  Tensor both = Tensor::zeros({1, 2 * width}, bias.type());
  std::memcpy(both.mutable_data(), ordered.data(), ordered.byte_size());
  return call.graph.constant("bias", both);
}

struct GateActivation {
  std::string name;
  std::vector<float> alpha;
  std::vector<float> beta;
};

GateActivation gate_activation(const LayerCall& call, std::string_view key, std::string_view fallback) {
  static const std::map<std::string_view, GateActivation> table = {
      {"elu", {"Elu", {1}}},
      {"hard_sigmoid", {"HardSigmoid", {1.0F / 6}, {0.5F}}},
      {"leaky_relu", {"LeakyRelu", {0.2F}}},
      {"linear", {"Affine", {1}, {0}}},
      {"relu", {"Relu"}},
      {"sigmoid", {"Sigmoid"}},
      {"softplus", {"Softplus"}},
      {"softsign", {"Softsign"}},
      {"tanh", {"Tanh"}}};
  const std::string name = activation_name(call.config, key, fallback);
  if (name == "hard_sigmoid" && !call.version_at_least(3)) return {"HardSigmoid", {0.2F}, {0.5F}};
  const auto found = table.find(name);
  if (found == table.end()) {
    unsupported("ONNX's recurrent operators lack the {} '{}'; use tanh, sigmoid, hard_sigmoid or relu", key,
                name);
  }
  return found->second;
}

GraphBuilder::Attributes cell_attributes(const LayerCall& call, const KerasCell& cell, int64_t units) {
  GraphBuilder::Attributes attributes{int_attribute("hidden_size", units)};
  if (call.config.get_bool("go_backwards", false))
    attributes.push_back(string_attribute("direction", "reverse"));
  if (resets_after(call)) attributes.push_back(int_attribute("linear_before_reset", 1));

  std::vector<GateActivation> functions(cell.states, gate_activation(call, "activation", "tanh"));
  if (cell.gates.size() > 1)
    functions.insert(functions.begin(), gate_activation(call, "recurrent_activation", "sigmoid"));
  if (functions.back().name == "Tanh" && (functions.size() == 1 || functions.front().name == "Sigmoid"))
    return attributes;
  Attribute names{.name = "activations", .kind = AttributeKind::Strings};
  GateActivation all;
  for (const GateActivation& function : functions) {
    names.strings.push_back(function.name);
    all.alpha.insert(all.alpha.end(), function.alpha.begin(), function.alpha.end());
    all.beta.insert(all.beta.end(), function.beta.begin(), function.beta.end());
  }
  attributes.push_back(names);
  if (!all.alpha.empty()) attributes.push_back(floats_attribute("activation_alpha", all.alpha));
  if (!all.beta.empty()) attributes.push_back(floats_attribute("activation_beta", all.beta));
  return attributes;
}

/// Keras skips masked steps wherever they are, and ONNX only stops after a length. So the steps that count
/// move to the front, and their results move back afterwards.
class MaskedSteps {
 public:
  MaskedSteps(GraphBuilder& graph, const GraphValue& mask)
      : graph_(graph),
        mask_(graph.plain(graph.cast(mask, DataType::Bool))),
        ones_(graph.cast(mask_, DataType::Int64)) {
    require(mask.rank() == 2, "its mask must have 2 axes, but has the shape {}", list_text(mask.shape));
    lengths_ = graph.reduce("ReduceSum", ones_, {1}, true);
  }

  GraphValue lengths() const { return graph_.cast(graph_.squeeze(lengths_, 1), DataType::Int32); }

  /// TopK keeps equal elements in their order.
  GraphValue packed(const GraphValue& x) const {
    return gather_steps(x, graph_.node("TopK", {ones_, graph_.size_of(ones_, 1)}, {}, 2).back());
  }

  /// A masked step repeats the result before it. Where there is none, the index falls past the length, and
  /// ONNX has zeros there.
  GraphValue unpacked(const GraphValue& y, bool backwards, bool zero_if_masked) const {
    const GraphValue counted =
        graph_.node("CumSum", {ones_, graph_.constant("axis", Tensor::constant<int64_t>({}, 1))});
    const GraphValue steps =
        gather_steps(y, graph_.node("Sub", {counted, backwards ? ones_ : graph_.ints("one", {1})}));
    return zero_if_masked
               ? graph_.combine("Where", {graph_.unsqueeze(mask_, {2}), steps, graph_.scalar("zero", 0)})
               : steps;
  }

  /// Engines differ on the state after no steps at all.
  GraphValue final_state(const GraphValue& state, const GraphValue& initial) const {
    return graph_.combine("Where", {graph_.cast(lengths_, DataType::Bool), state, initial});
  }

 private:
  GraphValue gather_steps(const GraphValue& x, const GraphValue& indices) const {
    const GraphValue y = graph_.node("GatherND", {graph_.plain(x), graph_.unsqueeze(indices, {2})},
                                     {int_attribute("batch_dims", 1)});
    return graph_.assume_shape(y, x.shape);
  }

  GraphBuilder& graph_;
  GraphValue mask_;
  GraphValue ones_;
  GraphValue lengths_;
};

/// Keras 2 passes them after the sequence.
GraphValues initial_states(LayerCall& call) {
  require(!call.inputs().empty(), "it has no input");
  GraphValues states = call.take_all("initial_state");
  if (states.empty()) states.assign(call.inputs().begin() + 1, call.inputs().end());
  for (GraphValue& state : states) state = call.graph.cast(state, call.types.working);
  return states;
}

/// Keras 3 hands a layer its input's mask only if that input is its one tensor argument.
GraphValue swept_sequence(LayerCall& call, const GraphValues& initial) {
  GraphValue x = call.graph.cast(call.inputs().front(), call.types.working);
  if (call.version_at_least(3) && !initial.empty() && !call.is_given_mask() &&
      !call.is_half_of_bidirectional())
    set_mask(x, nullptr);
  return x;
}

/// Keras 2 starts a stateful layer from the states that it is given only while its own are all zeros.
GraphValues carried_unless_zero(LayerCall& call, GraphValues carried, const GraphValues& given) {
  GraphBuilder& graph = call.graph;
  if (!call.version_at_least(2, 4))
    unsupported("releases of Keras differ on what initial_state means to a stateful layer; leave it out");
  const GraphValue all = graph.node("Abs", {graph.concat(carried, 0)});
  const GraphValue is_started =
      graph.cast(graph.reduce("ReduceMax", all, axis_range(0, all.rank()), false), DataType::Bool);
  for (size_t i = 0; i < carried.size(); ++i)
    carried[i] = graph.combine("Where", {is_started, carried[i], given[i]});
  return carried;
}

GraphValues starting_states(LayerCall& call, const GraphValue& x, const GraphValues& given,
                            const Shape& shape) {
  const size_t count = keras_cell_of(call.layer).states;
  require(given.empty() || given.size() == count, "it has {}, but is given {}",
          counted(static_cast<int64_t>(count), "state"), given.size());
  if (!call.config.get_bool("stateful", false)) return given;
  GraphValues carried = call.walker.states.read(call, x, count, shape);
  if (given.empty()) return carried;
  return call.version_at_least(3) ? given : carried_unless_zero(call, std::move(carried), given);
}

/// The result of each step, in the input's order, and then the final states.
GraphValues sweep_cell(LayerCall& call, const GraphValue& x, StartingStates starting, bool zero_if_masked) {
  GraphBuilder& graph = call.graph;
  const KerasCell cell = keras_cell_of(call.layer);
  require(x.rank() == 3, "its input must have 3 axes, but has the shape {}", list_text(x.shape));
  const int64_t units = call.sizes("units", 1).front();
  const int64_t width = units * std::ssize(cell.gates);
  std::optional<MaskedSteps> masked;
  if (has_mask(x)) masked.emplace(graph, kept_steps(x));

  GraphValues inputs{
      graph.plain(permuted(masked ? masked->packed(x) : x, {1, 0, 2})),
      graph.constant("kernel", gate_matrix(call.weight("kernel", {x.size(2), width}), cell.gates)),
      graph.constant("recurrent_kernel",
                     gate_matrix(call.weight("recurrent kernel", {units, width}), cell.gates)),
      gate_bias(call, cell, width), masked ? masked->lengths() : GraphValue()};
  const GraphValues initial = starting({units});
  for (const GraphValue& state : initial) inputs.push_back(graph.unsqueeze(state, {0}));
  GraphValues results = graph.node(cell.op_type, inputs, cell_attributes(call, cell, units), 1 + cell.states);

  results[0] = permuted(graph.squeeze(results[0], 1), {1, 0, 2});
  if (masked)
    results[0] = masked->unpacked(results[0], call.config.get_bool("go_backwards", false), zero_if_masked);
  for (size_t i = 1; i < results.size(); ++i) {
    results[i] = graph.squeeze(results[i], 0);
    if (masked)
      results[i] =
          masked->final_state(results[i], initial.empty() ? graph.scalar("zero", 0) : initial[i - 1]);
  }
  return results;
}

}  // namespace

GraphValue reversed_steps(GraphBuilder& graph, const GraphValue& y) {
  return graph.slice(y, {1}, {-1}, {INT64_MIN}, {-1});
}

SharedMask mask_after_steps(const LayerCall& call) {
  const GraphValue& x = call.inputs().front();
  if (!has_mask(x) || !call.version_at_least(3, 16)) return mask_on(x);
  // Keras 3.16 drops it. Whether later releases do is not known.
  return call.version_at_least(3, 17) ? lost_mask(call.layer) : nullptr;
}

GraphValues convert_recurrent(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  if (call.config.get_bool("time_major", false))
    unsupported("time_major=True is not supported; put the batch first");
  const GraphValues initial = initial_states(call);
  const GraphValue x = swept_sequence(call, initial);
  const bool is_stateful = call.config.get_bool("stateful", false);
  const bool backwards = call.config.get_bool("go_backwards", false);
  const bool all_steps = call.config.get_bool("return_sequences", false);
  const bool zero_if_masked =
      call.is_half_of_bidirectional() ? all_steps : call.config.get_bool("zero_output_for_mask", false);
  const auto sweep = call.layer.class_name.starts_with("Conv") ? sweep_conv_lstm : sweep_cell;
  GraphValues results = sweep(
      call, x, [&](const Shape& shape) { return starting_states(call, x, initial, shape); }, zero_if_masked);

  GraphValue& y = results[0];
  if (all_steps) {
    if (backwards && !call.is_half_of_bidirectional()) y = reversed_steps(graph, y);
    set_mask(y, mask_after_steps(call));
  } else if (has_mask(x) && (zero_if_masked || is_stateful || !initial.empty())) {
    // The last result is then not always the final state.
    y = graph.squeeze(backwards ? graph.slice(y, {1}, {0}, {1}) : graph.slice(y, {1}, {-1}, {INT64_MAX}), 1);
  } else {
    y = results[1];
  }
  if (is_stateful) call.walker.states.write(call.layer, {results.begin() + 1, results.end()}, results);
  if (!call.config.get_bool("return_state", false)) results.resize(1);
  return results;
}

GraphValues convert_bidirectional(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  const std::vector<KerasLayer>& layers = call.layer.layers;
  require(layers.size() == 2, "it must wrap a forward and a backward layer");
  const GraphValues initial = initial_states(call);
  const GraphValue x = swept_sequence(call, initial);
  const auto middle = initial.begin() + std::ssize(initial) / 2;
  const auto run = [&](const KerasLayer& layer, const GraphValues& states) {
    return call.apply(
        layer, {.inputs = {x}, .named = {{"initial_state", states}}, .is_half_of_bidirectional = true});
  };
  GraphValues forward = run(layers[0], {initial.begin(), middle});
  GraphValues backward = run(layers[1], {middle, initial.end()});
  if (forward.empty() || backward.empty()) return {};
  if (call.version_at_least(3)) {
    for (GraphValues* half : {&forward, &backward}) {
      for (GraphValue& y : *half) y = graph.cast(y, keras_dtype(call.config));
    }
  }
  const bool is_reversed = layers[0].config.get_bool("go_backwards", false);
  require(is_reversed != layers[1].config.get_bool("go_backwards", false), "its layers go the same way");

  // Only a null means that the two stay apart.
  const bool is_named = call.config.json().contains("merge_mode");
  const std::string mode = call.config.get_string("merge_mode", is_named ? "" : "concat");
  GraphValues results{forward[0], backward[0]};
  if (mode == "concat") {
    results = {graph.concat(results, -1)};
  } else if (!mode.empty()) {
    require(mode == "sum" || mode == "ave" || mode == "mul", "'{}' is not a merge_mode", mode);
    results = {graph.combine(mode == "mul" ? "Mul" : "Add", results)};
    if (mode == "ave")
      results[0] = graph.node("Mul", {results[0], graph.cast(graph.number(0.5), results[0].type)});
  }
  for (GraphValue& y : results) {
    if (y.rank() != x.rank()) continue;
    if (is_reversed) y = reversed_steps(graph, y);
    set_mask(y, mask_after_steps(call));
  }
  results.insert(results.end(), forward.begin() + 1, forward.end());
  results.insert(results.end(), backward.begin() + 1, backward.end());
  return results;
}

}  // namespace tercel
