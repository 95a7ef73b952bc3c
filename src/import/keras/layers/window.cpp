#include "import/keras/layers/window.h"

#include <algorithm>

#include "import/keras/layers/table.h"

namespace tercel {
namespace {

/// Explicit pads where the sizes allow, since every engine agrees on what those mean.
Attribute padding_attribute(const KerasWindow& window, const GraphValue& image) {
  const int64_t rank = window.rank();
  Ints pads(2 * rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Dim& size = image.dim(axis + 2);
    int64_t total = window.span(axis) - 1;
    if (window.padding == "valid") {
      require(!size.known() || size.value() > total,
              "its window spans {}, but the input has a length of only {}", total + 1, size);
    } else if (window.padding == "causal") {
      pads[axis] = total;
    } else {
      if (total > 0 && window.strides[axis] > 1) {
        if (!size.known()) return string_attribute("auto_pad", "SAME_UPPER");
        total = std::max<int64_t>(total - (size.value() - 1) % window.strides[axis], 0);
      }
      pads[axis] = total / 2;
      pads[rank + axis] = total - total / 2;
    }
  }
  return ints_attribute("pads", pads);
}

}  // namespace

KerasWindow read_keras_window(const LayerCall& call, const Ints& kernel, const Ints& default_strides) {
  const int64_t rank = std::ssize(kernel);
  KerasWindow window{kernel, call.sizes("strides", rank, default_strides),
                     call.sizes("dilation_rate", rank, {1}), call.config.get_string("padding", "valid")};
  require(window.padding == "valid" || window.padding == "same" || (window.padding == "causal" && rank == 1),
          "'{}' is not a kind of padding that it has", window.padding);
  return window;
}

GraphBuilder::Attributes unpadded_attributes(const KerasWindow& window) {
  GraphBuilder::Attributes attributes{ints_attribute("kernel_shape", window.kernel),
                                      ints_attribute("strides", window.strides)};
  if (std::ranges::any_of(window.dilations, [](int64_t dilation) { return dilation != 1; }))
    attributes.push_back(ints_attribute("dilations", window.dilations));
  return attributes;
}

GraphBuilder::Attributes window_attributes(const KerasWindow& window, const GraphValue& image) {
  GraphBuilder::Attributes attributes = unpadded_attributes(window);
  attributes.push_back(padding_attribute(window, image));
  return attributes;
}

KerasWindow convolution_window(const LayerCall& call) {
  return read_keras_window(call, call.sizes("kernel_size", spatial_rank_of(call.layer)), {1});
}

Shape kernel_shape_of(Shape window, int64_t rows, int64_t columns) {
  window.insert(window.end(), {rows, columns});
  return window;
}

GraphValue kernel_constant(LayerCall& call, std::string_view role, const Tensor& kernel) {
  Ints axes = axis_range(0, kernel.rank() - 2);
  axes.insert(axes.begin(), {kernel.rank() - 1, kernel.rank() - 2});
  return call.kernel(role, permuted(kernel, axes));
}

GraphValue bias_constant(LayerCall& call, int64_t channels) {
  const Tensor bias = call.weight_if("use_bias", "bias", {channels});
  return bias.size() == 0 ? GraphValue() : call.graph.constant("bias", bias);
}

GraphValue convolve(GraphBuilder& graph, const GraphValues& inputs, const KerasWindow& window,
                    int64_t groups) {
  GraphBuilder::Attributes attributes = window_attributes(window, inputs.front());
  if (groups != 1) attributes.push_back(int_attribute("group", groups));
  return graph.node("Conv", inputs, std::move(attributes));
}

}  // namespace tercel
