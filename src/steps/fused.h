// What the convolutions and the matrix product share.
//
// Their inputs are the data, the weights, a bias and a residual; the last two may be left out. The weights
// and the bias are constant, and the residual has the shape and the type of the result. The data are floats
// or, for a product of integers, unsigned bytes. The weights are floats of 32 or 16 bits, or bytes.
#pragma once

#include <optional>
#include <vector>

#include "kernels/epilogue.h"
#include "ops/common/packed_matrix.h"
#include "ops/step_spec.h"
#include "steps/channels_last_pool.h"

namespace tercel {

inline constexpr size_t kFusedWeights = 1;
inline constexpr size_t kFusedBias = 2;
inline constexpr size_t kFusedResidual = 3;
/// Only a gated convolution has this.
inline constexpr size_t kFusedGate = 4;
/// For bytes that are quantised in the run, these replace those of `IntegerSpec::input`.
inline constexpr size_t kFusedInputScale = 5;
inline constexpr size_t kFusedInputZeroPoint = 6;

/// real weight = (stored - zero point) * scale. Each is empty, or has a value for each channel of the result.
struct WeightScales {
  std::vector<float> scales;
  std::vector<int32_t> zero_points;

  bool operator==(const WeightScales&) const = default;
};

/// A product whose sums are exact. kernels/int8/requantization.h explains the members.
struct IntegerSpec {
  kernels::IntegerResult result = kernels::IntegerResult::Sums;
  kernels::ByteScale input;
  /// Empty, or by channel.
  std::vector<int32_t> bias;
  kernels::ByteOutput output;
  std::optional<kernels::ByteTable> table;
  std::optional<kernels::ByteBinary> with_residual;

  /// What the sums of a channel are multiplied by, rounded as QLinearConv does it.
  float scale_of_sums(float weight_scale) const {
    return result == kernels::IntegerResult::Bytes ? input.scale * weight_scale / output.scale : weight_scale;
  }
  bool operator==(const IntegerSpec&) const = default;
};

/// How a step's sums become its result. The activation and the pool follow the bias and the residual.
struct EpilogueSpec {
  kernels::Activation activation;
  /// Only the C kernels have this. The runtime passes bands of lines to the pool instead.
  std::optional<PoolSpec> pool;
  WeightScales weights;
  std::optional<IntegerSpec> integers;

  /// Whether nothing follows the bias and the residual.
  bool is_open() const { return activation == kernels::Activation() && !pool; }
  bool operator==(const EpilogueSpec&) const = default;
};

/// Null unless `node` is a step that ends in an epilogue. It takes null, as from a search for a producer.
inline const EpilogueSpec* epilogue_of(const Node* node) {
  return node && node->step ? node->step->epilogue() : nullptr;
}

/// The elements of a step's data.
struct InputElements {
  int64_t bytes;
  /// Each byte of an element that stands for 0.
  uint8_t zero;
  /// How far a kernel reads past the last one. If at all, it must be given a copy.
  int64_t overrun;
};

class FusedOperator : public StepOperator {
 public:
  void infer_types(InferContext& context) const override;

 protected:
  FusedOperator(EpilogueSpec epilogue, const NodeContext& node);

  /// For a product of this shape, which the residual must have too.
  void set_product_shape(InferContext& context, Dims shape) const;
  /// The same, where the caller has checked the residual.
  void set_output_shape(InferContext& context, Dims product) const;

  /// Keeps all that goes by channel, and returns the inputs that are then packed.
  SmallInts pack_channels(const InputInfos& inputs, int64_t channels);
  /// After that, for a product whose columns are the channels of several pixels.
  void repeat_bias(int64_t pixels);
  /// For some of the step's weights, whose first column is this channel of the result.
  PackedMatrix pack_weights(kernels::MatrixSource source, int64_t first_channel = 0) const;
  const WeightScales& weight_scales() const { return spec_.weights; }
  DataType weights_type() const { return weights_type_; }
  kernels::WeightFormat format() const { return format_; }

  bool has_integers() const { return spec_.integers.has_value(); }
  /// After `pack_channels`, and for the weights as signed bytes.
  bool has_weight_zero_points() const { return requantization_.weight_zero_points != nullptr; }
  /// The kernel's name in a profile, for a product of integers or else of floats.
  std::string_view kernel_name(std::string_view of_floats) const {
    return has_integers() ? "int8" : of_floats;
  }
  int64_t input_bytes() const { return has_integers() ? 1 : 4; }
  int64_t output_bytes() const { return output_bytes_; }
  /// For a GEMM whose rows are runs of this many elements.
  int64_t overrun(int64_t run) const;
  InputElements input_elements(const RunContext& context, int64_t overrun) const {
    return {input_bytes(), static_cast<uint8_t>(has_integers() ? input_scale(context).zero_point : 0),
            overrun};
  }
  void* output_at(void* y, int64_t offset) const {
    return static_cast<std::byte*>(y) + offset * output_bytes_;
  }
  void* output_at(RunContext& context, int64_t offset = 0) const {
    return output_at(context.output(0).mutable_data(), offset);
  }

  /// For the channels from `first_channel` on, of the pixel that is `offset` elements into the output.
  kernels::Epilogue epilogue(const RunContext& context, int64_t first_channel = 0, int64_t offset = 0) const {
    kernels::Epilogue result{bias_.data() + first_channel, nullptr, spec_.activation};
    if (has_integers()) result.integers = {&requantization_, first_channel, input_scale(context)};
    if (!context.has_input(kFusedResidual)) return result;
    if (output_bytes_ == 1) {
      result.integers.residual = context.bytes(kFusedResidual) + offset + first_channel;
    } else {
      result.residual = context.floats(kFusedResidual) + offset + first_channel;
    }
    return result;
  }

 private:
  kernels::ByteScale input_scale(const RunContext& context) const;
  void pack_requantization(const IntegerSpec& integers, int64_t channels);

  EpilogueSpec spec_;
  DataType weights_type_;
  kernels::WeightFormat format_;
  int64_t output_bytes_;
  std::vector<float> bias_;
  /// It points into the three vectors and into `spec_`.
  kernels::Requantization requantization_;
  std::vector<int32_t> integer_bias_;
  std::vector<float> scales_of_sums_;
  std::vector<int32_t> signed_zero_points_;
};

}  // namespace tercel
