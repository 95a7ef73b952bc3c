// The convolutions, each with the pool that follows it.

#include <limits>

#include "codegen/conv_spans.h"
#include "codegen/emitters/elementwise.h"
#include "codegen/emitters/narrow_weights.h"
#include "codegen/emitters/products.h"
#include "codegen/loops.h"
#include "steps/conv/conv_specs.h"

namespace tercel {
namespace {

/// The kernels' block, of pixels and of filters.
constexpr int64_t kConvBlock = 4;

class ConvEmitter {
 public:
  ConvEmitter(LayerBuilder& layer, const ConvLayer& conv)
      : layer_(layer),
        conv_(conv),
        down_(conv.window.vertical),
        across_(conv.window.horizontal),
        activation_(layer.node()),
        bias_(fused_bias(layer.node(), conv.filters)),
        is_depthwise_(conv.groups == conv.channels && conv.groups == conv.filters &&
                      conv.groups >= kConvBlock && !conv.transposed),
        depth_(conv.channels / conv.groups),
        height_(conv.transposed ? down_.input : down_.output),
        width_(conv.transposed ? across_.input : across_.output),
        input_width_(conv.transposed ? across_.output : across_.input),
        input_pixels_(input_width_ * (conv.transposed ? down_.output : down_.input)),
        pool_(epilogue_of(&layer.node().node())->pool),
        pooled_(1, {{.output = height_}, {.output = width_}}) {
    if (pool_) pooled_ = pool_windows(*pool_, 1, Shape{height_, width_});
  }

  void emit(CPointer x) {
    if (depth_ == 0) unsupported("a product over no inputs cannot be compiled");
    const CPointer residual = layer_.input(kFusedResidual);
    kernel_index(element_count(Shape{conv_.window.images, height_, width_, conv_.filters}));
    if (pool_) layer_.note_fused(pool_->familiar_type());
    const CPointer spare = plan_memory(x);
    const NarrowWeights weights(layer_.node(), conv_.weights, conv_.filters);
    std::vector<CField> fields = weight_fields(weights);
    add_axes(fields, is_depthwise_ && spare.memory != CPointer::Memory::Null ? kConvBlock : conv_.channels);
    fields.insert(fields.end(), {{"images", kernel_index(conv_.window.images)},
                                 {"input_size", kernel_index(input_pixels_ * conv_.channels)},
                                 {"channels", conv_.channels},
                                 {"groups", conv_.groups},
                                 {"result_size", height_ * width_ * conv_.filters},
                                 {"width", width_},
                                 {"filters", conv_.filters}});
    add_finish(fields, residual);
    const CPointer y = layer_.output();
    layer_.note_sum(conv_.window.taps() * depth_);
    std::vector<CArgument> arguments{CStruct{"tercel_conv_layer", fields}, x, residual.read_in_flash(), y,
                                     spare};
    if (weights.stay_narrow()) arguments.emplace_back(weights.format());
    layer_.call(
        fmt::format("{}{}", weights.stay_narrow() ? "narrow_" : "", is_depthwise_ ? "depthwise" : "conv"),
        arguments);
    emit_activation(layer_, activation_.rest, y, y, element_count(layer_.output_shape()));
  }

 private:
  /// Says what the result may overwrite, and returns the kernel's spare room.
  CPointer plan_memory(CPointer x) {
    if (!pool_) layer_.allow_in_place(kFusedResidual);
    const bool may_overwrite_data = !pool_ && !layer_.node().has_input(kFusedResidual) && !conv_.transposed &&
                                    !conv_.channels_first && x.memory == CPointer::Memory::Arena;
    int64_t spare = 0;
    bool in_place = false;
    if (is_depthwise_) {
      // A block of channels overwrites only itself.
      spare = kConvBlock * input_pixels_;
      in_place =
          may_overwrite_data && height_ * width_ <= input_pixels_ && spare < height_ * width_ * conv_.filters;
    } else {
      spare = kConvBlock * conv_.channels;
      in_place = may_overwrite_data && conv_.window.taps() == 1 && !conv_.window.is_padded() &&
                 conv_.filters <= conv_.channels && spare < height_ * width_ * conv_.filters;
    }
    if (in_place) layer_.allow_in_place(0);
    return in_place || (is_depthwise_ && conv_.channels % kConvBlock != 0) ? layer_.scratch(spare)
                                                                           : CPointer();
  }

  /// A block has [rows, columns, channels, 4 filters], or channels first [rows, channels, columns, 4
  /// filters]. This gives the place of each among one filter's weights.
  std::vector<int64_t> weight_order() const {
    const int64_t line = across_.kernel * depth_;
    std::vector<int64_t> order;
    for (int64_t i = 0; i < down_.kernel * line; ++i) {
      const int64_t channel = conv_.channels_first ? i % line / across_.kernel : i % depth_;
      const int64_t column = conv_.channels_first ? i % across_.kernel : i % line / depth_;
      order.push_back((channel * down_.kernel + i / line) * across_.kernel + column);
    }
    return order;
  }

  /// Calls `add` with each block's first filter, and the end of its group.
  void for_each_block(FunctionRef<void(int64_t, int64_t)> add) const {
    const int64_t group_filters = is_depthwise_ ? conv_.filters : conv_.filters / conv_.groups;
    for (int64_t end = group_filters; end <= conv_.filters; end += group_filters) {
      for (int64_t first = end - group_filters; first < end; first += kConvBlock) add(first, end);
    }
  }

  /// `weights` and `block_size`.
  std::vector<CField> weight_fields(const NarrowWeights& weights) {
    const std::vector<int64_t> order = weight_order();
    if (weights.stay_narrow()) {
      std::vector<int32_t> words;
      for_each_block([&](int64_t first, int64_t end) { weights.add_block(first, end, order, words); });
      return {{"weights", layer_.constant("weights", vector_tensor(words))},
              {"block_size", kernel_index(weights.block_words())}};
    }
    const std::vector<float> floats = weights.as_floats();
    std::vector<float> packed;
    for_each_block([&](int64_t first, int64_t end) {
      const auto add_four = [&](const std::vector<float>& values, int64_t stride, int64_t offset) {
        for (int64_t filter = first; filter < first + kConvBlock; ++filter)
          packed.push_back(filter < end ? values[filter * stride + offset] : 0);
      };
      add_four(bias_, 1, 0);
      for (const int64_t position : order) add_four(floats, std::ssize(order), position);
    });
    return {{"weights", float_constant(layer_, "weights", packed)},
            {"block_size", kConvBlock * (1 + std::ssize(order))}};
  }

  /// Results that no window of the pool covers are left out.
  ConvSpans spans_along(const WindowAxis& axis, int64_t outputs, const WindowAxis& pooled) const {
    outputs = std::min(outputs, pooled.output * pooled.kernel);
    return conv_.transposed ? transposed_conv_spans(axis, outputs) : conv_spans(axis, outputs);
  }

  /// How the kernel's loop over an axis's taps goes, in floats.
  struct TapLoop {
    int64_t input;
    int64_t weights;
    /// If not 0, all taps form one run, which is repeated this many times, `repeat_input` apart.
    int64_t repeats = 0;
    int64_t repeat_input = 0;
    int64_t run = 0;
  };

  void add_axis(std::vector<CField>& fields, const std::string& name, const ConvSpans& axis,
                const TapLoop& loop) {
    std::vector<int64_t> table;
    for (const ConvSpan& span : axis.spans) {
      const bool is_one_run = loop.repeats > 0 && span.taps > 0;
      table.insert(table.end(),
                   {span.first_output, span.outputs, span.input * loop.input, span.first_tap * loop.weights,
                    is_one_run ? loop.repeats : span.taps, loop.run * (is_one_run ? span.taps : 1)});
    }
    const bool is_one_run = loop.repeats > 0;
    fields.insert(fields.end(),
                  {{name + "s", int32_table(layer_, name + "s", table)},
                   {name + "_spans", std::ssize(axis.spans)},
                   {name + "_step", axis.output_step},
                   {name + "_input", axis.input_step * loop.input},
                   {name + "_tap_input", is_one_run ? loop.repeat_input : axis.tap_input_step * loop.input},
                   {name + "_tap_weights", (is_one_run ? across_.kernel : axis.tap_step) * loop.weights}});
  }

  /// `channels` is the size of a pixel in the image that the kernel reads.
  void add_axes(std::vector<CField>& fields, int64_t channels) {
    const int64_t pixel = conv_.channels_first ? 1 : channels;
    require_countable(across_, pixel);
    require_countable(down_, input_width_ * pixel);
    add_axis(fields, "row", spans_along(down_, height_, pooled_.vertical),
             {.input = input_width_ * pixel, .weights = kConvBlock * across_.kernel * depth_});

    TapLoop loop{.input = pixel, .weights = kConvBlock * depth_, .run = depth_};
    if (conv_.channels_first) {
      loop = {.input = 1, .weights = kConvBlock, .repeats = depth_, .repeat_input = input_pixels_, .run = 1};
    } else if (conv_.groups == 1 && across_.dilation == 1 && !conv_.transposed) {
      loop.repeats = 1;
    }
    add_axis(fields, "column", spans_along(across_, width_, pooled_.horizontal), loop);
  }

  void add_finish(std::vector<CField>& fields, CPointer residual) const {
    const bool is_max = pool_ && pool_->pooling == Pooling::Max;
    const WindowAxis& down = pooled_.vertical;
    const WindowAxis& across = pooled_.horizontal;
    SplitActivation clamp = activation_;
    float start = 0;
    if (is_max) {
      // A maximum that starts from the lower bound applies it for nothing.
      start = std::min(clamp.low, clamp.high);
      clamp.low = -std::numeric_limits<float>::infinity();
    }
    clamp.add_fields(fields, residual);
    const char* pooling = is_max ? "TERCEL_MAX_POOL" : "TERCEL_AVERAGE_POOL";
    fields.insert(fields.end(), {{"pool", CName{pool_ ? pooling : "TERCEL_NO_POOL"}},
                                 {"pool_height", kernel_index(down.kernel)},
                                 {"pool_width", kernel_index(across.kernel)},
                                 {"output_size", down.output * across.output * conv_.filters},
                                 {"output_width", across.output},
                                 {"pool_start", start},
                                 {"pool_scale", 1 / static_cast<float>(down.kernel * across.kernel)}});
  }

  LayerBuilder& layer_;
  const ConvLayer& conv_;
  const WindowAxis& down_;
  const WindowAxis& across_;
  SplitActivation activation_;
  std::vector<float> bias_;
  bool is_depthwise_;
  /// The channels that one filter reads.
  int64_t depth_;
  /// Of the result before it is pooled.
  int64_t height_;
  int64_t width_;
  int64_t input_width_;
  int64_t input_pixels_;
  const std::optional<PoolSpec>& pool_;
  /// Without a pool, each window is one pixel.
  ImageWindow pooled_;
};

void emit_channels_last_conv(LayerBuilder& layer, const ConvSpec& spec) {
  const NodeContext& node = layer.node();
  const ConvShape& rule = spec.shape;
  const Shape x = node.sizes(0);
  const Shape w = node.sizes(kFusedWeights);
  const bool is_planar = spec.reads_channels_first;
  ConvLayer conv{.window = {x[0], rule.resolve(IntSpan(x).subspan(is_planar ? 2 : 1, x.size() - 2),
                                               IntSpan(w).subspan(2))},
                 .channels = w[1] * rule.groups(),
                 .filters = w[0],
                 .groups = rule.groups(),
                 .channels_first = is_planar && w[1] > 1,
                 .weights = to_vector<float>(*node.constant(kFusedWeights))};
  CPointer data = layer.input(0);
  if (conv.channels_first && conv.window.horizontal.dilation > 1) {
    // A plane has no run of adjacent taps to offer.
    const CPointer copy = layer.scratch(kernel_index(element_count(x)));
    layer.call("channels_last", {data, copy, x[0], x[1], element_count(IntSpan(x).subspan(2))});
    data = copy;
    conv.channels_first = false;
  }
  emit_conv_layer(layer, conv, data);
}

void emit_channels_last_conv_transpose(LayerBuilder& layer, const ConvTransposeSpec& spec) {
  const NodeContext& node = layer.node();
  const Shape x = node.sizes(0);
  const Shape w = node.sizes(kFusedWeights);
  ConvLayer conv{
      .window = {x[0], spec.shape.resolve(IntSpan(x).subspan(1, x.size() - 2), IntSpan(w).subspan(2))},
      .channels = w[0],
      .filters = w[1] * spec.shape.groups(),
      .groups = spec.shape.groups(),
      .transposed = true};
  const std::vector<float> by_channel = to_vector<float>(*node.constant(kFusedWeights));
  const int64_t taps = conv.window.taps();
  for (int64_t filter = 0; filter < conv.filters; ++filter) {
    const int64_t depth = conv.channels / conv.groups;
    for (int64_t channel = filter / w[1] * depth; channel < (filter / w[1] + 1) * depth; ++channel) {
      const auto kernel = by_channel.begin() + (channel * w[1] + filter % w[1]) * taps;
      conv.weights.insert(conv.weights.end(), kernel, kernel + taps);
    }
  }
  emit_conv_layer(layer, conv, layer.input(0));
}

}  // namespace

void emit_conv_layer(LayerBuilder& layer, const ConvLayer& conv, CPointer x) {
  ConvEmitter(layer, conv).emit(x);
}

void add_conv_emitters(EmitterTable& table) {
  table.add(emit_channels_last_conv);
  table.add(emit_channels_last_conv_transpose);
}

}  // namespace tercel
