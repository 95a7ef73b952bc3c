// The max and average pools that no convolution has absorbed.

#include <array>

#include "codegen/emitters/products.h"

namespace tercel {
namespace {

void add_pool_axis(std::vector<CField>& fields, const WindowAxis& axis,
                   const std::array<const char*, 7>& names) {
  const std::array values{axis.input,    axis.output,    axis.kernel, axis.stride,
                          axis.dilation, axis.pad_begin, axis.pad_end};
  for (size_t i = 0; i < names.size(); ++i) fields.emplace_back(names[i], values[i]);
}

void emit_pool_layer(LayerBuilder& layer, const PoolSpec& pool, const ImageWindow& window, int64_t channels) {
  const bool is_max = pool.pooling == Pooling::Max;
  const WindowAxis& down = window.vertical;
  const WindowAxis& across = window.horizontal;
  require_countable(across, channels);
  require_countable(down, checked_mul(across.input, channels));
  kernel_index(checked_mul(down.kernel, across.kernel));

  const char* average = pool.counts_padding ? "TERCEL_POOL_AVERAGE_WITH_PADDING" : "TERCEL_POOL_AVERAGE";
  std::vector<CField> fields{{"kind", CName{is_max ? "TERCEL_POOL_MAX" : average}},
                             {"images", kernel_index(window.images)},
                             {"channels", channels}};
  add_pool_axis(
      fields, down,
      {"height", "output_height", "row_kernel", "row_stride", "row_dilation", "pad_top", "pad_bottom"});
  add_pool_axis(fields, across,
                {"width", "output_width", "column_kernel", "column_stride", "column_dilation", "pad_left",
                 "pad_right"});
  // Then no output lies beyond the first input of its own window.
  const auto stays_behind = [](const WindowAxis& axis) {
    return axis.pad_begin == 0 && axis.output <= axis.input;
  };
  if (stays_behind(down) && stays_behind(across)) layer.allow_in_place(0);
  if (!is_max) layer.note_sum(window.taps());
  layer.call("pool", {CStruct{"tercel_pool_layer", fields}, layer.input(0), layer.output()});
}

void emit_channels_last_pool(LayerBuilder& layer, const PoolSpec& pool) {
  const Shape x = layer.node().sizes(0);
  emit_pool_layer(layer, pool, pool_windows(pool, x[0], IntSpan(x).subspan(1, x.size() - 2)), x.back());
}

/// Each channel is an image of its own.
void emit_channels_first_pool(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  if (node.type(0) != DataType::Float32) unsupported("only a pool of floats can be compiled");
  if (layer.needs_output(1)) unsupported("the output 'Indices' cannot be compiled");
  const Shape x = node.sizes(0);
  if (x.size() > 4) unsupported("only a 1-D or 2-D pool can be compiled");
  const PoolSpec pool = *PoolSpec::of(node);
  emit_pool_layer(layer, pool, pool_windows(pool, x[0] * x[1], IntSpan(x).subspan(2)), 1);
}

}  // namespace

ImageWindow pool_windows(const PoolSpec& pool, int64_t images, IntSpan spatial) {
  if (pool.window) {
    const std::vector<int64_t>& kernel = pool.window->kernel_shape();
    return {images, pool.window->resolve(spatial.last(kernel.size()), kernel)};
  }
  const int64_t width = spatial.back();
  const int64_t height = element_count(spatial.first(spatial.size() - 1));
  return {images, {{.input = height, .kernel = height}, {.input = width, .kernel = width}}};
}

void add_pool_emitters(EmitterTable& table) {
  table.add({"MaxPool", "AveragePool"}, emit_channels_first_pool);
  table.add(emit_channels_last_pool);
}

}  // namespace tercel
