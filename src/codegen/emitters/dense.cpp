// PackedMatMul, and what other products share with it.

#include <cmath>
#include <limits>

#include "codegen/emitters/activation.h"
#include "codegen/emitters/products.h"
#include "ops/common/fused.h"

namespace tercel {
namespace {

void emit_packed_matmul(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const bool transposed = node.get_flag("transB");
  const int64_t depth = node.sizes(kFusedWeights)[transposed ? 1 : 0];
  const int64_t columns = node.sizes(kFusedWeights)[transposed ? 0 : 1];
  const int64_t count = kernel_index(element_count(layer.output_shape()));
  if (node.has_input(kFusedResidual) && element_count(node.sizes(kFusedResidual)) != count) {
    unsupported("the value added to the product must have the product's shape");
  }
  const std::vector<float> stored = to_vector<float>(*node.constant(kFusedWeights));
  std::vector<float> weights = stored;
  if (!transposed) {
    for (int64_t i = 0; i < depth * columns; ++i) weights[i % columns * depth + i / columns] = stored[i];
  }

  if (const int64_t rows = count / columns; rows > 1) {
    const ImageWindow pixels(1, {WindowAxis{.input = rows, .output = rows}});
    emit_conv_layer(layer, {.window = pixels, .channels = depth, .filters = columns, .weights = weights},
                    layer.input(0));
    return;
  }
  const SplitActivation activation(node);
  std::vector<CField> fields{
      {"weights", float_constant(layer, "weights", dense_weights(weights, fused_bias(node, columns)))},
      {"depth", depth},
      {"columns", columns}};
  activation.add_fields(fields);
  layer.allow_in_place(kFusedResidual);
  layer.call("dense", {CStruct{"tercel_dense_layer", fields}, layer.input(0), layer.input(kFusedResidual),
                       layer.output()});
  emit_activation(layer, activation.rest, layer.output(), layer.output(), count);
}

}  // namespace

int64_t kernel_index(int64_t value) {
  // Leaves room for the sum of a few.
  constexpr int64_t kLargest = int64_t{1} << 28;
  if (value > kLargest || value < -kLargest) {
    unsupported("it spans {} elements, but a compiled layer can span at most {}", std::abs(value), kLargest);
  }
  return value;
}

void require_countable(const WindowAxis& axis, int64_t unit) {
  const int64_t padded = axis.input + std::abs(axis.pad_begin) + std::abs(axis.pad_end);
  kernel_index(checked_mul(std::max({padded, axis.stride, checked_mul(axis.kernel, axis.dilation)}), unit));
}

CPointer float_constant(LayerBuilder& layer, std::string role, const std::vector<float>& values) {
  return layer.constant(std::move(role), Tensor(values, {kernel_index(std::ssize(values))}));
}

CPointer index_constant(LayerBuilder& layer, std::string role, const std::vector<int64_t>& values) {
  return layer.constant(std::move(role), Tensor(values, {std::ssize(values)}).cast(DataType::Int32));
}

std::vector<float> fused_bias(const NodeContext& node, int64_t count) {
  const Tensor* bias = node.constant(kFusedBias);
  return bias ? to_vector<float>(*bias) : std::vector<float>(count);
}

SplitActivation::SplitActivation(const NodeContext& node)
    : low(-std::numeric_limits<float>::infinity()),
      high(std::numeric_limits<float>::infinity()),
      rest{static_cast<kernels::Activation::Kind>(node.get_int("activation", 0)),
           node.get_float("activation_alpha", 0), node.get_float("activation_beta", 0)} {
  if (rest.kind != kernels::Activation::Kind::Clamp) return;
  low = rest.alpha;
  high = rest.beta;
  rest = {};
}

void SplitActivation::add_fields(std::vector<CField>& fields) const {
  const bool has_low = low > -std::numeric_limits<float>::infinity();
  const bool has_high = high < std::numeric_limits<float>::infinity();
  const char* with_low = has_high ? "TERCEL_HAS_LOW | TERCEL_HAS_HIGH" : "TERCEL_HAS_LOW";
  const char* without_low = has_high ? "TERCEL_HAS_HIGH" : "0";
  fields.emplace_back("bounds", CName{has_low ? with_low : without_low});
  fields.emplace_back("low", has_low ? low : 0.0F);
  fields.emplace_back("high", has_high ? high : 0.0F);
}

std::vector<float> dense_weights(std::span<const float> rows, std::span<const float> bias) {
  const size_t depth = rows.size() / bias.size();
  std::vector<float> packed;
  size_t first = 0;
  for (const size_t width : {8, 4, 1}) {
    for (; first + width <= bias.size(); first += width) {
      for (size_t column = first; column < first + width; ++column) packed.push_back(bias[column]);
      for (size_t i = 0; i < depth; ++i) {
        for (size_t column = first; column < first + width; ++column)
          packed.push_back(rows[column * depth + i]);
      }
    }
  }
  return packed;
}

void add_dense_emitters(EmitterTable& table) { table.add({"PackedMatMul"}, emit_packed_matmul); }

}  // namespace tercel
