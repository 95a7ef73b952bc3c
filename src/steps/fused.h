// What the convolutions and the matrix product share.
//
// Their inputs are the data, the weights, a bias and a residual; the last two may be left out. The weights
// and the bias are constant floats, and the residual has the shape of the product.
#pragma once

#include <optional>
#include <vector>

#include "kernels/epilogue.h"
#include "ops/step_spec.h"
#include "steps/channels_last_pool.h"

namespace tercel {

inline constexpr size_t kFusedWeights = 1;
inline constexpr size_t kFusedBias = 2;
inline constexpr size_t kFusedResidual = 3;
/// Only a gated convolution has this.
inline constexpr size_t kFusedGate = 4;

/// What a step does to its result after adding the bias and the residual, in this order.
struct EpilogueSpec {
  kernels::Activation activation;
  /// Only the C kernels have this. The runtime passes bands of lines to the pool instead.
  std::optional<PoolSpec> pool;

  bool operator==(const EpilogueSpec&) const = default;
};

/// Null unless `node` is a step that ends in an epilogue. It takes null, as from a search for a producer.
inline const EpilogueSpec* epilogue_of(const Node* node) {
  return node && node->step ? node->step->epilogue() : nullptr;
}

class FusedOperator : public StepOperator {
 protected:
  explicit FusedOperator(EpilogueSpec epilogue) : epilogue_(std::move(epilogue)) {}

  /// For a product of this shape, which the residual must have too.
  void set_product_shape(InferContext& context, Dims shape) const;
  /// The same, where the caller has checked the residual.
  void set_output_shape(InferContext& context, Dims product) const;
  /// Keeps the bias, or zeros, and returns the inputs that are then packed.
  SmallInts pack_bias(const InputInfos& inputs, int64_t channels);
  /// For the channels from `first_channel` on, of the pixel that is `offset` floats into the output.
  kernels::Epilogue epilogue(const RunContext& context, int64_t first_channel = 0, int64_t offset = 0) const {
    const float* residual = context.floats(kFusedResidual);
    return {bias_.data() + first_channel, residual ? residual + offset + first_channel : nullptr,
            epilogue_.activation};
  }

 private:
  EpilogueSpec epilogue_;
  std::vector<float> bias_;
};

}  // namespace tercel
