#include "import/tflite/products.h"
#include "import/tflite/table.h"
#include "import/tflite/window.h"

namespace tercel {
namespace {

/// `layout` puts the axes of the weights in ONNX's order.
void convolve_tflite(TfliteCall& call, const Ints& layout, bool is_depthwise) {
  GraphBuilder& graph = call.graph;
  GraphValue x = call.image(0, std::ssize(layout));
  const GraphValue weights = call.real_permuted(1, layout);
  Ints kernel;
  for (int64_t axis = 2; axis < weights.rank(); ++axis) kernel.push_back(weights.size(axis));
  TfliteWindow window = TfliteWindow::of(call.options, kernel);
  const int64_t multiplier = std::max<int64_t>(call.options.integer("depth_multiplier"), 1);
  const int64_t groups = x.dim(1).known() ? x.size(1) / std::max<int64_t>(weights.size(1), 1)
                         : is_depthwise   ? weights.size(0) / multiplier
                                          : 1;
  const auto convolve = [&](const GraphValue& image, const GraphValue& bias) {
    GraphBuilder::Attributes attributes = window.attributes(image);
    if (groups != 1) attributes.push_back(int_attribute("group", groups));
    return graph.node("Conv", {image, weights, bias}, std::move(attributes));
  };
  const GraphValue bias = bias_of(call, 2, 0, 1);
  if (!is_dynamic_range(call, 0, 1))
    return call.set_real(call.activated(channels_last_again(convolve(x, bias))));

  // Padding is real zero, which is another whole number in each row.
  const bool is_asymmetric = is_depthwise || call.input(1).quantization->axis;
  if (is_asymmetric) {
    x = window.padded(graph, x);
    window.is_same = false;
  }
  Ints by_channel(x.rank() - 1, 1);
  by_channel.front() = weights.size(0);
  const auto weight_sums = [&] { return sums_along(call.input(1), layout.front()).reshape(by_channel); };
  GraphValue y = dynamic_range_product(call, x, {axis_range(1, x.rank()), is_asymmetric, weight_sums},
                                       [&](const GraphValue& steps) { return convolve(steps, {}); });
  if (!bias.name.empty()) y = graph.node("Add", {y, graph.reshape(bias, to_dims(by_channel))});
  call.set_real(call.activated(channels_last_again(y)));
}

/// `sizes` are the height and width of the result.
GraphValue convolve_transposed(GraphBuilder& graph, const GraphValues& inputs, const TfliteWindow& window,
                               const Ints& sizes) {
  Ints pads(4);
  Ints extra;
  for (int64_t axis = 0; axis < 2; ++axis) {
    const int64_t size = std::clamp<int64_t>(sizes[axis], 0, INT32_MAX);
    const int64_t overhang = window.kernel[axis] - 1 - (size - 1) % window.strides[axis];
    pads[axis] = window.is_same ? std::max<int64_t>(overhang, 0) / 2 : 0;
    const int64_t full =
        checked_mul(inputs[0].size(2 + axis) - 1, window.strides[axis]) + window.kernel[axis];
    pads[2 + axis] = std::max<int64_t>(full - pads[axis] - size, 0);
    extra.push_back(std::max<int64_t>(pads[axis] + size - full, 0));
  }
  return channels_last_again(
      graph.node("ConvTranspose", inputs,
                 {ints_attribute("strides", window.strides), ints_attribute("pads", pads),
                  ints_attribute("output_padding", extra)}));
}

/// For open sizes: all that the operator could give, from which a Slice takes the part that is asked for.
GraphValue convolve_transposed_and_slice(TfliteCall& call, const GraphValues& inputs,
                                         const TfliteWindow& window, const GraphValue& sizes) {
  GraphBuilder& graph = call.graph;
  const Ints extra{window.strides[0] - 1, window.strides[1] - 1};
  const GraphValue all =
      graph.node("ConvTranspose", inputs,
                 {ints_attribute("strides", window.strides), ints_attribute("output_padding", extra)});
  GraphValue before = graph.ints("starts", {0, 0});
  if (window.is_same) {
    const GraphValue full = graph.node(
        "Sub", {graph.node("Shape", {all}, {int_attribute("start", 2)}), graph.ints("extra", extra)});
    before = graph.node(
        "Div", {graph.node("Max", {graph.node("Sub", {full, sizes}), before}), graph.ints("two", {2})});
  }
  return graph.node("Slice", {call.to_stored(call.activated(all)), before, graph.node("Add", {before, sizes}),
                              graph.ints("axes", {2, 3})});
}

void convert_transpose_conv(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  GraphValue x = call.image(2);
  // In integers, the zero point's share of a sum would differ from pixel to pixel.
  if (is_dynamic_range(call, 2, 1)) x = dynamically_rounded(graph, x, {1, 2, 3});
  const GraphValues inputs{x, call.real_permuted(1, {3, 0, 1, 2}), bias_of(call, 3, 2, 1)};
  const TfliteWindow window = TfliteWindow::of(call.options, {inputs[1].size(2), inputs[1].size(3)});
  const GraphValue shape = call.sizes(0);
  require(shape.rank() == 1 && shape.dim(0).is(4), "its output's shape must be 4 numbers");
  const GraphValue sizes = graph.slice(shape, {0}, {1}, {3});
  const std::optional<Tensor> known = graph.contents_of(sizes);
  if (!known || !inputs[0].dim(2).known() || !inputs[0].dim(3).known())
    return call.set_stored(channels_last_again(convolve_transposed_and_slice(call, inputs, window, sizes)));
  call.set_real(call.activated(convolve_transposed(graph, inputs, window, to_vector<int64_t>(*known))));
}

/// MediaPipe's, whose output has the size that the file declares.
void convert_transpose_conv_bias(TfliteCall& call) {
  const TfliteOptions options = struct_options(call.op, {"padding", "stride_w", "stride_h"});
  const GraphValues inputs{call.image(0), call.real_permuted(1, {3, 0, 1, 2}), call.real(2)};
  const TfliteWindow window = TfliteWindow::of(options, {inputs[1].size(2), inputs[1].size(3)});
  const Shape& shape = call.output_tensor().shape;
  require(shape.size() == 4, "its output must have 4 axes, but has {}", shape.size());
  call.set_real(convolve_transposed(call.graph, inputs, window, {shape[1], shape[2]}));
}

}  // namespace

void add_tflite_convolution(TfliteTable& table) {
  table.builtin["CONV_2D"] = {[](TfliteCall& call) { convolve_tflite(call, {0, 3, 1, 2}, false); }};
  table.builtin["CONV_3D"] = {[](TfliteCall& call) { convolve_tflite(call, {4, 3, 0, 1, 2}, false); }};
  table.builtin["DEPTHWISE_CONV_2D"] = {[](TfliteCall& call) { convolve_tflite(call, {3, 0, 1, 2}, true); }};
  table.builtin["TRANSPOSE_CONV"] = {convert_transpose_conv};
  table.custom["Convolution2DTransposeBias"] = {convert_transpose_conv_bias};
}

}  // namespace tercel
