// The max and average pools that no convolution has absorbed.

#include <array>

#include "codegen/emitters/products.h"
#include "ops/pool/pooling.h"

namespace tercel {
namespace {

void add_pool_axis(std::vector<CField>& fields, const WindowAxis& axis,
                   const std::array<const char*, 7>& names) {
  const std::array values{axis.input,    axis.output,    axis.kernel, axis.stride,
                          axis.dilation, axis.pad_begin, axis.pad_end};
  for (size_t i = 0; i < names.size(); ++i) fields.emplace_back(names[i], values[i]);
}

void emit_pool_layer(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  if (node.type(0) != DataType::Float32) unsupported("only a pool of floats can be compiled");
  if (layer.needs_output(1)) unsupported("the output 'Indices' cannot be compiled");
  const std::optional<PoolLayer> pool = pool_layer(node);
  if (!pool) unsupported("only a 1-D or 2-D pool can be compiled");
  const WindowAxis& down = pool->window.vertical;
  const WindowAxis& across = pool->window.horizontal;
  require_countable(across, pool->channels);
  require_countable(down, checked_mul(across.input, pool->channels));
  kernel_index(checked_mul(down.kernel, across.kernel));

  const char* average = pool->counts_padding ? "TERCEL_POOL_AVERAGE_WITH_PADDING" : "TERCEL_POOL_AVERAGE";
  std::vector<CField> fields{{"kind", CName{pool->is_max ? "TERCEL_POOL_MAX" : average}},
                             {"images", kernel_index(pool->window.images)},
                             {"channels", pool->channels}};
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
  if (!pool->is_max) layer.note_sum(pool->window.taps());
  layer.call("pool", {CStruct{"tercel_pool_layer", fields}, layer.input(0), layer.output()});
}

}  // namespace

std::optional<PoolLayer> pool_layer(const NodeContext& node) {
  std::string_view name = node.node().op_type;
  const auto strip = [&](std::string_view prefix) {
    const bool found = name.starts_with(prefix);
    if (found) name.remove_prefix(prefix.size());
    return found;
  };
  const bool is_channels_last = strip("ChannelsLast");
  const bool is_global = strip("Global");
  if (name != "MaxPool" && name != "AveragePool") return std::nullopt;

  const Shape x = node.sizes(0);
  const IntSpan spatial = IntSpan(x).subspan(is_channels_last ? 1 : 2, x.size() - 2);
  WindowAxes axes;
  if (is_global) {
    const int64_t width = spatial.empty() ? 1 : spatial.back();
    const int64_t height = spatial.empty() ? 1 : element_count(spatial.first(spatial.size() - 1));
    for (const int64_t size : {height, width}) axes.push_back({.input = size, .kernel = size});
  } else {
    const Window window = pool_window(node);
    axes = window.resolve(spatial, window.kernel_shape());
  }
  if (axes.size() > 2) return std::nullopt;
  // Channels first, each channel is an image of its own.
  return PoolLayer{.is_max = name == "MaxPool",
                   .counts_padding = node.get_flag("count_include_pad"),
                   .channels = is_channels_last ? x.back() : 1,
                   .window = {is_channels_last ? x[0] : x[0] * x[1], axes}};
}

void add_pool_emitters(EmitterTable& table) {
  table.add({"MaxPool", "AveragePool", "ChannelsLastMaxPool", "ChannelsLastAveragePool",
             "ChannelsLastGlobalMaxPool", "ChannelsLastGlobalAveragePool"},
            emit_pool_layer);
}

}  // namespace tercel
