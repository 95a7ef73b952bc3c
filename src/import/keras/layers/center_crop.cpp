// CenterCrop. It cuts an image that is too small to the target's proportions, and then enlarges it.
#include "import/builder/indexing.h"
#include "import/keras/layers/table.h"
#include "tensor/data_type.h"

namespace tercel {

GraphValues convert_center_crop(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = graph.cast(call.raw_input(4), keras_dtype(call.config));
  const Ints sides{call.sizes("height", 1).front(), call.sizes("width", 1).front()};
  const int64_t first = call.is_channels_first() ? 2 : 1;
  // The builder works all this out at once if the sizes are fixed.
  const GraphValues wanted{graph.ints("height", {sides[0]}), graph.ints("width", {sides[1]})};
  const GraphValues given{graph.size_of(x, first), graph.size_of(x, first + 1)};
  const GraphValue fits = graph.node("And", {graph.node("GreaterOrEqual", {given[0], wanted[0]}),
                                             graph.node("GreaterOrEqual", {given[1], wanted[1]})});
  std::vector<Subscript> ranges(4);
  for (const int64_t i : {0, 1}) {
    const GraphValue in_proportion =
        graph.node("Div", {graph.node("Mul", {given[1 - i], wanted[i]}), wanted[1 - i]});
    const GraphValue shortened =
        graph.node("Max", {graph.node("Min", {given[i], in_proportion}), graph.ints("one", {1})});
    const GraphValue length = graph.node("Where", {fits, wanted[i], shortened});
    const GraphValue start =
        graph.node("Div", {graph.node("Sub", {given[i], length}), graph.ints("two", {2})});
    ranges[first + i] = {.begin = start, .end = graph.node("Add", {start, length})};
  }
  const GraphValue y = subscripted(graph, x, ranges);
  if (y.dim(first).is(sides[0]) && y.dim(first + 1).is(sides[1])) return {y};
  if (!is_float(x.type))
    unsupported("it may have to enlarge images of {}; give it a floating-point dtype", x.type);
  return {graph.cast(resized_bilinearly(call, y, graph.ints("sizes", sides)), x.type)};
}

}  // namespace tercel
