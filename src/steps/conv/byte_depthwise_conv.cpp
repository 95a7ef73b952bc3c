// A convolution of bytes with one filter for each channel.

#include <algorithm>

#include "base/lasting_buffer.h"
#include "kernels/int8/depthwise.h"
#include "ops/common/lanes.h"
#include "steps/conv/conv_step.h"

namespace tercel {
namespace {

/// The kernel keeps room for the inputs of several pixels, however far apart the stride would put them.
ImageWindow without_idle_stride(ImageWindow window) {
  if (window.horizontal.output == 1) window.horizontal.stride = 1;
  return window;
}

class ByteDepthwiseConv final : public ConvStep {
 public:
  using ConvStep::ConvStep;

  SmallInts pack(const InputInfos& inputs) override {
    const Tensor& stored = *inputs.constant(kFusedWeights);
    std::vector<int16_t> weights = to_vector<int16_t>(stored);
    const std::vector<int32_t>& zero_points = weight_scales().zero_points;
    for (int64_t filter = 0; filter < std::ssize(zero_points); ++filter) {
      for (int16_t& weight : std::span(weights).subspan(filter * taps(), taps()))
        weight = static_cast<int16_t>(weight - zero_points[filter]);
    }
    pack_quads(weights, stored.shape().back());
    return pack_channels(inputs, filters());
  }

  Task prepare(const InferContext& context) const override {
    const ImageWindow window = without_idle_stride(window_of(context));
    const int64_t bytes = kernels::byte_depthwise_scratch(window.vertical, window.horizontal, filters());
    return Task("int8 depthwise", [this, window, bytes](RunContext& run) {
      std::byte* scratch = run.scratch<std::byte>(checked_mul(bytes, run.pool().threads())).data();
      const kernels::ByteDepthwise problem{window.vertical, window.horizontal, filters(),    run.bytes(0),
                                           &filters_,       output_at(run),    epilogue(run)};
      // Lines go in pairs, as two may share their interleaved inputs.
      const int64_t lines = window.images * window.vertical.output;
      run.pool().parallel_for(ceil_div(lines, 2), 2 * window.horizontal.output * pixel_cost(),
                              [&](int64_t begin, int64_t end, int thread) {
                                kernels::depthwise(problem, 2 * begin, std::min(2 * end, lines),
                                                   scratch + thread * bytes);
                              });
    });
  }

  std::optional<BandTask> prepare_bands(const InferContext& context) const override {
    const ImageWindow window = without_idle_stride(window_of(context));
    BandTask task = band_geometry(window, pixel_cost());
    task.scratch = kernels::byte_depthwise_scratch(window.vertical, window.horizontal, filters());
    task.compute = [this, across = window.horizontal](const RunContext& run, const Band& band) {
      kernels::depthwise({band.vertical, across, filters(), static_cast<const uint8_t*>(band.x), &filters_,
                          band.y, epilogue(run, 0, band.first_line * across.output * filters())},
                         0, band.vertical.output, band.scratch);
    };
    return task;
  }

 private:
  int64_t pixel_cost() const { return (taps() + 8) * busy_lanes(filters()); }

  /// `weights` are [filter, row, column], less their zero points.
  void pack_quads(std::span<const int16_t> weights, int64_t columns) {
    const auto [lowest, highest] = std::ranges::minmax(weights);
    const int64_t sets = std::max({ceil_div(-lowest, 128), ceil_div(highest, 127), int64_t{1}});
    const int64_t stride = round_up(filters(), kernels::kChannelSlack);
    const int64_t set_quads = ceil_div(taps() / columns, 4) * columns * stride;
    memory_ = LastingBuffer((sets * set_quads + 2 * stride) * sizeof(int32_t));
    const std::span quads(memory_.as<int32_t>(), sets * set_quads);
    std::ranges::fill(quads, 0);
    for (int64_t tap = 0; tap < taps(); ++tap) {
      const int64_t row = tap / columns;
      int32_t* const first = &quads[(row / 4 * columns + tap % columns) * stride];
      for (int64_t filter = 0; filter < filters(); ++filter) {
        int rest = weights[filter * taps() + tap];
        for (int64_t at = filter; rest != 0; at += set_quads) {
          const int part = std::clamp(rest, -128, 127);
          first[at] |= static_cast<int32_t>((part & 0xFFU) << (row % 4 * 8));
          rest -= part;
        }
      }
    }
    filters_ = {sets, stride, quads, quads.data() + quads.size(), quads.data() + quads.size() + stride};
    kernels::sum_byte_filters(filters_);
  }

  LastingBuffer memory_;
  kernels::ByteFilters filters_;
};

}  // namespace

std::unique_ptr<Operator> make_byte_depthwise_conv(const ConvSpec& spec, const NodeContext& node) {
  return std::make_unique<ByteDepthwiseConv>(spec, node);
}

}  // namespace tercel
