#include "steps/fused.h"

#include <algorithm>

namespace tercel {
namespace {

kernels::WeightFormat format_for(DataType weights, bool has_integers) {
  using enum kernels::WeightFormat;
  if (has_integers) return Int8;
  if (is_integer(weights)) return Int8AsFloats;
  return weights == DataType::Float16 ? Float16 : weights == DataType::BFloat16 ? BFloat16 : Float32;
}

/// The zero points of the weights as they are packed, which is signed.
std::vector<int32_t> signed_zero_points(const WeightScales& weights, DataType type, int64_t first,
                                        int64_t count) {
  std::vector<int32_t> result(count, type == DataType::UInt8 ? -128 : 0);
  for (int64_t i = 0; i < count && !weights.zero_points.empty(); ++i)
    result[i] += weights.zero_points[first + i];
  return result;
}

}  // namespace

FusedOperator::FusedOperator(EpilogueSpec epilogue, const NodeContext& node)
    : spec_(std::move(epilogue)),
      weights_type_(node.type(kFusedWeights)),
      format_(format_for(weights_type_, has_integers())),
      output_bytes_(spec_.integers && gives_bytes(spec_.integers->result) ? 1 : 4) {}

void FusedOperator::infer_types(InferContext& context) const {
  if (!spec_.integers) return;
  const bool gives_sums = spec_.integers->result == kernels::IntegerResult::Sums;
  context.set_type(0, output_bytes_ == 1 ? DataType::UInt8
                      : gives_sums       ? DataType::Int32
                                         : DataType::Float32);
}

void FusedOperator::set_product_shape(InferContext& context, Dims shape) const {
  context.require_shape(kFusedResidual, shape, "the value added to the result");
  set_output_shape(context, std::move(shape));
}

void FusedOperator::set_output_shape(InferContext& context, Dims product) const {
  context.set_shape(0, spec_.pool ? spec_.pool->output_shape(product) : std::move(product));
}

SmallInts FusedOperator::pack_channels(const InputInfos& inputs, int64_t channels) {
  const Tensor* bias = inputs.constant(kFusedBias);
  bias_ = bias ? to_vector<float>(*bias) : std::vector<float>(channels);
  if (spec_.integers) pack_requantization(*spec_.integers, channels);
  return {kFusedWeights, kFusedBias};
}

void FusedOperator::repeat_bias(int64_t pixels) {
  const std::vector<float> once = bias_;
  for (int64_t i = 1; i < pixels; ++i) bias_.insert(bias_.end(), once.begin(), once.end());
}

void FusedOperator::pack_requantization(const IntegerSpec& integers, int64_t channels) {
  integer_bias_ = integers.bias;
  for (const float scale : spec_.weights.scales) scales_of_sums_.push_back(integers.scale_of_sums(scale));
  signed_zero_points_ = signed_zero_points(spec_.weights, weights_type_, 0, channels);
  integer_bias_.resize(channels + kernels::kChannelSlack);
  scales_of_sums_.resize(channels + kernels::kChannelSlack);
  signed_zero_points_.resize(channels + kernels::kChannelSlack);
  const bool is_symmetric = std::ranges::count(signed_zero_points_, 0) == std::ssize(signed_zero_points_);
  requantization_ = {.result = integers.result,
                     .bias = integer_bias_.data(),
                     .scales = scales_of_sums_.data(),
                     .weight_zero_points = is_symmetric ? nullptr : signed_zero_points_.data(),
                     .output = integers.output,
                     .table = integers.table ? &*integers.table : nullptr,
                     .with_residual = integers.with_residual ? &*integers.with_residual : nullptr};
}

PackedMatrix FusedOperator::pack_weights(kernels::MatrixSource source, int64_t first_channel) const {
  source.is_unsigned = weights_type_ == DataType::UInt8;
  // A phase of a transposed convolution may have no taps, and so nothing to widen.
  if (!has_integers() && source.segments == 0) return PackedMatrix(source);
  if (format_ == kernels::WeightFormat::Float32 && kernels::suits_dot_products(source))
    return PackedMatrix(source, kernels::WeightFormat::Float32Columns);
  PackedMatrix packed(source, format_);
  if (!has_integers() && !spec_.weights.scales.empty()) {
    packed.scale_columns(std::span(spec_.weights.scales).subspan(first_channel, source.columns),
                         signed_zero_points(spec_.weights, weights_type_, first_channel, source.columns));
  }
  return packed;
}

int64_t FusedOperator::overrun(int64_t run) const {
  return round_up(run, kernels::gemm_kernel(format_).panel.depth_group) - run;
}

kernels::ByteScale FusedOperator::input_scale(const RunContext& context) const {
  kernels::ByteScale input = spec_.integers ? spec_.integers->input : kernels::ByteScale();
  if (const float* scale = context.floats(kFusedInputScale)) input.scale = *scale;
  if (const uint8_t* zero_point = context.bytes(kFusedInputZeroPoint)) input.zero_point = *zero_point;
  // The scales of such sums already include it.
  if (requantization_.result == kernels::IntegerResult::Bytes) input.scale = 1;
  return input;
}

}  // namespace tercel
