// The operators that move elements of any type, and Cast.

#include <algorithm>

#include "codegen/fusions/half_rounding.h"
#include "codegen/loops.h"
#include "ops/common/broadcast.h"
#include "ops/common/int_list.h"
#include "ops/move/indexing.h"
#include "ops/move/padding.h"

namespace tercel {
namespace {

std::vector<int64_t> constant_list(const NodeContext& node, std::string_view name, size_t position,
                                   int64_t input_since = 0) {
  auto numbers = IntList(node, name, position, input_since).numbers(node);
  if (!numbers) unsupported("to compile to C, '{}' must be constant", name);
  return std::move(*numbers);
}

/// Fills an output from input 0, with no call if it is one run of that.
void emit_rearranged(LayerBuilder& layer, const CopyLayout& layout, size_t output = 0) {
  if (layout.is_one_run()) return layer.view(output, layout.source_offset());
  const CPointer x = layer.input(0);
  emit_strided_copy(layer, layout, x, layer.output(output));
}

void emit_transpose(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  SmallInts permutation = distinct_axes(node.get_ints("perm"), node.rank(0));
  if (permutation.empty()) {
    permutation = first_axes(node.rank(0));
    std::reverse(permutation.begin(), permutation.end());
  }
  emit_rearranged(layer, CopyLayout::permuting(node.sizes(0), permutation));
}

void emit_expand(LayerBuilder& layer) {
  const Shape shape = layer.output_shape();
  emit_rearranged(layer, CopyLayout::reading(shape, broadcast_strides(layer.node().sizes(0), shape)));
}

void emit_tile(LayerBuilder& layer) {
  const Shape input = layer.node().sizes(0);
  const std::vector<int64_t> repeats = constant_list(layer.node(), "repeats", 1);
  const SmallInts strides = strides_of(input);
  CopyLayout layout;
  for (size_t i = 0; i < input.size(); ++i) layout.add_dense(repeats[i], 0).add_dense(input[i], strides[i]);
  emit_rearranged(layer, layout);
}

/// The output's shape tells where the slice ends.
void emit_slice(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const std::vector<int64_t> starts = constant_list(node, "starts", 1, 10);
  const std::vector<int64_t> axes = constant_list(node, "axes", 3, 10);
  const std::vector<int64_t> steps = constant_list(node, "steps", 4);
  const Shape input = node.sizes(0);
  const Shape output = layer.output_shape();
  SmallInts strides = strides_of(input);
  int64_t offset = 0;
  for (int64_t i = 0; i < std::ssize(starts); ++i) {
    const int64_t axis = resolve_axis(axes.empty() ? i : axes[i], node.rank(0));
    const int64_t start = starts[i] < 0 ? starts[i] + input[axis] : starts[i];
    offset += std::clamp<int64_t>(start, 0, input[axis] - 1) * strides[axis];
    if (!steps.empty() && output[axis] > 1) strides[axis] *= steps[i];
  }
  emit_rearranged(layer, CopyLayout::reading(output, strides, offset));
}

void emit_concat(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const int64_t axis = resolve_axis(node.get_int("axis", 1), node.rank(0));
  const AxisSplit whole = split_at_axis(layer.output_shape(), axis);
  int64_t offset = 0;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const int64_t run = node.sizes(i)[axis] * whole.inner;
    if (run == 0) continue;
    const CopyLayout layout =
        CopyLayout(0, offset).add({whole.outer, run, whole.length * whole.inner}).add({run});
    const CPointer part = layer.input(i);
    emit_strided_copy(layer, layout, part, layer.output());
    offset += run;
  }
}

void emit_split(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const Shape input = node.sizes(0);
  const int64_t axis = resolve_axis(node.get_int("axis", 0), node.rank(0));
  const SmallInts strides = strides_of(input);
  int64_t offset = 0;
  for (size_t i = 0; i < node.output_count(); ++i) {
    const Shape part = layer.output_shape(i);
    if (layer.needs_output(i)) emit_rearranged(layer, CopyLayout::reading(part, strides, offset), i);
    offset += part[axis] * strides[axis];
  }
}

void emit_gather(LayerBuilder& layer, int64_t axis) {
  const NodeContext& node = layer.node();
  const AxisSplit split = split_at_axis(node.sizes(0), resolve_axis(axis, node.rank(0)));
  std::optional<std::vector<int64_t>> positions = node.constant_ints(1);
  if (!positions) {
    const CPointer x = layer.input(0);
    const CPointer indices = layer.input(1);
    return emit_indexed(layer, split, indices, element_count(node.sizes(1)), x, layer.output());
  }
  for (int64_t& position : *positions) position = resolve_index(position, split.length);
  const int64_t step = positions->size() > 1 ? (*positions)[1] - positions->front() : 1;
  const auto is_uneven = [step](int64_t a, int64_t b) { return b - a != step; };
  if (std::adjacent_find(positions->begin(), positions->end(), is_uneven) != positions->end()) {
    const CPointer x = layer.input(0);
    return emit_take(layer, split, *positions, x, layer.output());
  }
  const Shape shape{split.outer, std::ssize(*positions), split.inner};
  const Shape strides{split.length * split.inner, step * split.inner, 1};
  emit_rearranged(layer, CopyLayout::reading(shape, strides, positions->front() * split.inner));
}

/// What a Pad keeps of one axis of its input, and where in the output that begins.
struct PaddedAxis {
  int64_t skipped;
  int64_t length;
  int64_t begin;

  int64_t source_of(int64_t position, PadMode mode) const {
    const int64_t at = position - begin;
    if (mode == PadMode::Edge || length == 1) return skipped + std::clamp<int64_t>(at, 0, length - 1);
    const int64_t period = mode == PadMode::Wrap ? length : 2 * (length - 1);
    const int64_t phase = (at % period + period) % period;
    return skipped + (phase < length ? phase : period - phase);
  }
};

std::vector<PaddedAxis> padded_axes_of(const NodeContext& node) {
  const std::vector<int64_t> pads = constant_list(node, node.opset() < 2 ? "paddings" : "pads", 1, 11);
  const SmallInts axes = node.has_input(3) ? distinct_axes(constant_list(node, "axes", 3), node.rank(0))
                                           : first_axes(node.rank(0));
  std::vector<PaddedAxis> all;
  for (const int64_t size : node.sizes(0)) all.push_back({0, size, 0});
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t skipped = std::max<int64_t>(-pads[i], 0);
    const int64_t length = all[axes[i]].length - skipped + std::min<int64_t>(pads[axes.size() + i], 0);
    all[axes[i]] = {skipped, std::max<int64_t>(length, 0), std::max<int64_t>(pads[i], 0)};
  }
  return all;
}

void emit_constant_pad(LayerBuilder& layer, const std::vector<PaddedAxis>& axes) {
  const NodeContext& node = layer.node();
  const Shape output = layer.output_shape();
  const float number = node.opset() < 11 ? node.get_float("value", 0.0F) : 0.0F;
  const bool has_value = node.has_input(2) && element_count(node.sizes(2)) > 0;
  const CPointer value =
      has_value ? layer.input(2) : layer.constant("padding", scalar_tensor(number).cast(node.type(0)));
  emit_strided_copy(layer, CopyLayout().add({element_count(output), 0, 1}), value, layer.output());

  const SmallInts from = strides_of(node.sizes(0));
  const SmallInts to = strides_of(output);
  CopyLayout interior;
  CPointer x = layer.input(0);
  CPointer y = layer.output();
  for (size_t i = 0; i < axes.size(); ++i) {
    interior.add({axes[i].length, from[i], to[i]});
    x = x + axes[i].skipped * from[i];
    y = y + axes[i].begin * to[i];
  }
  emit_strided_copy(layer, interior, x, y);
}

void emit_pad(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const auto mode = node.get_choice<PadMode>("mode", {"constant", "reflect", "edge", "wrap"});
  const std::vector<PaddedAxis> axes = padded_axes_of(node);
  if (mode == PadMode::Constant) return emit_constant_pad(layer, axes);
  const Shape input = node.sizes(0);
  const Shape output = layer.output_shape();
  SmallInts changed;
  for (int64_t i = node.rank(0); i-- > 0;) {
    require(axes[i].length > 0, "axis {} has no elements to pad with", i);
    if (axes[i].length != input[i] || output[i] != input[i]) changed.push_back(i);
  }
  emit_axis_passes(layer, input, output, changed,
                   [&](int64_t axis, const AxisSplit& split, CPointer x, CPointer y) {
                     require_short_table(output[axis]);
                     std::vector<int64_t> positions(output[axis]);
                     for (int64_t i = 0; i < output[axis]; ++i) positions[i] = axes[axis].source_of(i, mode);
                     emit_take(layer, split, positions, x, y);
                   });
}

void emit_cast(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  if (node.type(0) == layer.output_type()) return layer.view();
  const CName from = c_type_name(node.type(0));
  const CName to = c_type_name(layer.output_type());
  layer.call("cast", {layer.input(0), layer.output(), element_count(node.sizes(0)), from, to});
}

void emit_half_rounding(LayerBuilder& layer, const HalfRoundingSpec& spec) {
  layer.allow_in_place(0);
  layer.call("round_to_half", {layer.input(0), layer.output(), element_count(layer.output_shape()),
                               c_flag(spec.type == DataType::BFloat16)});
}

}  // namespace

void add_movement_emitters(EmitterTable& table) {
  table.add({"Transpose"}, emit_transpose);
  table.add({"Expand"}, emit_expand);
  table.add({"Tile"}, emit_tile);
  table.add({"Slice"}, emit_slice);
  table.add({"Concat"}, emit_concat);
  table.add({"Split"}, emit_split);
  table.add({"Gather"}, [](LayerBuilder& layer) { emit_gather(layer, layer.node().get_int("axis", 0)); });
  table.add({"ArrayFeatureExtractor"}, [](LayerBuilder& layer) { emit_gather(layer, -1); });
  table.add({"Pad"}, emit_pad);
  table.add({"Cast", "CastLike"}, emit_cast);
  table.add(emit_half_rounding);
}

}  // namespace tercel
