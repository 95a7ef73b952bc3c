// What the internal convolution and matrix product share.
//
// Their inputs are the data, the weights, a bias and a residual; the last two may be left out. The weights
// and the bias are constant floats, and the residual has the output's shape.
#pragma once

#include <vector>

#include "kernels/epilogue.h"
#include "ops/operator.h"

namespace tercel {

inline constexpr size_t kFusedWeights = 1;
inline constexpr size_t kFusedBias = 2;
inline constexpr size_t kFusedResidual = 3;
/// Only a GatedPointwiseConv has this.
inline constexpr size_t kFusedGate = 4;

bool has_fused_activation(const Node& node);
void set_fused_activation(Node& node, const kernels::Activation& activation);

/// The base of operators that only lowering makes. They have no plain implementation: the nodes that they
/// replace are that.
class FusedOperator : public Operator {
 public:
  void run(RunContext& context) const final;

 protected:
  explicit FusedOperator(const NodeContext& node);

  void set_output_shape(InferContext& context, Dims shape) const;
  /// Keeps the bias, or zeros, and returns the inputs that are then packed.
  SmallInts pack_bias(const InputInfos& inputs, int64_t channels);
  /// For the channels from `first_channel` on, of the pixel that is `offset` floats into the output.
  kernels::Epilogue epilogue(const RunContext& context, int64_t first_channel = 0, int64_t offset = 0) const {
    const float* residual = context.floats(kFusedResidual);
    return {bias_.data() + first_channel, residual ? residual + offset + first_channel : nullptr,
            activation_};
  }

 private:
  kernels::Activation activation_;
  std::vector<float> bias_;
};

}  // namespace tercel
