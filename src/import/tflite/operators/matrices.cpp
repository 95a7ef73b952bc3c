#include "import/tflite/products.h"
#include "import/tflite/table.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// `x` times the matrix that is input 1, whose `channel_axis` runs over the columns of the result.
GraphValue multiply_dynamic_range(const TfliteCall& call, const GraphValue& x, const GraphValue& weights,
                                  int64_t channel_axis) {
  const auto weight_sums = [&] { return sums_along(call.input(1), channel_axis); };
  return dynamic_range_product(
      call, x, {{-1}, call.options.flag("asymmetric_quantize_inputs"), weight_sums},
      [&](const GraphValue& steps) { return call.graph.node("MatMul", {steps, weights}); });
}

void convert_fully_connected(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  if (call.options.integer("weights_format") != 0) unsupported("shuffled weights are not supported");
  const GraphValue weights = call.real_permuted(1, {1, 0});
  const GraphValue bias = bias_of(call, 2, 0, 1);
  TfliteValue rows = call.input(0);
  const GraphValue given = rows.stored = graph.plain(call.stored(0));
  rows.constant.reset();
  if (std::exchange(rows.is_widened, false)) rows.quantization.reset();
  require(given.rank() > 0, "its input is a scalar");

  // Only Gemm adds an integer bias to the sums, and it takes only a matrix.
  const bool keeps_axes = call.options.flag("keep_num_dims");
  const bool is_flattened = keeps_axes ? rows.quantization && given.rank() != 2
                                       : given.rank() != 2 || !given.dim(1).is(weights.size(0));
  if (is_flattened) rows.stored = graph.node("Reshape", {given, graph.ints("shape", {-1, weights.size(0)})});
  const GraphValue x = rows.as_real(graph);
  GraphValue y;
  if (x.rank() == 2 && !is_dynamic_range(call, 0, 1)) {
    y = graph.node("Gemm", {x, weights, bias});
  } else {
    y = is_dynamic_range(call, 0, 1) ? multiply_dynamic_range(call, x, weights, 0)
                                     : graph.node("MatMul", {x, weights});
    if (!bias.name.empty()) y = graph.node("Add", {y, bias});
  }
  y = call.to_stored(call.activated(y));
  Dims shape = given.shape;
  shape.back() = weights.dim(1);
  call.set_stored(keeps_axes && is_flattened ? graph.reshape(y, shape, {given}) : y);
}

GraphValue matmul_operand(const TfliteCall& call, size_t i, bool is_transposed) {
  Ints axes = axis_range(0, call.input(i).rank());
  require(axes.size() >= 2, "its input {} must have 2 axes or more, but has {}", i, axes.size());
  if (is_transposed) std::swap(axes.end()[-1], axes.end()[-2]);
  return call.real_permuted(i, axes);
}

void convert_batch_matmul(TfliteCall& call) {
  const GraphValue left = matmul_operand(call, 0, call.options.flag("adj_x"));
  const GraphValue right = matmul_operand(call, 1, call.options.flag("adj_y"));
  if (is_dynamic_range(call, 0, 1) && right.rank() == 2)
    return call.set_real(multiply_dynamic_range(call, left, right, call.options.flag("adj_y") ? 0 : 1));
  call.set_real(call.graph.node("MatMul", {left, right}));
}

}  // namespace

void add_tflite_matrices(TfliteTable& table) {
  table.builtin["FULLY_CONNECTED"] = {convert_fully_connected};
  table.builtin["BATCH_MATMUL"] = {convert_batch_matmul};
}

}  // namespace tercel
