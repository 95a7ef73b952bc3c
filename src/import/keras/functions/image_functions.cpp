// Functions that change the size of an image.
#include <algorithm>
#include <cmath>

#include "import/keras/functions/functions.h"
#include "import/keras/layers/table.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

constexpr int64_t kLongestNearestSide = 1 << 16;

/// By TensorFlow's own float32 arithmetic, since its last bit decides between two pixels.
GraphValue nearest_along(GraphBuilder& graph, const GraphValue& x, int64_t axis, int64_t size) {
  require(size > 0 && size <= kLongestNearestSide, "it cannot resize to a length of {}", size);
  const int64_t length = x.size(axis);
  const float scale = static_cast<float>(length) / static_cast<float>(size);
  Ints indices;
  for (int64_t i = 0; i < size; ++i) {
    const double place = std::floor((static_cast<float>(i) + 0.5F) * scale);
    indices.push_back(place < static_cast<double>(length) ? static_cast<int64_t>(place) : length - 1);
  }
  return graph.node("Gather", {x, graph.ints("nearest", indices)},
                    {int_attribute("axis", x.stored_axis(axis))});
}

GraphValue resize_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  // The first is read as a layer's is, and the others matter only with pad_to_aspect_ratio.
  for (const std::string_view name : {"data_format", "fill_mode", "fill_value"}) call.setting({name});
  const GraphValue x = call.input();
  if (x.rank() != 4) unsupported("it is supported only on a batch of images; give its input 4 axes");
  const GraphValue sizes = call.index_vector(call.argument(1, {"size"}));
  require(sizes.dim(0).is(2), "its size must be a height and a width");
  const std::string kind = call.text({"interpolation", "method"}, "bilinear");
  if (kind == "bilinear") {
    if (call.is_keras3 && !is_float(x.type)) unsupported("it is given {}; use a Resizing layer", x.type);
    return graph.cast(resized_bilinearly(call.layer_call, x, sizes),
                      call.is_keras3 ? x.type : DataType::Float32);
  }
  if (kind != "nearest")
    unsupported("the interpolation '{}' is not supported; use 'bilinear' or 'nearest'", kind);
  const int64_t first = call.layer_call.is_channels_first() ? 2 : 1;
  const std::optional<Tensor> known = graph.contents_of(sizes);
  if (!known || !x.dim(first).known() || !x.dim(first + 1).known())
    unsupported("'nearest' is supported only between fixed sizes; use UpSampling2D");
  const Ints sides = to_vector<int64_t>(*known);
  return nearest_along(graph, nearest_along(graph, x, first, sides[0]), first + 1, sides[1]);
}

GraphValue block_function(FunctionCall& call, const GraphValue& x) {
  const std::string format = call.text({"data_format"}, "NHWC");
  if (format != "NHWC" && format != "channels_last") unsupported("it is supported only with channels last");
  const GraphValue y = call.graph.node(call.variant, {call.layer_call.image(x, 2)},
                                       {int_attribute("blocksize", call.integer({"block_size"}))});
  return call.layer_call.from_image(y);
}

}  // namespace

void add_image_functions(FunctionTable& table) {
  table.add(resize_function, {"Resize", "image.resize"});
  table.add(on_floats<block_function>, {"DepthToSpace", "compat.v1.depth_to_space", "nn.depth_to_space"},
            "DepthToSpace");
  table.add(on_floats<block_function>, {"SpaceToDepth", "compat.v1.space_to_depth", "nn.space_to_depth"},
            "SpaceToDepth");
}

}  // namespace tercel
