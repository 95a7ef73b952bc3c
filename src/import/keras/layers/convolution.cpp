// The layers that slide a window: convolution and pooling.
#include <algorithm>

#include "base/text.h"
#include "import/keras/layers/table.h"
#include "import/keras/layers/window.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

GraphValue depthwise_kernel(LayerCall& call, const KerasWindow& window, int64_t channels) {
  const int64_t multiplier = call.config.get_int("depth_multiplier", 1);
  const Tensor kernel = call.weight("depthwise kernel", kernel_shape_of(window.kernel, channels, multiplier));
  return kernel_constant(call, "depthwise_kernel", kernel.reshape(kernel_shape_of(window.kernel, 1, -1)));
}

/// Keras fixes the output's length, and pads as the convolution that leads back from there would.
GraphBuilder::Attributes transposed_attributes(const LayerCall& call, const KerasWindow& window) {
  const int64_t rank = window.rank();
  require(window.padding != "causal", "its padding cannot be causal");
  Ints given = call.config.get_ints("output_padding");
  if (given.size() == 1) given.resize(rank, given.front());
  require(given.empty() || std::ssize(given) == rank, "'output_padding' should be {}",
          counted(rank, "number"));
  const bool is_same = window.padding == "same";
  Ints pads(2 * rank);
  Ints output_padding(rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t span = window.span(axis);
    const int64_t stride = window.strides[axis];
    // What the last input element adds to the length; each of the others adds a stride.
    int64_t last = is_same ? stride : std::max(span, stride);
    if (!given.empty()) {
      require(given[axis] >= 0 && given[axis] < stride, "'output_padding' must be less than the stride");
      last = (is_same ? span % 2 : span) + given[axis];
    }
    const int64_t excess = std::max<int64_t>(span - last, 0);
    pads[axis] = excess / 2;
    pads[rank + axis] = excess - excess / 2;
    output_padding[axis] = std::max<int64_t>(last - span, 0);
  }
  GraphBuilder::Attributes attributes = unpadded_attributes(window);
  attributes.push_back(ints_attribute("pads", pads));
  if (output_padding != Ints(rank)) attributes.push_back(ints_attribute("output_padding", output_padding));
  return attributes;
}

GraphValue masked_average(GraphBuilder& graph, const GraphValue& x, const GraphValue& mask, bool keep_axes) {
  const GraphValue counts = graph.unsqueeze(graph.cast(mask, DataType::Bool), {2});
  const GraphValue kept = graph.combine("Where", {counts, x, graph.scalar("zero", 0)});
  return graph.combine("Div", {graph.reduce("ReduceSum", kept, {1}, keep_axes),
                               graph.reduce("ReduceSum", graph.cast(counts, x.type), {1}, keep_axes)});
}

}  // namespace

GraphValues convert_conv(LayerCall& call) {
  const KerasWindow window = convolution_window(call);
  const GraphValue x = call.image(call.input(), window.rank());
  const int64_t groups = call.sizes("groups", 1, {1}).front();
  require(x.size(1) % groups == 0, "{} channels do not divide into {} groups", x.size(1), groups);
  const Tensor kernel = call.weight(
      "kernel", kernel_shape_of(window.kernel, x.size(1) / groups, call.config.get_int("filters", -1)));
  const GraphValues inputs{x, kernel_constant(call, "kernel", kernel),
                           bias_constant(call, kernel.shape().back())};
  return {activated(call, call.from_image(convolve(call.graph, inputs, window, groups)))};
}

GraphValues convert_depthwise_conv(LayerCall& call) {
  const KerasWindow window = convolution_window(call);
  const GraphValue x = call.image(call.input(), window.rank());
  const GraphValue kernel = depthwise_kernel(call, window, x.size(1));
  const GraphValue y =
      convolve(call.graph, {x, kernel, bias_constant(call, kernel.size(0))}, window, x.size(1));
  return {activated(call, call.from_image(y))};
}

GraphValues convert_separable_conv(LayerCall& call) {
  const KerasWindow window = convolution_window(call);
  const GraphValue x = call.image(call.input(), window.rank());
  const GraphValue spread =
      convolve(call.graph, {x, depthwise_kernel(call, window, x.size(1))}, window, x.size(1));
  const Ints ones(window.rank(), 1);
  const Tensor kernel =
      call.weight("pointwise kernel", kernel_shape_of(ones, spread.size(1), call.config.get_int("filters")));
  const GraphValues inputs{spread, kernel_constant(call, "pointwise_kernel", kernel),
                           bias_constant(call, kernel.shape().back())};
  return {activated(call, call.from_image(convolve(call.graph, inputs, {ones, ones, ones, "valid"}, 1)))};
}

GraphValues convert_conv_transpose(LayerCall& call) {
  const KerasWindow window = convolution_window(call);
  const GraphValue x = call.image(call.input(), window.rank());
  const int64_t filters = call.sizes("filters", 1).front();
  const Tensor kernel = call.weight("kernel", kernel_shape_of(window.kernel, filters, x.size(1)));
  const GraphValues inputs{x, kernel_constant(call, "kernel", kernel), bias_constant(call, filters)};
  return {activated(
      call, call.from_image(call.graph.node("ConvTranspose", inputs, transposed_attributes(call, window))))};
}

GraphValues convert_pooling(LayerCall& call) {
  const Ints size = call.sizes("pool_size", spatial_rank_of(call.layer), {2});
  const KerasWindow window = read_keras_window(call, size, size);
  require(window.padding != "causal", "its padding cannot be causal");
  const bool is_max = call.layer.class_name.starts_with("Max");
  const GraphValue x = call.image(is_max ? call.exact_input() : call.input(), window.rank());
  const GraphValue y =
      call.from_image(call.graph.node(is_max ? "MaxPool" : "AveragePool", {x}, window_attributes(window, x)));
  return {is_max ? call.graph.cast(y, call.raw_input().type) : y};
}

GraphValues convert_global_pooling(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  const int64_t rank = spatial_rank_of(call.layer);
  const DataType type = call.raw_input(rank + 2).type;
  const bool keep_axes = call.config.get_bool("keepdims", false);
  const int64_t first = call.is_channels_first() ? 2 : 1;
  const Ints axes = axis_range(first, first + rank);
  if (call.layer.class_name.starts_with("GlobalMax"))
    return {graph.cast(graph.reduce("ReduceMax", call.exact_input(), axes, keep_axes), type)};
  if (is_integer(type) && (!call.version_at_least(3) || (rank == 1 && has_mask(call.raw_input()))))
    unsupported("Keras sums {} here in integer arithmetic; put a Rescaling(1) before it", type);
  const GraphValue x = call.input();
  if (rank == 1 && has_mask(x)) {
    if (call.is_channels_first()) unsupported("a mask reaches it, which needs data_format='channels_last'");
    return {masked_average(graph, x, kept_steps(x), keep_axes)};
  }
  return {graph.reduce("ReduceMean", x, axes, keep_axes)};
}

}  // namespace tercel
