#include "steps/fused.h"

namespace tercel {

void FusedOperator::set_product_shape(InferContext& context, Dims shape) const {
  context.require_shape(kFusedResidual, shape, "the value added to the result");
  set_output_shape(context, std::move(shape));
}

void FusedOperator::set_output_shape(InferContext& context, Dims product) const {
  context.set_shape(0, epilogue_.pool ? epilogue_.pool->output_shape(product) : std::move(product));
}

SmallInts FusedOperator::pack_bias(const InputInfos& inputs, int64_t channels) {
  const Tensor* bias = inputs.constant(kFusedBias);
  bias_ = bias ? to_vector<float>(*bias) : std::vector<float>(channels);
  return {kFusedWeights, kFusedBias};
}

}  // namespace tercel
