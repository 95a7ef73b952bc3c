// Comparisons, the operators on booleans, and Where: what masks are made of.

#include "codegen/loops.h"

namespace tercel {
namespace {

/// Calls `kernel` on input 0 and input `second`, with the number that says what it is to do.
void call_on_pair(LayerBuilder& layer, std::string kernel, size_t second, int64_t choice) {
  const NodeContext& node = layer.node();
  const std::vector<LoopAxis> axes = broadcast_axes(node.sizes(0), node.sizes(second), layer.output_shape());
  layer.call(std::move(kernel),
             {loops_argument(layer, axes), layer.input(0), layer.input(second), layer.output(), choice});
}

void emit_comparison(LayerBuilder& layer) {
  require_float32_inputs(layer.node());
  const std::string& name = layer.node().node().op_type;
  const int64_t accepted = (name.starts_with("Less") ? 1 : 0) | (name.ends_with("Equal") ? 2 : 0) |
                           (name.starts_with("Greater") ? 4 : 0);
  call_on_pair(layer, "compare", 1, accepted);
}

void emit_where(LayerBuilder& layer) {
  require_float32_inputs(layer.node(), {1});
  call_on_pair(layer, "select", 1, 1);
  call_on_pair(layer, "select", 2, 0);
}

}  // namespace

void add_logic_emitters(EmitterTable& table) {
  table.add({"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}, emit_comparison);
  table.add({"And"}, [](LayerBuilder& layer) { call_on_pair(layer, "logic", 1, 0b100); });
  table.add({"Or"}, [](LayerBuilder& layer) { call_on_pair(layer, "logic", 1, 0b110); });
  table.add({"Xor"}, [](LayerBuilder& layer) { call_on_pair(layer, "logic", 1, 0b010); });
  table.add({"Not"}, [](LayerBuilder& layer) { call_on_pair(layer, "logic", 0, 0b001); });
  table.add({"Where"}, emit_where);
}

}  // namespace tercel
