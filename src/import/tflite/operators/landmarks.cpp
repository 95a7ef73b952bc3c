// MediaPipe's operators that crop a region around landmarks, and map landmarks back out of it. A transform is
// a matrix of 4 by 4 for points (x, y, 0, 1).
#include <cmath>

#include "formats/tflite/options.h"
#include "import/tflite/table.h"
#include "tensor/access.h"

namespace tercel {
namespace {

void require_second_version(const TfliteCall& call) {
  if (call.op.version != 2)
    unsupported("only version 2 is supported, and this is version {}", call.op.version);
}

GraphValue float_matrix(GraphBuilder& graph, std::string_view role,
                        const std::vector<std::vector<float>>& rows) {
  return graph.constant(role, Tensor::from_rows(rows));
}

/// The size of the crop, as [width, height].
Ints crop_size_of(const TfliteOptions& options) {
  constexpr int64_t kLongestSide = 2048;
  Ints size{options.integer("output_width"), options.integer("output_height")};
  require(std::ranges::min(size) > 0 && std::ranges::max(size) <= kLongestSide,
          "the sides of its output must be from 1 to {}", kLongestSide);
  return size;
}

/// `points` is [..., 2]. Only the first two rows of the transform matter.
GraphValue transformed_points(const TfliteCall& call, const GraphValue& points) {
  GraphBuilder& graph = call.graph;
  const GraphValue columns = permuted(graph.reshape(call.real(1), {4, 4}), {1, 0});
  const auto part = [&](int64_t first, int64_t end) {
    return graph.plain(graph.slice(columns, {0, 1}, {first, 0}, {end, 2}));
  };
  return graph.node("Add", {graph.node("MatMul", {points, part(0, 2)}), part(3, 4)});
}

/// The crop is turned so that two landmarks lie at a given angle, and holds some others with room to spare.
void convert_landmarks_to_transform(TfliteCall& call) {
  require_second_version(call);
  GraphBuilder& graph = call.graph;
  const TfliteOptions options = read_flexbuffer_options(call.op.custom_options);
  const Ints size = crop_size_of(options);
  const auto numbers = [&](std::string_view role, double a, double b) {
    return float_matrix(graph, role, {{static_cast<float>(a), static_cast<float>(b)}});
  };
  const GraphValue points = graph.slice(
      graph.node("Reshape", {graph.plain(call.real(0)), graph.ints("shape", {-1, 3})}), {1}, {0}, {2});
  const auto chosen = [&](const Ints& indices) {
    return graph.node("Gather", {points, graph.ints("indices", indices)});
  };
  const GraphValue line = graph.node("Sub", {chosen({options.integer("right_rotation_idx")}),
                                             chosen({options.integer("left_rotation_idx")})});
  const GraphValue length = graph.reduce("ReduceL2", line, {1}, true);
  const GraphValue direction =
      graph.node("Where", {graph.node("Greater", {length, graph.scalar("zero", 0)}),
                           graph.node("Div", {line, length}), numbers("rightwards", 1, 0)});
  // The rows of `axes` are the crop's own, in the picture.
  const auto cosine = static_cast<float>(std::cos(options.real("target_rotation_radians")));
  const auto sine = static_cast<float>(std::sin(options.real("target_rotation_radians")));
  const GraphValue axes = graph.reshape(
      graph.node("MatMul",
                 {direction, float_matrix(graph, "turn",
                                          {{cosine, -sine, sine, cosine}, {sine, cosine, -cosine, sine}})}),
      {2, 2});
  const GraphValue turned =
      graph.node("Gemm", {chosen(options.integers("subset_idxs")), axes}, {int_attribute("transB", 1)});
  const GraphValue lowest = graph.reduce("ReduceMin", turned, {0}, true);
  const GraphValue highest = graph.reduce("ReduceMax", turned, {0}, true);
  const double width = static_cast<double>(size[0]);
  const double height = static_cast<double>(size[1]);
  const GraphValue pixel = graph.node(
      "Mul", {graph.node("Sub", {highest, lowest}),
              numbers("scales", options.real("scale_x") / width, options.real("scale_y") / height)});
  const GraphValue corner =
      graph.node("Sub", {graph.node("Mul", {graph.node("Add", {highest, lowest}), graph.scalar("half", 0.5)}),
                         graph.node("Mul", {pixel, numbers("half_size", width / 2, height / 2)})});
  const GraphValue columns = graph.concat({graph.node("Mul", {axes, graph.reshape(pixel, {2, 1})}),
                                           numbers("depth", 0, 0), graph.node("MatMul", {corner, axes})},
                                          0);
  const GraphValue last_rows = float_matrix(graph, "last_rows", {{0, 0, 1, 0}, {0, 0, 0, 1}});
  call.set_real(graph.unsqueeze(graph.concat({graph.plain(permuted(columns, {1, 0})), last_rows}, 0), {0}));
}

void convert_transform_landmarks(TfliteCall& call) {
  require_second_version(call);
  GraphBuilder& graph = call.graph;
  const GraphValue points = call.real_permuted(0, {0, 1, 2});
  const GraphValue moved = transformed_points(call, graph.slice(points, {2}, {0}, {2}));
  call.set_real(points.size(2) == 2 ? moved
                                    : graph.concat({moved, graph.slice(points, {2}, {2}, {INT64_MAX})}, 2));
}

/// `image` at `points`, which are [batch, height, width, 2] and count pixels. Beyond its edges lie zeros.
GraphValue sampled_at(GraphBuilder& graph, const GraphValue& image, const GraphValue& points) {
  const auto width = static_cast<float>(image.size(3));
  const auto height = static_cast<float>(image.size(2));
  const GraphValue grid = graph.node(
      "Add", {graph.node("Mul", {points, float_matrix(graph, "scales", {{2 / width, 2 / height}})}),
              float_matrix(graph, "offsets", {{1 / width - 1, 1 / height - 1}})});
  return channels_last_again(graph.node("GridSample", {image, grid}));
}

void convert_transform_tensor(TfliteCall& call) {
  require_second_version(call);
  GraphBuilder& graph = call.graph;
  const Ints size = crop_size_of(read_flexbuffer_options(call.op.custom_options));
  const GraphValue image = call.image(0);
  std::vector<float> centres;
  for (int64_t y = 0; y < size[1]; ++y) {
    for (int64_t x = 0; x < size[0]; ++x)
      centres.insert(centres.end(), {static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F});
  }
  const GraphValue points = graph.node(
      "Sub", {transformed_points(call, graph.constant("centres", Tensor(centres, {1, size[1], size[0], 2}))),
              graph.scalar("half", 0.5)});
  // Past the centres of the outermost pixels it gives 0 at once, with no blending.
  const GraphValue last = float_matrix(
      graph, "last", {{static_cast<float>(image.size(3) - 1), static_cast<float>(image.size(2) - 1)}});
  const GraphValue margin =
      graph.reduce("ReduceMin", graph.node("Min", {points, graph.combine("Sub", {last, points})}), {3}, true);
  const GraphValue zero = graph.scalar("zero", 0);
  call.set_real(
      graph.combine("Where", {graph.node("Less", {margin, zero}), zero, sampled_at(graph, image, points)}));
}

}  // namespace

void add_tflite_landmarks(TfliteTable& table) {
  table.custom["Landmarks2TransformMatrix"] = {convert_landmarks_to_transform};
  table.custom["TransformLandmarks"] = {convert_transform_landmarks};
  table.custom["TransformTensorBilinear"] = {convert_transform_tensor};
  table.custom["Resampler"] = {[](TfliteCall& call) {
    call.set_real(sampled_at(call.graph, call.image(0), call.real_permuted(1, {0, 1, 2, 3})));
  }};
}

}  // namespace tercel
