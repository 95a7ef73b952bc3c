// A convolution as one GEMM for each group, whose rows are the input's windows. Where Winograd's method pays,
// it hands over to that.

#include "ops/common/lanes.h"
#include "ops/common/packed_matrix.h"
#include "steps/conv/conv_step.h"
#include "steps/conv/window_rows.h"
#include "steps/conv/winograd_conv.h"

namespace tercel {
namespace {

class DirectConv final : public ConvStep {
 public:
  using ConvStep::ConvStep;

  SmallInts pack(const InputInfos& inputs) override {
    pack_groups(*inputs.constant(kFusedWeights));
    return pack_bias(inputs, filters());
  }

  Task prepare(const InferContext& context) const override {
    const ImageWindow window = window_of(context);
    if (is_long_padded_signal(window) && !spec().reads_channels_first) return signal_task(window);
    if (!uses_winograd(window)) return direct_task(window);
    return Task("winograd", [this, window](RunContext& run) { winograd_->run(run, window, epilogue(run)); });
  }

  std::optional<BandTask> prepare_bands(const InferContext& context) const override {
    const ImageWindow window = window_of(context);
    if (uses_winograd(window)) return std::nullopt;
    const ImageLayout layout = layout_of(window);
    BandTask task =
        band_geometry(window, 2 * taps() * group_inputs() * groups() * busy_lanes(filters() / groups()));
    task.scratch_line = window.is_padded() ? padded_line_floats(window, layout) : 0;
    task.compute = [this, window, layout, windows = WindowRows(window, layout, group_inputs())](
                       const RunContext& run, const Band& band) {
      const kernels::GemmRows rows = windows.rows(padded_band(band, window, layout), 1, band.vertical);
      for (int64_t group = 0; group < groups(); ++group) {
        const kernels::Gemm problem = group_product(run, rows, group, band.y, band.output_offset);
        kernels::gemm(problem, 0, rows.count, 0, problem.columns);
      }
    };
    return task;
  }

 private:
  bool uses_winograd(const ImageWindow& window) const { return winograd_ && winograd_->beats_direct(window); }

  void pack_groups(const Tensor& weights) {
    const int64_t group_filters = filters() / groups();
    for (int64_t filter = 0; filter < filters(); filter += group_filters) {
      const void* data = skip_elements(DataType::Float32, weights.data(), filter * group_inputs() * taps());
      group_weights_.emplace_back(
          WindowRows::weights(data, group_filters, group_inputs(), taps(), spec().reads_channels_first));
    }
    if (groups() > 1 || spec().reads_channels_first || spec().needs_direct_sums) return;
    winograd_ = WinogradConv::for_weights(weights, spec().shape.window(), group_weights_.front().data());
  }

  kernels::Gemm group_product(const RunContext& context, kernels::GemmRows rows, int64_t group, float* y,
                              int64_t output_offset) const {
    const PackedMatrix& weights = group_weights_[group];
    const int64_t filter = group * weights.columns();
    rows.offset += group * group_inputs();
    kernels::Gemm problem = weights.product(nullptr, 0, y + filter, epilogue(context, filter, output_offset));
    problem.a = rows;
    problem.c_stride = filters();
    return problem;
  }

  void multiply_groups(RunContext& context, const kernels::GemmRows& rows, int64_t output_offset) const {
    float* y = context.output_floats(0) + output_offset;
    parallel_gemms(
        groups(), [&](int64_t group) { return group_product(context, rows, group, y, output_offset); },
        context.pool());
  }

  Task direct_task(const ImageWindow& window) const {
    const ImageLayout layout = layout_of(window);
    return Task("direct", [this, window, layout,
                           windows = WindowRows(window, layout, group_inputs())](RunContext& context) {
      const kernels::GemmRows rows =
          windows.rows(padded_image(context, window, layout), window.images, window.vertical);
      multiply_groups(context, rows, 0);
    });
  }

  /// Only the two ends are copied to be padded.
  Task signal_task(const ImageWindow& window) const {
    const int64_t channels = group_inputs() * groups();
    std::vector<std::pair<SignalPart, WindowRows>> parts;
    for (const SignalPart& part : split_signal(window)) {
      parts.emplace_back(part, WindowRows(part.window, layout_of(part.window), group_inputs()));
    }
    return Task("direct", [this, window, channels, parts](RunContext& context) {
      for (const auto& [part, windows] : parts) {
        const ImageLayout layout = layout_of(part.window);
        float* padded =
            context.scratch<float>(part.window.is_padded() ? padded_line_floats(part.window, layout) : 0)
                .data();
        for (int64_t image = 0; image < window.images; ++image) {
          context.check_watches();
          const Band band{
              .x = context.floats(0) + (image * window.horizontal.input + part.first_input) * channels,
              .output_offset = (image * window.horizontal.output + part.first_output) * filters(),
              .scratch = padded};
          const kernels::GemmRows rows =
              windows.rows(padded_band(band, part.window, layout), 1, band.vertical);
          multiply_groups(context, rows, band.output_offset);
        }
      }
    });
  }

  std::vector<PackedMatrix> group_weights_;
  std::optional<WinogradConv> winograd_;
};

}  // namespace

std::unique_ptr<Operator> make_direct_conv(const ConvSpec& spec, Shape weights_shape) {
  return std::make_unique<DirectConv>(spec, std::move(weights_shape));
}

}  // namespace tercel
