// A layer's weights and bias, balanced and rounded.
#pragma once

#include "quantize/calibration.h"

namespace tercel {

/// As DequantizeLinear takes them.
struct RoundedWeights {
  Tensor stored;
  Tensor scales;
  Tensor zero_points;
};

class LayerWeights {
 public:
  static constexpr int64_t kBlock = 32;

  /// `inputs` may be empty. With them, rounding moves its mean effect into the bias.
  LayerWeights(const FloatLayer& layer, std::span<const ChannelSummary> inputs);

  void balance_input(const ChannelBalance& balance);
  void balance_output(const ChannelBalance& balance);

  /// Symmetric, with a scale for each output. If `input_scale` is not 0, the bias will fit the sums.
  RoundedWeights round_to_bytes(int largest, float input_scale);
  /// Four bits, with a scale and a zero point for each block of an output's inputs.
  RoundedWeights round_to_blocks();
  Tensor round_to_halves();

  const Tensor& floats() const { return weights_; }
  const std::vector<float>& bias() const { return bias_; }

 private:
  /// `rounded(position, output channel)` is what a weight has become.
  template <class Rounded>
  void correct_bias(const Rounded& rounded);

  const FloatLayer& layer_;
  Tensor weights_;
  std::vector<float> bias_;
  std::vector<double> means_;
};

}  // namespace tercel
