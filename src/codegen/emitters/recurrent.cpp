// LSTM, GRU and RNN: one call for each direction.

#include <cmath>

#include "codegen/emitters/products.h"
#include "codegen/fusions/recurrent_sequence.h"
#include "codegen/loops.h"
#include "ops/recurrent/gate_function.h"

namespace tercel {
namespace {

struct CompiledCell {
  std::string kernel;
  int64_t gates;
  std::vector<std::string_view> default_functions;
  /// The hidden state, and an LSTM's cell state.
  size_t states = 1;
};

CompiledCell compiled_cell(const NodeContext& node) {
  if (node.node().op_type == "LSTM") return {"lstm", 4, {"Sigmoid", "Tanh", "Tanh"}, 2};
  if (node.node().op_type == "GRU") return {"gru", 3, {"Sigmoid", "Tanh"}};
  return {"rnn", 1, {"Tanh"}};
}

void require_compilable_cell(const NodeContext& node) {
  if (node.type(RecurrentInput::X) != DataType::Float32)
    unsupported("only a layer of floats can be compiled");
  if (node.has_input(RecurrentInput::Peepholes)) unsupported("peepholes cannot be compiled");
  if (node.get_flag("input_forget")) unsupported("'input_forget' cannot be compiled");
  if (!std::isinf(node.get_float("clip", INFINITY))) unsupported("'clip' cannot be compiled");
  for (const size_t input : {RecurrentInput::W, RecurrentInput::R, RecurrentInput::Bias}) {
    if (node.has_input(input) && !node.constant(input))
      unsupported("W, R and B must be constant to be compiled");
  }
}

void require_valid_lengths(const NodeContext& node, int64_t steps) {
  for (const int64_t length : node.constant_ints(RecurrentInput::Lengths).value_or(std::vector<int64_t>())) {
    require(length >= 0 && length <= steps, "'sequence_lens' holds {}, but a length must be from 0 to {}",
            length, steps);
  }
}

void add_gate_functions(LayerBuilder& layer, std::span<const GateFunction> functions,
                        std::vector<CField>& fields) {
  // In the order of the kernel's enumerators.
  constexpr std::array<std::string_view, 4> kNames{"Sigmoid", "Tanh", "HardSigmoid", "Relu"};
  std::vector<int64_t> kinds;
  std::vector<float> parameters;
  for (const GateFunction& function : functions) {
    kinds.push_back(std::find(kNames.begin(), kNames.end(), function.name) - kNames.begin());
    if (kinds.back() == std::ssize(kNames)) {
      unsupported("the activation {} cannot be compiled; Sigmoid, Tanh, HardSigmoid and Relu can",
                  function.name);
    }
    parameters.insert(parameters.end(),
                      {static_cast<float>(function.alpha), static_cast<float>(function.beta)});
  }
  fields.emplace_back("functions", int32_table(layer, "functions", kinds));
  fields.emplace_back("parameters", float_constant(layer, "parameters", parameters));
}

std::vector<CField> recurrent_weights(LayerBuilder& layer, const CompiledCell& cell, int64_t pass) {
  const NodeContext& node = layer.node();
  const int64_t hidden = node.sizes(RecurrentInput::R)[2];
  const int64_t rows = cell.gates * hidden;
  const Tensor* given = node.constant(RecurrentInput::Bias);
  const std::vector<float> biases = given ? to_vector<float>(*given) : std::vector<float>(4 * rows);
  const auto gates = [&](size_t input, int64_t first, int64_t count) {
    const std::vector<float> weights = to_vector<float>(*node.constant(input));
    const int64_t depth = node.sizes(input)[2];
    const int64_t first_bias = (2 * pass + (input == RecurrentInput::R ? 1 : 0)) * rows + first;
    return float_constant(
        layer, "weights",
        dense_weights(std::span(weights).subspan((pass * rows + first) * depth, count * depth),
                      std::span(biases).subspan(first_bias, count)));
  };
  const bool is_gru = cell.kernel == "gru";
  return {{"input_weights", gates(RecurrentInput::W, 0, rows)},
          {"state_weights", gates(RecurrentInput::R, 0, is_gru ? 2 * hidden : rows)},
          {"candidate_weights", is_gru ? gates(RecurrentInput::R, 2 * hidden, hidden) : CPointer()}};
}

void emit_recurrent_calls(LayerBuilder& layer, const NodeContext& node, const SequenceLayout& sequence) {
  require_compilable_cell(node);
  const CompiledCell cell = compiled_cell(node);
  const RecurrentLayout layout = compiled_layout(node);
  require_valid_lengths(node, layout.steps);
  kernel_index(element_count(node.sizes(RecurrentInput::X)));
  const std::vector<GateFunction> functions =
      read_gate_functions(node, cell.default_functions, layout.directions());
  const size_t function_count = cell.default_functions.size();
  const int64_t features = node.sizes(RecurrentInput::X)[2];
  if (layer.needs_output(0)) kernel_index(element_count(layer.output_shape()));
  const CPointer work = layer.scratch((2 + cell.gates) * layout.hidden);
  const auto shifted = [](CPointer p, int64_t floats) {
    return p.memory == CPointer::Memory::Null ? p : p + floats;
  };

  for (int64_t pass = 0; pass < layout.directions(); ++pass) {
    std::vector<CField> fields = recurrent_weights(layer, cell, pass);
    fields.insert(fields.end(),
                  {{"steps", layout.steps},
                   {"batch", layout.batch},
                   {"features", features},
                   {"hidden", layout.hidden},
                   {"backwards", int64_t{pass == 1 || layout.direction == RecurrentDirection::Reverse}},
                   {"linear_before_reset", int64_t{node.get_flag("linear_before_reset")}},
                   {"input_step", layout.input_row(1, 0) * features},
                   {"input_item", layout.input_row(0, 1) * features},
                   {"sequence_step", sequence.stride(SequenceLayout::Time)},
                   {"sequence_item", sequence.stride(SequenceLayout::Item)},
                   {"state_item", layout.state_row(0, 1) * layout.hidden},
                   {"first_kept", sequence.only_step().value_or(0)},
                   {"last_kept", sequence.only_step().value_or(layout.steps - 1)}});
    add_gate_functions(layer, std::span(functions).subspan(pass * function_count, function_count), fields);
    fields.insert(
        fields.end(),
        {{"hidden_is_constant", c_flag(layer.input(RecurrentInput::InitialHidden).is_constant())},
         {"cell_is_constant", c_flag(layer.input(RecurrentInput::InitialHidden + 1).is_constant())}});

    const int64_t state = layout.state_row(pass, 0) * layout.hidden;
    std::vector<CArgument> arguments{CStruct{"tercel_recurrent_layer", fields},
                                     layer.input(RecurrentInput::X), layer.input(RecurrentInput::Lengths)};
    for (size_t i = 0; i < cell.states; ++i)
      arguments.emplace_back(shifted(layer.input(RecurrentInput::InitialHidden + i), state).read_in_flash());
    arguments.emplace_back(shifted(layer.output(0), pass * sequence.stride(SequenceLayout::Direction)));
    for (size_t i = 0; i < cell.states; ++i) arguments.emplace_back(shifted(layer.output(1 + i), state));
    arguments.emplace_back(work);
    layer.call(cell.kernel, std::move(arguments));
  }
}

void emit_recurrent_layer(LayerBuilder& layer) {
  emit_recurrent_calls(layer, layer.node(), SequenceLayout(compiled_layout(layer.node())));
}

void emit_recurrent_sequence(LayerBuilder& layer, const RecurrentSequenceSpec& spec) {
  for (const std::string& reader : spec.readers) layer.note_fused(reader);
  emit_recurrent_calls(layer, NodeContext(spec.layer, layer.node().inputs()), spec.sequence);
}

}  // namespace

void add_recurrent_emitters(EmitterTable& table) {
  table.add({"LSTM", "GRU", "RNN"}, emit_recurrent_layer);
  table.add(emit_recurrent_sequence);
}

}  // namespace tercel
