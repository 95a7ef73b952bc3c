// A convolution of bytes with one filter for each channel.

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
    const int64_t columns = stored.shape().back();
    filters_ = kernels::pack_byte_filters(weights, taps() / columns, columns);
    charge_ = MemoryCharge(filters_.quads.size() * sizeof(int32_t), MemoryCharge::Term::Session);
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

  kernels::ByteFilters filters_;
  MemoryCharge charge_;
};

}  // namespace

std::unique_ptr<Operator> make_byte_depthwise_conv(const ConvSpec& spec, const NodeContext& node) {
  return std::make_unique<ByteDepthwiseConv>(spec, node);
}

}  // namespace tercel
