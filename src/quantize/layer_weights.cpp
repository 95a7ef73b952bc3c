#include "quantize/layer_weights.h"

#include <cfloat>

#include "base/arithmetic.h"
#include "tensor/access.h"

namespace tercel {

LayerWeights::LayerWeights(const FloatLayer& layer, std::span<const ChannelSummary> inputs)
    : layer_(layer), weights_(layer.weights), bias_(layer.bias) {
  // Each output of a transposed convolution meets only some of the weights.
  if (bias_.empty() || layer.type == "ConvTranspose" || std::ssize(inputs) != layer.inputs()) return;
  for (const ChannelSummary& channel : inputs) means_.push_back(channel.mean);
}

void LayerWeights::balance_input(const ChannelBalance& balance) {
  weights_ = weights_.clone();
  const std::span<float> w = weights_.mutable_values<float>();
  std::vector<double> offsets(layer_.outputs());
  layer_.for_each_weight([&](int64_t i, int64_t out, int64_t in) {
    offsets[out] += double{w[i]} * balance.centres[in];
    w[i] *= balance.factors[in];
  });
  for (size_t out = 0; out < bias_.size(); ++out) bias_[out] = static_cast<float>(bias_[out] + offsets[out]);
  for (size_t in = 0; in < means_.size(); ++in)
    means_[in] = (means_[in] - balance.centres[in]) / balance.factors[in];
}

void LayerWeights::balance_output(const ChannelBalance& balance) {
  weights_ = weights_.clone();
  const std::span<float> w = weights_.mutable_values<float>();
  layer_.for_each_weight([&](int64_t i, int64_t out, int64_t) { w[i] /= balance.factors[out]; });
  for (size_t out = 0; out < bias_.size(); ++out) bias_[out] /= balance.factors[out];
}

template <class Rounded>
void LayerWeights::correct_bias(const Rounded& rounded) {
  if (means_.empty()) return;
  const std::span<const float> w = weights_.values<float>();
  std::vector<double> lost(bias_.size());
  layer_.for_each_weight(
      [&](int64_t i, int64_t out, int64_t in) { lost[out] += (w[i] - rounded(i, out)) * means_[in]; });
  for (size_t out = 0; out < bias_.size(); ++out) bias_[out] = static_cast<float>(bias_[out] + lost[out]);
}

RoundedWeights LayerWeights::round_to_bytes(int largest, float input_scale) {
  const std::span<const float> w = weights_.values<float>();
  std::vector<float> scales(layer_.outputs());
  layer_.for_each_weight(
      [&](int64_t i, int64_t out, int64_t) { scales[out] = std::max(scales[out], std::abs(w[i])); });
  for (size_t out = 0; out < scales.size(); ++out) {
    // A nearly dead channel would otherwise need a bias of more than 32 bits.
    const float for_bias =
        input_scale > 0 && !bias_.empty() ? std::abs(bias_[out]) / input_scale * 0x1p-29F : 0;
    scales[out] = std::max({scales[out] / static_cast<float>(largest), for_bias, 0x1p-60F});
  }
  Tensor stored = Tensor::zeros(weights_.shape(), DataType::Int8);
  const std::span<int8_t> q = stored.mutable_values<int8_t>();
  layer_.for_each_weight(
      [&](int64_t i, int64_t out, int64_t) { q[i] = static_cast<int8_t>(std::lrint(w[i] / scales[out])); });
  correct_bias([&](int64_t i, int64_t out) { return static_cast<float>(q[i]) * scales[out]; });
  return {stored, vector_tensor(scales), Tensor::zeros({layer_.outputs()}, DataType::Int8)};
}

RoundedWeights LayerWeights::round_to_blocks() {
  const int64_t axis = 1 - layer_.output_axis;
  const auto [outer, length, inner] = split_at_axis(weights_.shape(), axis);
  Shape by_block = weights_.shape();
  by_block[axis] = ceil_div(length, kBlock);
  const std::span<const float> w = weights_.values<float>();
  std::vector<uint8_t> stored(w.size());
  std::vector<float> rounded(w.size());
  std::vector<float> scales;
  std::vector<uint8_t> zero_points;
  const auto round_block = [&](int64_t first, int64_t count, int64_t step) {
    RealRange range;
    for (int64_t k = 0; k < count; ++k) range.include(w[first + k * step]);
    const float scale = scales.emplace_back(std::max((range.high - range.low) / 15, FLT_MIN));
    const long zero = zero_points.emplace_back(std::clamp(std::lrint(-range.low / scale), 0L, 15L));
    for (int64_t i = first; i < first + count * step; i += step) {
      stored[i] = std::clamp(std::lrint(w[i] / scale) + zero, 0L, 15L);
      rounded[i] = static_cast<float>(stored[i] - zero) * scale;
    }
  };
  for (int64_t line = 0; line < outer; ++line) {
    for (int64_t start = 0; start < length; start += kBlock) {
      for (int64_t i = 0; i < inner; ++i)
        round_block((line * length + start) * inner + i, std::min(kBlock, length - start), inner);
    }
  }
  correct_bias([&](int64_t i, int64_t) { return rounded[i]; });
  return {Tensor(stored, weights_.shape()).cast(DataType::UInt4), Tensor(scales, by_block),
          Tensor(zero_points, by_block).cast(DataType::UInt4)};
}

Tensor LayerWeights::round_to_halves() {
  Tensor halves = weights_.cast(DataType::Float16);
  const std::vector<float> rounded = to_vector<float>(halves);
  if (std::ranges::any_of(rounded, [](float weight) { return std::isinf(weight); })) return weights_;
  correct_bias([&](int64_t i, int64_t) { return rounded[i]; });
  return halves;
}

}  // namespace tercel
