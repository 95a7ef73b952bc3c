// What the emitters of dense, convolution, pooling and recurrent layers share.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codegen/layer_builder.h"
#include "kernels/activation.h"
#include "steps/conv/image.h"
#include "steps/fused.h"

namespace tercel {

/// Refuses a size or a distance that the kernels' 32-bit arithmetic might not hold.
int64_t kernel_index(int64_t value);
/// Refuses an axis whose positions, `unit` floats apart, the kernels cannot count.
void require_countable(const WindowAxis& axis, int64_t unit);

CPointer float_constant(LayerBuilder& layer, std::string role, const std::vector<float>& values);

/// The bias of a step, or zeros.
std::vector<float> fused_bias(const NodeContext& node, int64_t count);

/// A step's activation, as the clamp that its kernel applies and what is left to a pass of its own.
struct SplitActivation {
  explicit SplitActivation(const NodeContext& node);

  /// `ending`, `low` and `high`. A constant `residual` is read in flash.
  void add_fields(std::vector<CField>& fields, CPointer residual = {}) const;

  float low;
  float high;
  kernels::Activation rest;
};

/// Weights as `tercel_dense` reads them. `rows` has the weights of each column in turn.
std::vector<float> dense_weights(std::span<const float> rows, std::span<const float> bias);

/// For images of these spatial sizes, of which a 1-D pool takes the last. A global pool has one window.
ImageWindow pool_windows(const PoolSpec& pool, int64_t images, IntSpan spatial);

/// A convolution in the terms of `tercel_conv`. Weights are [filters, channels of a group, rows, columns].
struct ConvLayer {
  /// If `transposed`, this is the convolution being transposed.
  ImageWindow window;
  int64_t channels = 0;
  int64_t filters = 0;
  int64_t groups = 1;
  bool channels_first = false;
  bool transposed = false;
  /// As they are stored, before any zero point or scale.
  std::vector<float> weights;
};
/// For a step whose data is at `x`.
void emit_conv_layer(LayerBuilder& layer, const ConvLayer& conv, CPointer x);

}  // namespace tercel
