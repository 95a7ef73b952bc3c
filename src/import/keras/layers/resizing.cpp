// UpSampling and Resizing.
#include <cmath>

#include "import/keras/layers/table.h"
#include "import/keras/walker.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

GraphBuilder::Attributes bilinear_attributes() {
  return {string_attribute("mode", "linear"),
          string_attribute("coordinate_transformation_mode", "half_pixel")};
}

GraphValue scaled_up(LayerCall& call, const GraphValue& x, const Ints& factors,
                     const GraphBuilder::Attributes& attributes) {
  std::vector<float> scales{1, 1};
  for (const int64_t factor : factors) scales.push_back(static_cast<float>(factor));
  const GraphValues inputs{
      call.image(x, std::ssize(factors)), {}, call.graph.constant("scales", vector_tensor(scales))};
  return call.from_image(call.graph.node("Resize", inputs, attributes));
}

/// Linear interpolation along one axis, step by step as TensorFlow does it in float32. `count` holds the new
/// size. ONNX's Resize leaves the order of the steps open, and the last bit decides how a half is rounded.
GraphValue interpolated_along(GraphBuilder& graph, const GraphValue& x, int64_t axis, const GraphValue& count,
                              const Dim& new_size) {
  const auto real = [&](const GraphValue& value) { return graph.cast(value, DataType::Float32); };
  const GraphValue half = graph.constant("half", scalar_tensor(0.5F));
  const GraphValue zero = graph.constant("zero", scalar_tensor(0.0F));
  const GraphValue one = graph.constant("one", scalar_tensor(1.0F));
  const GraphValue from = real(graph.squeeze(graph.size_of(x, axis), 0));
  const GraphValue to = real(graph.squeeze(count, 0));
  const GraphValue centres = graph.node("Range", {half, to, one});
  const GraphValue places =
      graph.node("Sub", {graph.node("Mul", {centres, graph.node("Div", {from, to})}), half});
  const GraphValue last = graph.node("Sub", {from, one});
  Dims shape = x.shape;
  shape[axis] = new_size;
  const auto neighbours = [&](const GraphValue& whole) {
    const GraphValue indices = graph.cast(graph.node("Clip", {whole, zero, last}), DataType::Int64);
    return graph.assume_shape(graph.node("Gather", {x, indices}, {int_attribute("axis", axis)}), shape);
  };
  const GraphValue floors = graph.node("Floor", {places});
  const GraphValue before = neighbours(floors);
  const GraphValue after = neighbours(graph.node("Ceil", {places}));
  const GraphValue fractions = graph.unsqueeze(
      graph.assume_shape(graph.node("Sub", {places, floors}), {new_size}), axis_range(1, x.rank() - axis));
  return graph.node("Add", {before, graph.node("Mul", {graph.node("Sub", {after, before}), fractions})});
}

/// `sizes` are those of the result, or else the factors by which it is larger.
GraphValue interpolated_exactly(LayerCall& call, const Ints& sizes, bool are_factors) {
  GraphBuilder& graph = call.graph;
  GraphValue y = graph.plain(graph.cast(call.raw_input(4), DataType::Float32));
  for (const int64_t i : {1, 0}) {
    const int64_t axis = i + (call.is_channels_first() ? 2 : 1);
    GraphValue count = graph.ints("size", {sizes[i]});
    if (are_factors) count = graph.node("Mul", {graph.size_of(y, axis), count});
    y = interpolated_along(graph, y, axis, count, are_factors ? y.dim(axis) * sizes[i] : sizes[i]);
  }
  return y;
}

GraphValue rounded_to(GraphBuilder& graph, const GraphValue& x, DataType type) {
  GraphValue y = graph.node("Round", {x});
  if (bit_width(type) > 16) {
    // Float32 rounds the largest integers up, to beyond their type.
    const float beyond = std::ldexp(1.0F, bit_width(type) - (type_class(type) == TypeClass::Signed ? 1 : 0));
    y = graph.node("Min", {y, graph.constant("max", scalar_tensor(std::nextafter(beyond, 0.0F)))});
  }
  return graph.cast(y, type);
}

/// Keras interpolates in float32, whatever the type. Keras 3 then goes back to the type of the input.
GraphValue interpolated(LayerCall& call, const Ints& sizes, bool are_factors, DataType keras2_type) {
  GraphBuilder& graph = call.graph;
  const DataType type = call.version_at_least(3) ? call.raw_input().type : keras2_type;
  if (type == DataType::Bool) unsupported("it interpolates booleans; give it numbers");
  if (is_integer(type)) {
    if (call.version_at_least(3) && !call.version_at_least(3, 6)) {
      unsupported(
          "before Keras 3.6, how it rounded {} depended on the backend; save the model with a newer Keras",
          type);
    }
    const GraphValue y = interpolated_exactly(call, sizes, are_factors);
    return call.version_at_least(3) ? rounded_to(graph, y, type) : graph.cast(y, type);
  }
  const GraphValue x = graph.cast(call.raw_input(), DataType::Float32);
  return graph.cast(are_factors ? scaled_up(call, x, sizes, bilinear_attributes())
                                : resized_bilinearly(call, x, graph.ints("sizes", sizes)),
                    type);
}

}  // namespace

GraphValue resized_bilinearly(LayerCall& call, const GraphValue& x, const GraphValue& sizes) {
  GraphBuilder& graph = call.graph;
  const GraphValue image = call.image(graph.cast(x, DataType::Float32), 2);
  // ONNX Runtime fails on a Resize with `axes` that follows a Transpose, so all four sizes are given.
  const GraphValue shape = graph.concat({call.walker.batch_size_of(x), graph.size_of(image, 1), sizes}, 0);
  return call.from_image(graph.node("Resize", {image, {}, {}, shape}, bilinear_attributes()));
}

GraphValues convert_up_sampling(LayerCall& call) {
  const Ints factors = call.sizes("size", spatial_rank_of(call.layer), {2});
  const std::string interpolation = call.config.get_string("interpolation", "nearest");
  if (interpolation == "nearest") {
    const GraphValue y = scaled_up(call, call.exact_input(), factors,
                                   {string_attribute("coordinate_transformation_mode", "asymmetric"),
                                    string_attribute("nearest_mode", "floor")});
    return {call.graph.cast(y, call.raw_input().type)};
  }
  if (interpolation != "bilinear" || factors.size() != 2)
    unsupported("the interpolation '{}' is not supported; use 'nearest' or 'bilinear'", interpolation);
  if (!call.version_at_least(2, 4)) {
    unsupported(
        "before Keras 2.4, what 'bilinear' meant depended on the backend; save the model with a newer Keras");
  }
  return {interpolated(call, factors, true, DataType::Float32)};
}

GraphValues convert_resizing(LayerCall& call) {
  for (const std::string_view key : {"antialias", "crop_to_aspect_ratio", "pad_to_aspect_ratio"}) {
    if (call.config.get_bool(key, false))
      unsupported("{}=True is not supported; resize the images beforehand", key);
  }
  if (const std::string kind = call.config.get_string("interpolation", "bilinear"); kind != "bilinear") {
    unsupported("the interpolation '{}' is not supported; use 'bilinear'", kind);
  }
  const Ints sizes{call.sizes("height", 1).front(), call.sizes("width", 1).front()};
  return {interpolated(call, sizes, false, keras_dtype(call.config))};
}

}  // namespace tercel
