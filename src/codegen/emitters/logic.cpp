// Comparisons, the operators on booleans, and Where: what masks are made of.

#include "codegen/loops.h"

namespace tercel {
namespace {

/// Calls `kernel` on input 0 and input `second`, with the arguments that say what it is to do.
void call_on_pair(LayerBuilder& layer, std::string kernel, size_t second,
                  const std::vector<CArgument>& rest) {
  const NodeContext& node = layer.node();
  const std::vector<LoopAxis> axes = broadcast_axes(node.sizes(0), node.sizes(second), layer.output_shape());
  const CPointer a = layer.input(0);
  const CPointer b = layer.input(second);
  call_in_loops(layer, std::move(kernel), axes, a, b, layer.output(), rest);
}

void emit_comparison(LayerBuilder& layer) {
  const DataType type = layer.node().type(0);
  const std::string& name = layer.node().node().op_type;
  const int64_t accepted = (name.starts_with("Less") ? 1 : 0) | (name.ends_with("Equal") ? 2 : 0) |
                           (name.starts_with("Greater") ? 4 : 0);
  if (type == DataType::Float32) return call_on_pair(layer, "compare", 1, {accepted});
  call_on_pair(layer, "whole_compare", 1, {accepted, c_type_name(type)});
}

/// NaN alone is not ordered with itself.
void emit_is_nan(LayerBuilder& layer) {
  require_float32_inputs(layer.node());
  call_on_pair(layer, "compare", 0, {int64_t{8}});
}

void emit_where(LayerBuilder& layer) {
  const int64_t size = c_size_of(layer.output().type);
  call_on_pair(layer, "select", 1, {c_flag(true), size});
  call_on_pair(layer, "select", 2, {c_flag(false), size});
}

}  // namespace

void add_logic_emitters(EmitterTable& table) {
  table.add({"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}, emit_comparison);
  table.add({"And"}, [](LayerBuilder& layer) { call_on_pair(layer, "logic", 1, {int64_t{0b100}}); });
  table.add({"Or"}, [](LayerBuilder& layer) { call_on_pair(layer, "logic", 1, {int64_t{0b110}}); });
  table.add({"Xor"}, [](LayerBuilder& layer) { call_on_pair(layer, "logic", 1, {int64_t{0b010}}); });
  table.add({"Not"}, [](LayerBuilder& layer) { call_on_pair(layer, "logic", 0, {int64_t{0b001}}); });
  table.add({"IsNaN"}, emit_is_nan);
  table.add({"Where"}, emit_where);
}

}  // namespace tercel
