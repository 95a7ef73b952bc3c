// Operators that resize an image, or trade its pixels for channels or for a batch.
#include "import/tflite/table.h"

namespace tercel {
namespace {

void resize_tflite(TfliteCall& call, bool is_nearest) {
  const bool aligns_corners = call.options.flag("align_corners");
  const bool has_half_pixels = call.options.flag("half_pixel_centers");
  if (aligns_corners && has_half_pixels)
    unsupported("it may not have both align_corners and half_pixel_centers");
  GraphBuilder::Attributes attributes{
      ints_attribute("axes", {2, 3}), string_attribute("mode", is_nearest ? "nearest" : "linear"),
      string_attribute("coordinate_transformation_mode", aligns_corners    ? "align_corners"
                                                         : has_half_pixels ? "half_pixel"
                                                                           : "asymmetric")};
  if (is_nearest)
    attributes.push_back(
        string_attribute("nearest_mode", aligns_corners || has_half_pixels ? "round_prefer_ceil" : "floor"));
  call.set_real(channels_last_again(
      call.graph.node("Resize", {call.image(0), {}, {}, call.sizes(1)}, std::move(attributes))));
}

void move_blocks(TfliteCall& call, const char* op_type) {
  call.set_real(channels_last_again(call.graph.node(
      op_type, {call.image(0)}, {int_attribute("blocksize", call.options.integer("block_size"))})));
}

/// The sizes of the blocks, and two numbers for each of their axes: paddings or crops.
struct BatchBlocks {
  Ints sizes;
  Ints edges;

  int64_t axes() const { return std::ssize(sizes); }
};

BatchBlocks batch_blocks_of(const TfliteCall& call) {
  BatchBlocks blocks{call.constant_ints(1, "block shape"), call.constant_ints(2, "paddings or crops")};
  require(blocks.axes() > 0 && blocks.axes() < call.input(0).rank() &&
              std::ssize(blocks.edges) == 2 * blocks.axes() && std::ranges::min(blocks.sizes) > 0 &&
              std::ranges::min(blocks.edges) >= 0,
          "its blocks do not suit an input of {}", list_text(call.input(0).shape()));
  return blocks;
}

/// From [batch, cells, block, cells, block, rest...] to [block, block, batch, cells, cells, rest...].
Ints blocks_to_front(int64_t block_axes, int64_t rank) {
  Ints order;
  for (int64_t i = 0; i < block_axes; ++i) order.push_back(2 * i + 2);
  order.push_back(0);
  for (int64_t i = 0; i < block_axes; ++i) order.push_back(2 * i + 1);
  for (int64_t axis = 2 * block_axes + 1; axis < rank; ++axis) order.push_back(axis);
  return order;
}

GraphValue reshaped_to(GraphBuilder& graph, const GraphValue& x, const Ints& sizes) {
  return graph.node("Reshape", {graph.plain(x), graph.ints("shape", sizes)});
}

void convert_space_to_batch(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const BatchBlocks blocks = batch_blocks_of(call);
  const int64_t rank = call.input(0).rank();
  Ints pads(2 * rank);
  for (int64_t i = 0; i < 2 * blocks.axes(); ++i) pads[i % 2 * rank + 1 + i / 2] = blocks.edges[i];
  const GraphValue x =
      call.to_stored(graph.node("Pad", {call.real(0, axis_range(0, rank)), graph.ints("pads", pads)}));
  Ints parted{-1};
  Ints result{-1};
  for (int64_t axis = 1; axis < x.rank(); ++axis) {
    const int64_t block = axis <= blocks.axes() ? blocks.sizes[axis - 1] : 1;
    require(x.size(axis) % block == 0, "its blocks do not divide the padded input, {}", list_text(x.shape));
    parted.push_back(result.emplace_back(x.size(axis) / block));
    if (axis <= blocks.axes()) parted.push_back(block);
  }
  const GraphValue cells =
      permuted(reshaped_to(graph, x, parted), blocks_to_front(blocks.axes(), std::ssize(parted)));
  call.set_stored(reshaped_to(graph, cells, result));
}

void convert_batch_to_space(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const BatchBlocks blocks = batch_blocks_of(call);
  const GraphValue x = call.stored(0);
  Ints parted = blocks.sizes;
  parted.push_back(-1);
  Ints whole{-1};
  Ints starts;
  Ints ends;
  for (int64_t axis = 1; axis < x.rank(); ++axis) {
    parted.push_back(whole.emplace_back(x.size(axis)));
    if (axis > blocks.axes()) continue;
    whole.back() = checked_mul(whole.back(), blocks.sizes[axis - 1]);
    starts.push_back(blocks.edges[2 * axis - 2]);
    ends.push_back(std::max<int64_t>(whole.back() - blocks.edges[2 * axis - 1], 0));
  }
  const Ints forward = blocks_to_front(blocks.axes(), std::ssize(parted));
  Ints back(forward.size());
  for (int64_t i = 0; i < std::ssize(forward); ++i) back[forward[i]] = i;
  const GraphValue joined = reshaped_to(graph, permuted(reshaped_to(graph, x, parted), back), whole);
  call.set_stored(graph.slice(joined, axis_range(1, 1 + blocks.axes()), starts, ends));
}

}  // namespace

void add_tflite_resampling(TfliteTable& table) {
  table.builtin["RESIZE_BILINEAR"] = {[](TfliteCall& call) { resize_tflite(call, false); }};
  table.builtin["RESIZE_NEAREST_NEIGHBOR"] = {[](TfliteCall& call) { resize_tflite(call, true); }};
  table.builtin["DEPTH_TO_SPACE"] = {[](TfliteCall& call) { move_blocks(call, "DepthToSpace"); }};
  table.builtin["SPACE_TO_DEPTH"] = {[](TfliteCall& call) { move_blocks(call, "SpaceToDepth"); }};
  table.builtin["SPACE_TO_BATCH_ND"] = {convert_space_to_batch};
  table.builtin["BATCH_TO_SPACE_ND"] = {convert_batch_to_space};
}

}  // namespace tercel
