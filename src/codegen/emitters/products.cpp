#include "codegen/emitters/products.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "base/text.h"

namespace tercel {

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

std::vector<float> fused_bias(const NodeContext& node, int64_t count) {
  const Tensor* bias = node.constant(kFusedBias);
  return bias ? to_vector<float>(*bias) : std::vector<float>(count);
}

SplitActivation::SplitActivation(const NodeContext& node)
    : low(-std::numeric_limits<float>::infinity()),
      high(std::numeric_limits<float>::infinity()),
      rest(epilogue_of(&node.node())->activation) {
  if (rest.kind != kernels::Activation::Kind::Clamp) return;
  low = rest.alpha;
  high = rest.beta;
  rest = {};
}

void SplitActivation::add_fields(std::vector<CField>& fields, CPointer residual) const {
  const bool has_low = low > -std::numeric_limits<float>::infinity();
  const bool has_high = high < std::numeric_limits<float>::infinity();
  std::vector<std::string> flags;
  if (has_low) flags.emplace_back("TERCEL_HAS_LOW");
  if (has_high) flags.emplace_back("TERCEL_HAS_HIGH");
  if (residual.is_constant()) flags.emplace_back("TERCEL_CONSTANT_RESIDUAL");
  fields.emplace_back("ending", CName{flags.empty() ? "0" : join(flags, " | ")});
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

}  // namespace tercel
