// The shape rules of the two convolutions, which hold for any layout and element type.
#pragma once

#include <vector>

#include "ops/common/window.h"

namespace tercel {

using WindowAxes = SmallVector<WindowAxis, 3>;

/// Shapes here are channels-first: [batch, channels, spatial...]. The bias is input 2.
class ConvShape {
 public:
  explicit ConvShape(const NodeContext& node);

  int64_t groups() const { return groups_; }
  const Window& window() const { return window_; }
  Dims output_shape(const InferContext& context, const Dims& x) const;
  WindowAxes resolve(IntSpan input, IntSpan kernel) const { return window_.resolve(input, kernel); }

  bool operator==(const ConvShape&) const = default;

 private:
  Window window_;
  int64_t groups_;
};

class ConvTransposeShape {
 public:
  explicit ConvTransposeShape(const NodeContext& node);

  int64_t groups() const { return groups_; }
  Dims output_shape(const InferContext& context, const Dims& x) const;
  /// The convolution that this is the transpose of: its `input` is this one's output. Padding may be
  /// negative.
  WindowAxes resolve(IntSpan input, IntSpan kernel) const;

  bool operator==(const ConvTransposeShape&) const = default;

 private:
  Dim unpadded_size(size_t axis, const Dim& input, const Dim& kernel) const;
  Dim output_size(size_t axis, size_t axes, const Dim& input, const Dim& kernel) const;

  Window window_;
  int64_t groups_;
  std::vector<int64_t> output_padding_;
  std::vector<int64_t> output_shape_;
};

/// For each element of `pixels`, every weight of one output channel (or, transposed, input channel) is used
/// once.
Dim conv_multiply_adds(const InferContext& context, const Dims& pixels);

}  // namespace tercel
