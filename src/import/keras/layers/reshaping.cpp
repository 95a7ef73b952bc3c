#include <algorithm>

#include "base/text.h"
#include "import/keras/layers/table.h"

namespace tercel {
namespace {

/// The amounts before and after each axis in turn. Keras also takes one for both sides, or for all axes.
Ints read_margins(const LayerCall& call, std::string_view key, int64_t rank) {
  const Ints given = call.config.get_ints(key);
  const int64_t count = std::ssize(given);
  const auto is_margin = [](int64_t margin) { return margin >= 0 && margin <= INT32_MAX; };
  require((count == 1 || count == rank || count == 2 * rank) &&
              std::all_of(given.begin(), given.end(), is_margin),
          "'{}' should be {} of 0 or more, but is {}", key, counted(2 * rank, "number"),
          list_text(IntSpan(given)));
  Ints margins;
  for (const int64_t margin : given) margins.insert(margins.end(), 2 * rank / count, margin);
  return margins;
}

}  // namespace

GraphValues convert_reshape(LayerCall& call) {
  const GraphValue& x = call.raw_input();
  const Ints target = call.config.get_ints("target_shape");
  const Dim elements = product(std::span(x.shape).subspan(1));
  const auto open = std::count_if(target.begin(), target.end(), [](int64_t size) { return size < 0; });
  int64_t fixed = 1;
  for (const int64_t size : target) fixed = checked_mul(fixed, size < 0 ? 1 : size);
  const bool fits = fixed > 0 && open <= 1 &&
                    (!elements.known() || (open == 1 ? elements.value() % fixed == 0 : elements.is(fixed)));
  require(fits, "its input, {}, cannot take the shape {}", list_text(x.shape), list_text(IntSpan(target)));
  Dims shape{x.shape[0]};
  for (const int64_t size : target) shape.push_back(size < 0 ? floor_div(elements, fixed) : size);
  return {call.graph.reshape(x, shape)};
}

GraphValues convert_flatten(LayerCall& call) {
  GraphValue x = call.raw_input();
  if (x.rank() == 2) return {x};
  if (call.is_channels_first() && x.rank() > 2) {
    Ints axes = axis_range(0, x.rank());
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
    x = permuted(x, axes);
  }
  return {call.graph.node("Flatten", {call.graph.plain(x)})};
}

GraphValues convert_permute(LayerCall& call) {
  Ints axes = call.config.get_ints("dims");
  axes.insert(axes.begin(), 0);
  return {permuted(call.raw_input(), axes)};
}

GraphValues convert_repeat_vector(LayerCall& call) {
  const GraphValue& x = call.raw_input();
  require(x.rank() == 2, "its input must have 2 axes, but has the shape {}", list_text(x.shape));
  const GraphValue repeats = call.graph.ints("repeats", {1, call.sizes("n", 1).front(), 1});
  return {call.graph.node("Expand", {call.graph.unsqueeze(x, {1}), repeats})};
}

GraphValues convert_zero_padding(LayerCall& call) {
  const int64_t rank = spatial_rank_of(call.layer);
  const Ints margins = read_margins(call, "padding", rank);
  Ints pads(2 * rank);
  for (int64_t i = 0; i < 2 * rank; ++i) pads[i % 2 * rank + i / 2] = margins[i];
  // Unless the axes are listed, ONNX Runtime 1.26 merges the zeros into a MaxPool's padding, which it skips.
  const GraphValues inputs{call.image(call.raw_input(), rank),
                           call.graph.ints("pads", pads),
                           {},
                           call.graph.ints("axes", axis_range(2, 2 + rank))};
  return {call.from_image(call.graph.node("Pad", inputs))};
}

GraphValues convert_cropping(LayerCall& call) {
  const int64_t rank = spatial_rank_of(call.layer);
  const Ints margins = read_margins(call, "cropping", rank);
  const GraphValue x = call.raw_input(rank + 2);
  const int64_t first = call.is_channels_first() ? 2 : 1;
  Ints starts;
  Ints ends;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t before = margins[2 * axis];
    const int64_t after = margins[2 * axis + 1];
    const Dim& size = x.dim(first + axis);
    require(!size.known() || before + after < size.value(), "it crops away all of its input, {}",
            list_text(x.shape));
    starts.push_back(before);
    ends.push_back(after == 0 ? INT64_MAX : -after);
  }
  return {call.graph.slice(x, axis_range(first, first + rank), starts, ends)};
}

}  // namespace tercel
