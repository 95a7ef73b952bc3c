// What the layers that slide a window share.
#pragma once

#include "import/keras/call.h"

namespace tercel {

struct KerasWindow {
  Ints kernel;
  Ints strides;
  Ints dilations;
  std::string padding;

  int64_t rank() const { return std::ssize(kernel); }
  int64_t span(int64_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
};

KerasWindow read_keras_window(const LayerCall& call, const Ints& kernel, const Ints& default_strides);
KerasWindow convolution_window(const LayerCall& call);
GraphBuilder::Attributes unpadded_attributes(const KerasWindow& window);
GraphBuilder::Attributes window_attributes(const KerasWindow& window, const GraphValue& image);

Shape kernel_shape_of(Shape window, int64_t rows, int64_t columns);
/// Keras has the window's axes first, and ONNX has them last, after the other two swapped.
GraphValue kernel_constant(LayerCall& call, std::string_view role, const Tensor& kernel);
/// It has no name if the layer has no bias.
GraphValue bias_constant(LayerCall& call, int64_t channels);
GraphValue convolve(GraphBuilder& graph, const GraphValues& inputs, const KerasWindow& window,
                    int64_t groups);

}  // namespace tercel
