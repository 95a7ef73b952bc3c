// A convolution as one GEMM for each group, whose rows are the input's windows. Where Winograd's method pays,
// it hands over to that.

#include "ops/common/lanes.h"
#include "ops/common/packed_matrix.h"
#include "steps/conv/conv_step.h"
#include "steps/conv/signal_winograd.h"
#include "steps/conv/window_rows.h"
#include "steps/conv/winograd_conv.h"

namespace tercel {
namespace {

class DirectConv final : public ConvStep {
 public:
  using ConvStep::ConvStep;

  SmallInts pack(const InputInfos& inputs) override {
    SmallInts packed = pack_channels(inputs, filters());
    pack_groups(*inputs.constant(kFusedWeights));
    return packed;
  }

  Task prepare(const InferContext& context) const override {
    const ImageWindow window = window_of(context);
    if (Task task = signal_winograd_task(window)) return task;
    if (is_long_padded_signal(window) && !spec().reads_channels_first) return signal_task(window);
    if (!uses_winograd(window)) return direct_task(window);
    return Task(has_integers() ? "int8 winograd" : "winograd",
                [this, window](RunContext& run) { winograd_->run(run, window, epilogue(run)); });
  }

  std::optional<BandTask> prepare_bands(const InferContext& context) const override {
    const ImageWindow window = window_of(context);
    if (uses_winograd(window) || signal_winograd_task(window)) return std::nullopt;
    const ImageLayout layout = layout_of(window);
    const int64_t operations = 2 * taps() * group_inputs() * groups() * busy_lanes(filters() / groups());
    BandTask task = band_geometry(window, operations * input_bytes() / 4);
    task.scratch = overrun_;
    task.scratch_line = padded_line_bytes(window);
    task.compute = [this, window, layout, windows = rows_of(window)](const RunContext& run,
                                                                     const Band& band) {
      const void* x = padded_band(band, window, layout, input_elements(run, overrun_));
      const kernels::GemmRows rows = windows.rows(x, 1, band.vertical);
      const int64_t offset = band.first_line * window.horizontal.output * filters();
      for (int64_t group = 0; group < groups(); ++group) {
        const kernels::Gemm problem = group_product(run, rows, group, band.y, offset);
        kernels::gemm(problem, 0, rows.count, 0, problem.columns);
      }
    };
    return task;
  }

 private:
  bool uses_winograd(const ImageWindow& window) const { return winograd_ && winograd_->beats_direct(window); }

  Task signal_winograd_task(const ImageWindow& window) const {
    if (!signal_winograd_) return {};
    return signal_winograd_->task(window, [this](const RunContext& run) { return epilogue(run); });
  }

  WindowRows rows_of(const ImageWindow& window) const {
    return {window, layout_of(window), group_inputs(), has_integers()};
  }

  /// 0 for an input that is read in place.
  int64_t padded_line_bytes(const ImageWindow& window) const {
    if (!window.is_padded() && overrun_ == 0) return 0;
    return checked_mul(padded_line_elements(window, layout_of(window)), input_bytes());
  }

  void pack_groups(const Tensor& weights) {
    const bool joins_taps = groups() == 1 && spec().shape.window().dilation(kernel().size() - 1) == 1;
    const int64_t run = group_inputs() * (joins_taps ? kernel().back() : 1);
    overrun_ = overrun(run);
    // The kernel pads each run of taps, so each tap cannot be a segment of its own.
    if (run != group_inputs() && overrun(group_inputs()) != 0) return pack_runs(weights, run);
    const int64_t group_filters = filters() / groups();
    const bool tries_winograd = groups() == 1 && !spec().reads_channels_first &&
                                WinogradConv::suits(weights, spec().shape.window()) &&
                                !(has_integers() ? has_weight_zero_points() : spec().needs_direct_sums);
    for (int64_t filter = 0; filter < filters(); filter += group_filters) {
      const void* data = skip_elements(weights.type(), weights.data(), filter * group_inputs() * taps());
      kernels::MatrixSource source =
          WindowRows::weights(data, group_filters, group_inputs(), taps(), spec().reads_channels_first);
      source.is_shared = tries_winograd;
      source.joined_segments = run / group_inputs();
      group_weights_.push_back(pack_weights(source, filter));
    }
    if (tries_winograd && group_weights_.front().format() == format())
      winograd_ = WinogradConv::for_weights(group_weights_.front());
    if (groups() == 1 && !spec().reads_channels_first && !spec().needs_direct_sums)
      signal_winograd_ = SignalWinograd::for_weights(group_weights_.front(), weights.shape());
  }

  /// For bytes, in one group.
  void pack_runs(const Tensor& weights, int64_t run) {
    const int64_t depth = taps() * group_inputs();
    const auto* stored = static_cast<const uint8_t*>(weights.data());
    std::vector<uint8_t> by_taps(weights.size());
    for (int64_t i = 0; i < filters() * group_inputs(); ++i) {
      uint8_t* first = &by_taps[i / group_inputs() * depth + i % group_inputs()];
      for (int64_t tap = 0; tap < taps(); ++tap) first[tap * group_inputs()] = *stored++;
    }
    group_weights_.push_back(pack_weights({.data = by_taps.data(),
                                           .depth = run,
                                           .columns = filters(),
                                           .depth_stride = 1,
                                           .column_stride = depth,
                                           .segments = depth / run,
                                           .segment_stride = run}));
  }

  kernels::Gemm group_product(const RunContext& context, kernels::GemmRows rows, int64_t group, void* y,
                              int64_t output_offset) const {
    const PackedMatrix& weights = group_weights_[group];
    const int64_t filter = group * weights.columns();
    rows.offset += group * group_inputs();
    kernels::Gemm problem =
        weights.product(nullptr, 0, output_at(y, filter), epilogue(context, filter, output_offset));
    problem.a = rows;
    problem.c_stride = filters();
    return problem;
  }

  [[gnu::flatten]] void multiply_groups(RunContext& context, const kernels::GemmRows& rows,
                                        int64_t output_offset) const {
    void* y = output_at(context, output_offset);
    if (groups() == 1)
      return parallel_gemm(group_product(context, rows, 0, y, output_offset), context.pool());
    parallel_gemms(
        groups(), [&](int64_t group) { return group_product(context, rows, group, y, output_offset); },
        context.pool());
  }

  Task direct_task(const ImageWindow& window) const {
    return Task(kernel_name("direct"),
                [this, window, layout = layout_of(window), windows = rows_of(window)](RunContext& context) {
                  const void* x = padded_image(context, window, layout, input_elements(context, overrun_));
                  multiply_groups(context, windows.rows(x, window.images, window.vertical), 0);
                });
  }

  /// Only the two ends are copied to be padded.
  Task signal_task(const ImageWindow& window) const {
    const int64_t pixel_bytes = group_inputs() * groups() * input_bytes();
    std::vector<std::pair<SignalPart, WindowRows>> parts;
    for (const SignalPart& part : split_signal(window)) parts.emplace_back(part, rows_of(part.window));
    return Task(kernel_name("direct"), [this, window, pixel_bytes, parts](RunContext& context) {
      for (const auto& [part, windows] : parts) {
        uint8_t* padded = context.scratch<uint8_t>(padded_line_bytes(part.window) + overrun_).data();
        for (int64_t image = 0; image < window.images; ++image) {
          context.check_watches();
          const Band band{
              .x = context.bytes(0) + (image * window.horizontal.input + part.first_input) * pixel_bytes,
              .scratch = padded};
          const void* x =
              padded_band(band, part.window, layout_of(part.window), input_elements(context, overrun_));
          multiply_groups(context, windows.rows(x, 1, band.vertical),
                          (image * window.horizontal.output + part.first_output) * filters());
        }
      }
    });
  }

  int64_t overrun_ = 0;
  std::vector<PackedMatrix> group_weights_;
  std::optional<WinogradConv> winograd_;
  std::optional<SignalWinograd> signal_winograd_;
};

}  // namespace

std::unique_ptr<Operator> make_direct_conv(const ConvSpec& spec, const NodeContext& node) {
  return std::make_unique<DirectConv>(spec, node);
}

}  // namespace tercel
