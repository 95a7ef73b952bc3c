// Conv in one or two dimensions, on channels-last floats with constant weights. With `channels_first_input`,
// it reads an input of few channels as ONNX lays it out. With `direct_sums`, it does without Winograd's
// method.

#include "base/run_watch.h"
#include "base/work.h"
#include "kernels/depthwise.h"
#include "ops/common/fused.h"
#include "ops/common/lanes.h"
#include "ops/common/packed_matrix.h"
#include "ops/common/share_runs.h"
#include "ops/conv/window_rows.h"
#include "ops/conv/winograd_conv.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// `count` outputs from `first` on, over the whole input. The padding before them may be negative.
WindowAxis only_outputs(WindowAxis axis, int64_t first, int64_t count) {
  axis.pad_begin -= first * axis.stride;
  axis.output = count;
  return axis;
}

class ChannelsLastConv final : public FusedOperator {
 public:
  explicit ChannelsLastConv(const NodeContext& node)
      : FusedOperator(node),
        rule_(node),
        reads_channels_first_(node.get_flag("channels_first_input")),
        needs_direct_sums_(node.get_flag("direct_sums")),
        weights_shape_(node.sizes(kFusedWeights)),
        filters_(weights_shape_[0]),
        group_inputs_(weights_shape_[1]),
        taps_(element_count(kernel())) {}

  void infer_types(InferContext& context) const override {
    // `pack` relies on the shape rule's checks, even if the input's rank is unknown.
    if (!context.input(0).shape) infer_shapes(context);
  }

  void infer_shapes(InferContext& context) const override {
    const Dims x = reads_channels_first_ ? context.shape(0) : channels_first_input(context);
    set_output_shape(context, channels_last(rule_.output_shape(context, x)));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return conv_multiply_adds(context, context.output(0).shape.value_or(Dims()));
  }

  SmallInts pack(const InputInfos& inputs) override {
    const Tensor& weights = *inputs.constant(kFusedWeights);
    if (is_depthwise()) {
      pack_depthwise(weights);
    } else {
      pack_groups(weights);
    }
    return pack_bias(inputs, filters_);
  }

  Task prepare(const InferContext& context) const override {
    const ImageWindow window = window_of(context);
    if (is_depthwise())
      return is_long_work(line_cost(window)) ? long_depthwise_task(window) : depthwise_task(window);
    if (is_long_padded_signal(window) && !reads_channels_first_) return signal_task(window);
    if (!uses_winograd(window)) return direct_task(window);
    return Task("winograd", [this, window](RunContext& run) { winograd_->run(run, window, epilogue(run)); });
  }

  std::optional<BandTask> prepare_bands(const InferContext& context) const override {
    const ImageWindow window = window_of(context);
    if (uses_winograd(window)) return std::nullopt;
    const ImageLayout layout = layout_of(window);
    BandTask task{.images = window.images,
                  .vertical = window.vertical,
                  .input_image = layout.image(),
                  .input_line = layout.line,
                  .output_line = window.horizontal.output * filters_,
                  .weights = element_count(weights_shape_),
                  .line_cost = line_cost(window)};
    if (is_depthwise()) {
      task.compute = [this, across = window.horizontal](const RunContext& run, const Band& band) {
        kernels::depthwise({band.vertical, across, filters_, band.x, depthwise_weights_.as<float>(), band.y,
                            epilogue(run, 0, band.output_offset)},
                           0, band.vertical.output);
      };
      return task;
    }
    task.scratch_line = window.is_padded() ? padded_line_floats(window, layout) : 0;
    task.compute = [this, window, layout, windows = WindowRows(window, layout, group_inputs_)](
                       const RunContext& run, const Band& band) {
      const kernels::GemmRows rows = windows.rows(padded_band(band, window, layout), 1, band.vertical);
      for (int64_t group = 0; group < rule_.groups(); ++group) {
        const kernels::Gemm problem = group_product(run, rows, group, band.y, band.output_offset);
        kernels::gemm(problem, 0, rows.count, 0, problem.columns);
      }
    };
    return task;
  }

 private:
  /// Short sums make each multiply-add several times dearer than in a GEMM.
  static constexpr int64_t kDepthwiseCost = 6;

  IntSpan kernel() const { return IntSpan(weights_shape_).subspan(2); }
  bool is_depthwise() const { return group_inputs_ == 1 && filters_ == rule_.groups() && filters_ > 1; }
  bool uses_winograd(const ImageWindow& window) const { return winograd_ && winograd_->beats_direct(window); }

  int64_t pixel_cost() const {
    if (is_depthwise()) return kDepthwiseCost * taps_ * busy_lanes(filters_);
    return 2 * taps_ * group_inputs_ * rule_.groups() * busy_lanes(filters_ / rule_.groups());
  }

  double line_cost(const ImageWindow& window) const {
    return work_of(window.horizontal.output, pixel_cost());
  }

  ImageWindow window_of(const InferContext& context) const {
    const Shape x = context.sizes(0);
    return {x[0], rule_.resolve(IntSpan(x).subspan(reads_channels_first_ ? 2 : 1, x.size() - 2), kernel())};
  }

  ImageLayout layout_of(const ImageWindow& window) const {
    return {window, group_inputs_ * rule_.groups(), reads_channels_first_};
  }

  void pack_depthwise(const Tensor& weights) {
    const std::vector<float> by_channel = to_vector<float>(weights);
    depthwise_weights_ = LastingBuffer(weights.byte_size());
    for (int64_t filter = 0; filter < filters_; ++filter) {
      for (int64_t tap = 0; tap < taps_; ++tap) {
        depthwise_weights_.as<float>()[tap * filters_ + filter] = by_channel[filter * taps_ + tap];
      }
    }
  }

  void pack_groups(const Tensor& weights) {
    const int64_t group_filters = filters_ / rule_.groups();
    for (int64_t filter = 0; filter < filters_; filter += group_filters) {
      const void* data = skip_elements(DataType::Float32, weights.data(), filter * group_inputs_ * taps_);
      group_weights_.emplace_back(
          WindowRows::weights(data, group_filters, group_inputs_, taps_, reads_channels_first_));
    }
    if (rule_.groups() > 1 || reads_channels_first_ || needs_direct_sums_) return;
    winograd_ = WinogradConv::for_weights(weights, rule_.window(), group_weights_.front().data());
  }

  Task depthwise_task(const ImageWindow& window) const {
    const int64_t cost = kDepthwiseCost * taps_ * filters_ * window.horizontal.output;
    return Task("depthwise", [this, window, cost](RunContext& context) {
      const kernels::Depthwise problem{window.vertical,
                                       window.horizontal,
                                       filters_,
                                       context.floats(0),
                                       depthwise_weights_.as<float>(),
                                       context.output_floats(0),
                                       epilogue(context)};
      context.pool().parallel_for(
          window.images * window.vertical.output, cost,
          [&](int64_t begin, int64_t end, int /*thread*/) { kernels::depthwise(problem, begin, end); });
    });
  }

  /// In parts of lines, between which the run can be stopped.
  Task long_depthwise_task(const ImageWindow& window) const {
    return Task("depthwise", [this, window](RunContext& context) {
      const int64_t height = window.vertical.output;
      const int64_t width = window.horizontal.output;
      float* y = context.output_floats(0);
      const auto convolve = [&](int64_t line, int64_t first, int64_t count) {
        const int64_t offset = (line * width + first) * filters_;
        kernels::depthwise(
            {only_outputs(window.vertical, line % height, 1), only_outputs(window.horizontal, first, count),
             filters_, context.floats(0) + line / height * layout_of(window).image(),
             depthwise_weights_.as<float>(), y + offset, epilogue(context, 0, offset)},
            0, 1);
      };
      share_runs(context.pool(), window.images * height, width, pixel_cost(), convolve);
    });
  }

  kernels::Gemm group_product(const RunContext& context, kernels::GemmRows rows, int64_t group, float* y,
                              int64_t output_offset) const {
    const PackedMatrix& weights = group_weights_[group];
    const int64_t filter = group * weights.columns();
    rows.data += group * group_inputs_;
    return {rows,       weights.data(), weights.columns(),
            y + filter, filters_,       epilogue(context, filter, output_offset)};
  }

  void multiply_groups(RunContext& context, const kernels::GemmRows& rows, int64_t output_offset) const {
    float* y = context.output_floats(0) + output_offset;
    parallel_gemms(
        rule_.groups(), [&](int64_t group) { return group_product(context, rows, group, y, output_offset); },
        context.pool());
  }

  Task direct_task(const ImageWindow& window) const {
    const ImageLayout layout = layout_of(window);
    return Task("direct", [this, window, layout,
                           windows = WindowRows(window, layout, group_inputs_)](RunContext& context) {
      const kernels::GemmRows rows =
          windows.rows(padded_image(context, window, layout), window.images, window.vertical);
      multiply_groups(context, rows, 0);
    });
  }

  /// Only the two ends are copied to be padded.
  Task signal_task(const ImageWindow& window) const {
    const int64_t channels = group_inputs_ * rule_.groups();
    std::vector<std::pair<SignalPart, WindowRows>> parts;
    for (const SignalPart& part : split_signal(window)) {
      parts.emplace_back(part, WindowRows(part.window, layout_of(part.window), group_inputs_));
    }
    return Task("direct", [this, window, channels, parts](RunContext& context) {
      for (const auto& [part, windows] : parts) {
        const ImageLayout layout = layout_of(part.window);
        float* padded =
            context.scratch<float>(part.window.is_padded() ? padded_line_floats(part.window, layout) : 0)
                .data();
        for (int64_t image = 0; image < window.images; ++image) {
          RunWatch::check();
          const Band band{
              .x = context.floats(0) + (image * window.horizontal.input + part.first_input) * channels,
              .output_offset = (image * window.horizontal.output + part.first_output) * filters_,
              .scratch = padded};
          const kernels::GemmRows rows =
              windows.rows(padded_band(band, part.window, layout), 1, band.vertical);
          multiply_groups(context, rows, band.output_offset);
        }
      }
    });
  }

  ConvShape rule_;
  bool reads_channels_first_;
  bool needs_direct_sums_;
  Shape weights_shape_;
  int64_t filters_;
  int64_t group_inputs_;
  int64_t taps_;
  std::vector<PackedMatrix> group_weights_;
  std::optional<WinogradConv> winograd_;
  LastingBuffer depthwise_weights_;
};

}  // namespace

void register_channels_last_conv(OpRegistry& registry) {
  registry.add<ChannelsLastConv>("ChannelsLastConv", {.inputs = {2, 4}, .domain = kInternalDomain});
}

}  // namespace tercel
