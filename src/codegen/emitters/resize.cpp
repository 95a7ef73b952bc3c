// Resize and Upsample, an axis at a time, from tables that the runtime's own rules fill.

#include "codegen/loops.h"
#include "ops/common/int_list.h"
#include "ops/vision/resize_axis.h"

namespace tercel {
namespace {

ResizeMethod compiled_resize_method(const NodeContext& node) {
  ResizeMethod method{.mode = node.get_choice<Interpolation>("mode", {"nearest", "linear", "cubic"})};
  if (node.opset() < 11 || node.node().op_type == "Upsample") return method;
  if (node.get_string("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
    unsupported("'tf_crop_and_resize' does not compile to C");
  }
  if (node.get_string("keep_aspect_ratio_policy", "stretch") != "stretch") {
    unsupported("to compile to C, 'keep_aspect_ratio_policy' must be 'stretch'");
  }
  method.coordinates = node.get_choice<ResizeMethod::Coordinates>(
      "coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                         "align_corners", "asymmetric", "tf_half_pixel_for_nn"});
  method.rounding = node.get_choice<ResizeMethod::Rounding>(
      "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  method.antialias = node.get_flag("antialias");
  method.exclude_outside = node.get_flag("exclude_outside");
  method.cubic_coefficient = node.get_float("cubic_coeff_a", static_cast<float>(kDefaultCubicCoefficient));
  return method;
}

std::vector<ResizeAxis> compiled_resize_axes(const NodeContext& node, IntSpan input, IntSpan output) {
  std::vector<ResizeAxis> all(input.size());
  for (size_t i = 0; i < all.size(); ++i) {
    all[i] = {input[i], output[i], {static_cast<double>(output[i]), static_cast<double>(input[i])}};
  }
  // The output's shape is known, so scales that are given are constant.
  const Tensor* given = node.constant(node.opset() < 11 || node.node().op_type == "Upsample" ? 1 : 2);
  const std::vector<float> scales = given ? to_vector<float>(*given) : node.get_floats("scales");
  const SmallInts axes = distinct_axes(node.get_ints("axes"), node.rank(0));
  for (size_t i = 0; i < scales.size(); ++i) all[axes.empty() ? i : axes[i]].scale = {scales[i], 1, true};
  return all;
}

void emit_resized_axis(LayerBuilder& layer, const ResizeMethod& method, const ResizeAxis& axis,
                       const AxisSplit& split, CPointer x, CPointer y) {
  std::vector<int64_t> positions;
  if (method.mode == Interpolation::Nearest) {
    require_short_table(axis.output);
    for (int64_t i = 0; i < axis.output; ++i) positions.push_back(nearest_source(method, axis, i));
    return emit_take(layer, split, positions, x, y);
  }
  require_float32_inputs(layer.node());
  const int64_t tap_count = resize_tap_count(method, axis);
  require_short_table(checked_mul(axis.output, tap_count));
  std::vector<float> weights;
  std::vector<Tap> taps(tap_count);
  for (int64_t i = 0; i < axis.output; ++i) {
    find_resize_taps(method, axis, i, taps);
    for (const Tap& tap : taps) {
      positions.push_back(tap.offset);
      weights.push_back(static_cast<float>(tap.weight));
    }
  }
  layer.note_sum(tap_count);
  layer.call("interpolate", {x, int32_table(layer, "positions", positions).read_in_flash(),
                             layer.constant("weights", vector_tensor(weights)).read_in_flash(), y,
                             split.outer, split.length, split.inner, axis.output, std::ssize(taps)});
}

void emit_resize(LayerBuilder& layer) {
  const Shape input = layer.node().sizes(0);
  const Shape output = layer.output_shape();
  const ResizeMethod method = compiled_resize_method(layer.node());
  const std::vector<ResizeAxis> axes = compiled_resize_axes(layer.node(), input, output);
  SmallInts changed;
  for (int64_t i = std::ssize(axes); i-- > 0;) {
    if (!axes[i].unchanged()) changed.push_back(i);
  }
  emit_axis_passes(layer, input, output, changed,
                   [&](int64_t axis, const AxisSplit& split, CPointer x, CPointer y) {
                     emit_resized_axis(layer, method, axes[axis], split, x, y);
                   });
}

}  // namespace

void add_resize_emitters(EmitterTable& table) { table.add({"Resize", "Upsample"}, emit_resize); }

}  // namespace tercel
