#include "codegen/emitters/narrow_weights.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "codegen/emitters/products.h"

namespace tercel {

NarrowWeights::NarrowWeights(const NodeContext& node, std::span<const float> stored, int64_t filters)
    : scales_(epilogue_of(&node.node())->weights),
      stored_(stored),
      bias_(fused_bias(node, filters)),
      type_(node.type(kFusedWeights)),
      depth_(std::ssize(stored) / filters) {
  if (type_ == DataType::Float32) return;
  for (int64_t filter = 0; filter < filters; ++filter) has_zero_points_ |= zero_point(filter) != shift();
  const auto is_finite = [](float value) { return std::isfinite(value); };
  stay_narrow_ = ceil_div(filters, int64_t{4}) * block_words() < filters * (depth_ + 1) &&
                 std::ranges::all_of(stored, is_finite) && std::ranges::all_of(scales_.scales, is_finite);
}

float NarrowWeights::scale(int64_t filter) const {
  return scales_.scales.empty() ? 1 : scales_.scales[filter];
}

int32_t NarrowWeights::zero_point(int64_t filter) const {
  return scales_.zero_points.empty() ? 0 : scales_.zero_points[filter];
}

std::vector<float> NarrowWeights::as_floats() const {
  std::vector<float> weights(stored_.begin(), stored_.end());
  for (int64_t i = 0; i < std::ssize(weights); ++i)
    weights[i] = (weights[i] - static_cast<float>(zero_point(i / depth_))) * scale(i / depth_);
  return weights;
}

CName NarrowWeights::format() const {
  if (is_integer(type_)) return {has_zero_points_ ? "TERCEL_SHIFTED_BYTES" : "TERCEL_BYTES"};
  return {type_ == DataType::Float16 ? "TERCEL_FLOAT16S" : "TERCEL_BFLOAT16S"};
}

int64_t NarrowWeights::block_words() const {
  return (has_zero_points_ ? 9 : 8) + depth_ * bit_width(type_) / 8;
}

uint32_t NarrowWeights::bits_of(float weight) const {
  if (is_integer(type_)) return static_cast<uint8_t>(static_cast<int32_t>(weight) - shift());
  if (type_ == DataType::BFloat16) return std::bit_cast<uint32_t>(weight) >> 16;
  // The product moves the exponent's bias from 127 to 15, and is exact for a subnormal float16 too.
  const auto bits = std::bit_cast<uint32_t>(weight * 0x1p-112F);
  return (bits >> 16 & 0x8000) | (bits >> 13 & 0x7FFF);
}

void NarrowWeights::add_block(int64_t first, int64_t end, std::span<const int64_t> order,
                              std::vector<int32_t>& words) const {
  const auto add_four = [&](int64_t width, const auto& bits_for) {
    for (int64_t i = 0; i < 4; ++i) {
      if (i * width % 32 == 0) words.push_back(0);
      if (first + i < end) words.back() |= static_cast<int32_t>(bits_for(first + i) << (i * width % 32));
    }
  };
  add_four(32, [&](int64_t filter) { return std::bit_cast<uint32_t>(bias_[filter]); });
  add_four(32, [&](int64_t filter) { return std::bit_cast<uint32_t>(scale(filter)); });
  if (has_zero_points_)
    add_four(8, [&](int64_t filter) { return bits_of(static_cast<float>(zero_point(filter))); });
  for (const int64_t position : order)
    add_four(bit_width(type_), [&](int64_t filter) { return bits_of(stored_[filter * depth_ + position]); });
}

}  // namespace tercel
