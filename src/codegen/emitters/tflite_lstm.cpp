// TensorFlow Lite's LSTM, of bytes or of floats.

#include "codegen/emitters/int8_products.h"
#include "codegen/emitters/products.h"
#include "codegen/integer/lstm_step.h"

namespace tercel {
namespace {

/// Copies h or c to where the kernel updates it, which is its output if anything reads that.
CPointer working_state(LayerBuilder& layer, const LstmSizes& sizes, size_t which) {
  const DataType type = layer.node().type(1 + which);
  const int64_t count = sizes.batch * sizes.hidden;
  const CPointer state = layer.needs_output(which) ? layer.output(which) : layer.scratch(count, type);
  layer.call("copy", {layer.input(1 + which), state, bytes_for(type, count)});
  return state;
}

void emit_fixed_lstm(LayerBuilder& layer, const FixedLstmSpec& spec) {
  const CPointer h = working_state(layer, spec, 0);
  const CPointer c = working_state(layer, spec, 1);
  const CStruct settings{"tercel_int8_lstm_layer",
                         {{"sigmoids", layer.constant("sigmoids", vector_tensor(FixedLstmSpec::sigmoids()))},
                          {"batch", spec.batch},
                          {"steps", spec.steps},
                          {"hidden", spec.hidden},
                          {"cell_power", int64_t{spec.cell_power}},
                          {"cell_limit", int64_t{spec.cell_limit}},
                          {"multiplier", int64_t{spec.to_hidden.value}},
                          {"shift", int64_t{spec.to_hidden.shift}},
                          {"zero_point", int64_t{spec.of_state.input_zero_point}}}};
  const int64_t words =
      8 * spec.hidden + std::max(dense_scratch_words(spec.of_input), dense_scratch_words(spec.of_state));
  layer.call("int8_lstm", {settings, product_settings(layer, spec.of_input, true),
                           product_settings(layer, spec.of_state, true), layer.input(0), h, c,
                           layer.output(2), layer.scratch(words, DataType::Int32)});
}

void emit_clipped_lstm(LayerBuilder& layer, const ClippedLstmSpec& spec) {
  const CPointer h = working_state(layer, spec, 0);
  const CPointer c = working_state(layer, spec, 1);
  const auto weights = [&](const std::vector<float>& rows, const std::vector<float>& bias) {
    return float_constant(layer, "weights", dense_weights(rows, bias)).read_in_flash();
  };
  layer.note_sum(std::max(spec.features, spec.hidden));
  layer.call("clipped_lstm", {weights(spec.input_weights, spec.bias),
                              weights(spec.state_weights, std::vector<float>(spec.bias.size())),
                              layer.input(0), h, c, layer.output(2), layer.scratch(4 * spec.hidden),
                              spec.batch, spec.steps, spec.features, spec.hidden, spec.cell_limit});
}

}  // namespace

void add_tflite_lstm_emitters(EmitterTable& table) {
  table.add(emit_fixed_lstm);
  table.add(emit_clipped_lstm);
}

}  // namespace tercel
