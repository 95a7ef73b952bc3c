// The operators that combine floats element by element, and the product of two computed matrices.

#include "codegen/emitters/elementwise.h"
#include "codegen/fusions/channel_pair.h"
#include "codegen/loops.h"

namespace tercel {
namespace {

COperand input_operand(LayerBuilder& layer, size_t i) {
  require_float32_inputs(layer.node(), {i});
  return {layer.input(i), layer.node().sizes(i)};
}

/// `for_whole_numbers` is the operation in kernels/whole_operation.c, if there is one.
void fold_operands(LayerBuilder& layer, const std::string& kernel, const char* for_whole_numbers = nullptr) {
  const NodeContext& node = layer.node();
  const bool is_whole = for_whole_numbers && is_integer(node.type(0));
  layer.allow_in_place(0);
  layer.allow_in_place(1);
  const COperand y{layer.output(), layer.output_shape()};
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (!is_whole) require_float32_inputs(node, {0, i});
    const COperand a = i == 1 ? COperand{layer.input(0), node.sizes(0)} : y;
    const COperand b{layer.input(i), node.sizes(i)};
    if (is_whole) {
      call_in_loops(layer, "whole_arithmetic", broadcast_axes(a.shape, b.shape, y.shape), a.data, b.data,
                    y.data, {CName{for_whole_numbers}, c_type_name(node.type(0))});
    } else {
      emit_broadcast(layer, kernel, a, b, y);
    }
  }
}

void emit_channel_pair(LayerBuilder& layer, const ChannelPairSpec& pair) {
  layer.note_fused(pair.standardizes ? "Div" : "Add");
  layer.allow_in_place(0);
  const CPointer first = layer.input(1);
  const CPointer second = layer.constant("operand", *layer.node().constant(2));
  layer.call(pair.standardizes ? "standardize" : "scale_shift",
             {layer.input(0), first.read_in_flash(), second.read_in_flash(), layer.output(), pair.outer,
              pair.channels, pair.inner});
}

void emit_mean(LayerBuilder& layer) {
  fold_operands(layer, "add");
  const COperand y{layer.output(), layer.output_shape()};
  const Tensor count = scalar_tensor(static_cast<float>(layer.node().input_count()));
  emit_broadcast(layer, "divide", y, {layer.constant("count", count), {}}, y);
}

void emit_power(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const Tensor* exponent = node.constant(1);
  if (!exponent) return fold_operands(layer, "power");
  const COperand x = input_operand(layer, 0);
  const COperand y{layer.output(), layer.output_shape()};
  layer.allow_in_place(0);
  if (to_vector<double>(*exponent) == std::vector{2.0}) {
    layer.call("square", {x.data, y.data, element_count(y.shape)});
  } else {
    const CPointer floats = layer.constant("exponent", exponent->cast(DataType::Float32));
    emit_broadcast(layer, "power", x, {floats, exponent->shape()}, y);
  }
}

void emit_computed_matmul(LayerBuilder& layer) {
  const COperand a = input_operand(layer, 0);
  const COperand b = input_operand(layer, 1);
  const int64_t rows = a.shape.size() > 1 ? a.shape[a.shape.size() - 2] : 1;
  const int64_t depth = a.shape.back();
  const int64_t columns = b.shape.size() > 1 ? b.shape.back() : 1;
  const auto batch_of = [](IntSpan shape) { return shape.first(std::max<size_t>(shape.size(), 2) - 2); };
  const IntSpan a_batch = batch_of(a.shape);
  const IntSpan b_batch = batch_of(b.shape);
  Shape batch = layer.output_shape();
  batch.resize(std::max(a_batch.size(), b_batch.size()));
  std::vector<LoopAxis> axes = broadcast_axes(a_batch, b_batch, batch);
  for (LoopAxis& axis : axes) {
    axis = {axis.size, axis.a_step * rows * depth, axis.b_step * depth * columns,
            axis.y_step * rows * columns};
  }
  layer.note_sum(depth);
  call_in_loops(layer, "batched_matmul", axes, a.data, b.data, layer.output(), {rows, depth, columns});
}

}  // namespace

void emit_broadcast(LayerBuilder& layer, std::string kernel, const COperand& a, const COperand& b,
                    const COperand& y) {
  call_in_loops(layer, std::move(kernel), broadcast_axes(a.shape, b.shape, y.shape), a.data, b.data, y.data);
}

void add_arithmetic_emitters(EmitterTable& table) {
  table.add({"Add", "Sum"}, [](LayerBuilder& layer) { fold_operands(layer, "add", "TERCEL_WHOLE_ADD"); });
  table.add({"Sub"}, [](LayerBuilder& layer) { fold_operands(layer, "subtract", "TERCEL_WHOLE_SUBTRACT"); });
  table.add({"Mul"}, [](LayerBuilder& layer) { fold_operands(layer, "multiply", "TERCEL_WHOLE_MULTIPLY"); });
  table.add(emit_channel_pair);
  table.add({"Div"}, [](LayerBuilder& layer) { fold_operands(layer, "divide"); });
  table.add({"Min"}, [](LayerBuilder& layer) { fold_operands(layer, "minimum", "TERCEL_WHOLE_MINIMUM"); });
  table.add({"Max"}, [](LayerBuilder& layer) { fold_operands(layer, "maximum", "TERCEL_WHOLE_MAXIMUM"); });
  table.add({"PRelu"}, [](LayerBuilder& layer) { fold_operands(layer, "prelu"); });
  table.add({"Mean"}, emit_mean);
  table.add({"Pow"}, emit_power);
  table.add({"MatMul"}, emit_computed_matmul);
}

}  // namespace tercel
