// The convolutions of channels-last data by constant weights, in one or two dimensions. fused.h has their
// inputs.
#pragma once

#include "ops/conv/conv_shape.h"
#include "steps/fused.h"

namespace tercel {

struct ConvSpec {
  ConvShape shape;
  /// The input has few channels, and is read as ONNX lays it out.
  bool reads_channels_first = false;
  /// What follows would magnify the rounding errors of Winograd's method.
  bool needs_direct_sums = false;
  EpilogueSpec epilogue;

  std::string_view name() const { return epilogue.integers ? "IntegerConv" : "ChannelsLastConv"; }
  static std::string_view familiar_type() { return "Conv"; }
  static Traits traits() { return kHidesRounding; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const ConvSpec&) const = default;
};

/// It has one group.
struct ConvTransposeSpec {
  ConvTransposeShape shape;
  EpilogueSpec epilogue;

  std::string_view name() const {
    return epilogue.integers ? "IntegerConvTranspose" : "ChannelsLastConvTranspose";
  }
  static std::string_view familiar_type() { return "ConvTranspose"; }
  static Traits traits() { return kHidesRounding; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const ConvTransposeSpec&) const = default;
};

/// A 1x1 convolution of x * gate, as after squeeze-and-excite. The gate has one factor for each image and
/// channel.
struct GatedConvSpec {
  EpilogueSpec epilogue;

  static std::string_view name() { return "GatedPointwiseConv"; }
  static std::string_view familiar_type() { return "Conv"; }
  static Traits traits() { return kHidesRounding; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const GatedConvSpec&) const = default;
};

}  // namespace tercel
