#include <cmath>
#include <numeric>

#include "import/tflite/table.h"
#include "import/tflite/window.h"

namespace tercel {
namespace {

TfliteWindow pool_window_of(const TfliteOptions& options) {
  return TfliteWindow::of(options, {options.integer("filter_h"), options.integer("filter_w")});
}

GraphValue pooled_by(GraphBuilder& graph, const std::string& op_type, const GraphValue& x,
                     const TfliteWindow& window) {
  const bool is_global = op_type == "AveragePool" && !window.is_same && x.dim(2).is(window.kernel[0]) &&
                         x.dim(3).is(window.kernel[1]);
  return is_global ? graph.node("GlobalAveragePool", {x}) : graph.node(op_type, {x}, window.attributes(x));
}

void pool_tflite(TfliteCall& call, const std::string& op_type) {
  const GraphValue y = pooled_by(call.graph, op_type, call.image(0), pool_window_of(call.options));
  call.set_real(call.activated(channels_last_again(y)));
}

/// TensorFlow Lite averages stored numbers, and rounds a tie away from 0, where QuantizeLinear rounds to
/// even. Ties are common in a window of even size. So the pool takes the stored numbers as they are, and its
/// result is made a little larger. Compiled C tells it from a MEAN by that too.
void convert_average_pool(TfliteCall& call) {
  constexpr float kJustBelowOne = 1 - 0x1p-21F;
  GraphBuilder& graph = call.graph;
  const TfliteWindow window = pool_window_of(call.options);
  const std::optional<Quantization>& how = call.input(0).quantization;
  if (!how || how != quantization_of(call.output_tensor()) || call.input(0).rank() != 4)
    return pool_tflite(call, "AveragePool");
  const Ints channels_first{0, 3, 1, 2};
  const GraphValue x = permuted(call.stored(0, channels_first), channels_first);
  const GraphValue means =
      pooled_by(graph, "AveragePool",
                dequantized(graph, x, {.type = x.type, .scales = {1}, .zero_points = {0}}), window);
  const GraphValue y = channels_last_again(
      quantized(graph, means, {.type = x.type, .scales = {kJustBelowOne}, .zero_points = {0}}));
  if (call.options.integer("activation") == 0) return call.set_stored(y);
  call.set_real(call.activated(dequantized(graph, y, *how)));
}

TfliteOptions mediapipe_pool_options(const TfliteCall& call) {
  constexpr int64_t kMostPositions = 64;
  TfliteOptions options =
      struct_options(call.op, {"padding", "stride_w", "stride_h", "filter_w", "filter_h", "activation"});
  if (element_count(pool_window_of(options).kernel) > kMostPositions)
    unsupported("its window may have at most {} positions", kMostPositions);
  return options;
}

/// The second output is the position in the window, as a float with 0.1 added. Of equal values, the first
/// wins.
void convert_max_pool_with_argmax(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const TfliteOptions options = mediapipe_pool_options(call);
  const TfliteWindow window = pool_window_of(options);
  const GraphValue x = call.image(0);
  const GraphValue largest = graph.node("MaxPool", {x}, window.attributes(x));
  const GraphValue padded = window.padded(graph, x, graph.scalar("lowest", -HUGE_VAL));
  const int64_t height = window.kernel[0];
  const int64_t width = window.kernel[1];
  const auto end_for = [](int64_t offset, int64_t size) {
    return offset + 1 == size ? INT64_MAX : offset + 1 - size;
  };
  GraphValue position = graph.scalar("position", 0.1);
  for (int64_t i = height * width; i-- > 0;) {
    const GraphValue candidates =
        graph.slice(padded, {2, 3}, {i / width, i % width},
                    {end_for(i / width, height), end_for(i % width, width)}, window.strides);
    position = graph.node("Where", {graph.node("Equal", {candidates, largest}),
                                    graph.scalar("position", static_cast<double>(i) + 0.1), position});
  }
  call.set_real(channels_last_again(apply_tflite_activation(call, options.integer("activation"), largest)));
  call.set_real(channels_last_again(position), 1);
}

void convert_max_unpooling(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const TfliteWindow window = pool_window_of(mediapipe_pool_options(call));
  if (window.strides != window.kernel) unsupported("its strides must equal the size of its window");
  const GraphValue x = call.real_permuted(0, {0, 1, 2, 3});
  const GraphValue positions = graph.node("Floor", {call.real_permuted(1, {0, 1, 2, 3})});
  // Each pixel becomes a window: [batch, height, rows, width, columns, channels].
  Tensor numbers = Tensor::zeros({window.kernel[0], 1, window.kernel[1], 1});
  std::iota(numbers.mutable_values<float>().begin(), numbers.mutable_values<float>().end(), 0.0F);
  const GraphValue is_here =
      graph.node("Equal", {graph.unsqueeze(positions, {2, 4}), graph.constant("positions", numbers)});
  const GraphValue spread =
      graph.node("Where", {is_here, graph.unsqueeze(x, {2, 4}), graph.scalar("zero", 0)});
  call.set_real(graph.reshape(
      spread, {x.dim(0), x.size(1) * Dim(window.kernel[0]), x.size(2) * Dim(window.kernel[1]), x.size(3)}));
}

}  // namespace

void add_tflite_pooling(TfliteTable& table) {
  table.builtin["AVERAGE_POOL_2D"] = {convert_average_pool};
  table.builtin["MAX_POOL_2D"] = {[](TfliteCall& call) { pool_tflite(call, "MaxPool"); }};
  table.custom["MaxPoolingWithArgmax2D"] = {convert_max_pool_with_argmax};
  table.custom["MaxUnpooling2D"] = {convert_max_unpooling};
}

}  // namespace tercel
