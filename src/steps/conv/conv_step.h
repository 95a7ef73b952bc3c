#pragma once

#include "steps/conv/conv_specs.h"
#include "steps/conv/image.h"

namespace tercel {

/// The shapes and geometry of a `ConvSpec`, whichever way it is computed.
class ConvStep : public FusedOperator {
 public:
  ConvStep(const ConvSpec& spec, const NodeContext& node);

  void infer_types(InferContext& context) const override;
  void infer_shapes(InferContext& context) const override;
  Dim multiply_adds(const InferContext& context) const override;

 protected:
  const ConvSpec& spec() const { return spec_; }
  IntSpan kernel() const { return IntSpan(weights_shape_).subspan(2); }
  int64_t groups() const { return spec_.shape.groups(); }
  int64_t filters() const { return weights_shape_[0]; }
  /// The channels that one filter reads.
  int64_t group_inputs() const { return weights_shape_[1]; }
  int64_t taps() const { return taps_; }

  ImageWindow window_of(const InferContext& context) const;
  ImageLayout layout_of(const ImageWindow& window) const;
  /// All of a band task but how it computes.
  BandTask band_geometry(const ImageWindow& window, int64_t pixel_cost) const;

 private:
  Dims product_shape(const InferContext& context) const;

  /// Without its epilogue, which the base has.
  ConvSpec spec_;
  Shape weights_shape_;
  int64_t taps_;
};

/// For one filter on each channel.
std::unique_ptr<Operator> make_depthwise_conv(const ConvSpec& spec, const NodeContext& node);
std::unique_ptr<Operator> make_byte_depthwise_conv(const ConvSpec& spec, const NodeContext& node);
/// For any other weights.
std::unique_ptr<Operator> make_direct_conv(const ConvSpec& spec, const NodeContext& node);

}  // namespace tercel
