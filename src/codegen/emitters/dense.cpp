// The product with a constant matrix.

#include <numeric>

#include "codegen/emitters/elementwise.h"
#include "codegen/emitters/narrow_weights.h"
#include "codegen/emitters/products.h"
#include "steps/packed_matmul.h"

namespace tercel {
namespace {

/// For the product of one row.
CPointer row_weights(LayerBuilder& layer, const NarrowWeights& weights, int64_t depth, int64_t columns) {
  if (!weights.stay_narrow())
    return float_constant(layer, "weights",
                          dense_weights(weights.as_floats(), fused_bias(layer.node(), columns)));
  std::vector<int64_t> order(depth);
  std::iota(order.begin(), order.end(), 0);
  std::vector<int32_t> words;
  for (int64_t first = 0; first < columns; first += 4) weights.add_block(first, columns, order, words);
  return layer.constant("weights", vector_tensor(words));
}

void emit_packed_matmul(LayerBuilder& layer, const MatMulSpec& spec) {
  const NodeContext& node = layer.node();
  const int64_t depth = spec.depth(node);
  const int64_t columns = spec.columns(node);
  const int64_t rows = element_count(node.sizes(0)) / depth;
  const int64_t count = kernel_index(checked_mul(rows, columns));
  if (node.has_input(kFusedResidual) && element_count(node.sizes(kFusedResidual)) != count) {
    unsupported("the value added to the product must have the product's shape");
  }
  const std::vector<float> stored = to_vector<float>(*node.constant(kFusedWeights));
  std::vector<float> weights = stored;
  if (!spec.transposed) {
    for (int64_t i = 0; i < depth * columns; ++i) weights[i % columns * depth + i / columns] = stored[i];
  }

  if (rows > 1) {
    const ImageWindow pixels(1, {WindowAxis{.input = rows, .output = rows}});
    emit_conv_layer(layer, {.window = pixels, .channels = depth, .filters = columns, .weights = weights},
                    layer.input(0));
    return;
  }
  const SplitActivation activation(node);
  const NarrowWeights narrow(node, weights, columns);
  const CPointer residual = layer.input(kFusedResidual);
  std::vector<CField> fields{
      {"weights", row_weights(layer, narrow, depth, columns)}, {"depth", depth}, {"columns", columns}};
  activation.add_fields(fields, residual);
  layer.allow_in_place(kFusedResidual);
  layer.note_sum(depth);
  std::vector<CArgument> arguments{CStruct{"tercel_dense_layer", fields}, layer.input(0),
                                   residual.read_in_flash(), layer.output()};
  if (narrow.stay_narrow()) arguments.emplace_back(narrow.format());
  layer.call(narrow.stay_narrow() ? "narrow_dense" : "dense", arguments);
  emit_activation(layer, activation.rest, layer.output(), layer.output(), count);
}

}  // namespace

void add_dense_emitters(EmitterTable& table) { table.add(emit_packed_matmul); }

}  // namespace tercel
