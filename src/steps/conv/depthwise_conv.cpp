// A convolution with one filter for each channel, whose sums are too short for a GEMM.

#include "base/lasting_buffer.h"
#include "base/work.h"
#include "kernels/depthwise.h"
#include "ops/common/lanes.h"
#include "ops/common/share_runs.h"
#include "steps/conv/conv_step.h"

namespace tercel {
namespace {

/// `count` outputs from `first` on, over the whole input. The padding before them may be negative.
WindowAxis only_outputs(WindowAxis axis, int64_t first, int64_t count) {
  axis.pad_begin -= first * axis.stride;
  axis.output = count;
  return axis;
}

class DepthwiseConv final : public ConvStep {
 public:
  using ConvStep::ConvStep;

  SmallInts pack(const InputInfos& inputs) override {
    const Tensor& weights = *inputs.constant(kFusedWeights);
    const std::vector<float> by_channel = to_vector<float>(weights);
    weights_ = LastingBuffer(weights.byte_size());
    for (int64_t filter = 0; filter < filters(); ++filter) {
      for (int64_t tap = 0; tap < taps(); ++tap) {
        weights_.as<float>()[tap * filters() + filter] = by_channel[filter * taps() + tap];
      }
    }
    return pack_channels(inputs, filters());
  }

  Task prepare(const InferContext& context) const override {
    const ImageWindow window = window_of(context);
    const bool is_one_line = window.images * window.vertical.output == 1;
    return is_one_line || is_long_work(work_of(window.horizontal.output, pixel_cost())) ? long_task(window)
                                                                                        : line_task(window);
  }

  std::optional<BandTask> prepare_bands(const InferContext& context) const override {
    const ImageWindow window = window_of(context);
    BandTask task = band_geometry(window, pixel_cost());
    task.compute = [this, across = window.horizontal](const RunContext& run, const Band& band) {
      kernels::depthwise(
          {band.vertical, across, filters(), static_cast<const float*>(band.x), weights_.as<float>(),
           static_cast<float*>(band.y), epilogue(run, 0, band.first_line * across.output * filters())},
          0, band.vertical.output);
    };
    return task;
  }

 private:
  /// Short sums make each multiply-add several times dearer than in a GEMM.
  static constexpr int64_t kDepthwiseCost = 6;

  int64_t pixel_cost() const { return kDepthwiseCost * taps() * busy_lanes(filters()); }

  Task line_task(const ImageWindow& window) const {
    const int64_t cost = kDepthwiseCost * taps() * filters() * window.horizontal.output;
    return Task("depthwise", [this, window, cost](RunContext& context) {
      const kernels::Depthwise problem{window.vertical,   window.horizontal,    filters(),
                                       context.floats(0), weights_.as<float>(), context.output_floats(0),
                                       epilogue(context)};
      context.pool().parallel_for(
          window.images * window.vertical.output, cost,
          [&](int64_t begin, int64_t end, int /*thread*/) { kernels::depthwise(problem, begin, end); });
    });
  }

  /// In parts of lines, which threads can share, and between which the run can be stopped.
  Task long_task(const ImageWindow& window) const {
    return Task("depthwise", [this, window](RunContext& context) {
      const int64_t height = window.vertical.output;
      const int64_t width = window.horizontal.output;
      float* y = context.output_floats(0);
      const auto convolve = [&](int64_t line, int64_t first, int64_t count) {
        const int64_t offset = (line * width + first) * filters();
        kernels::depthwise(
            {only_outputs(window.vertical, line % height, 1), only_outputs(window.horizontal, first, count),
             filters(), context.floats(0) + line / height * layout_of(window).image(), weights_.as<float>(),
             y + offset, epilogue(context, 0, offset)},
            0, 1);
      };
      share_runs(context.pool(), window.images * height, width, pixel_cost(), convolve);
    });
  }

  /// [taps, channels]
  LastingBuffer weights_;
};

}  // namespace

std::unique_ptr<Operator> make_depthwise_conv(const ConvSpec& spec, const NodeContext& node) {
  return std::make_unique<DepthwiseConv>(spec, node);
}

}  // namespace tercel
