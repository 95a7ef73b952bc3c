// A transposed convolution, as a GEMM for each of its phases.

#include <algorithm>

#include "ops/common/block_mover.h"
#include "ops/conv/phases.h"
#include "steps/conv/conv_specs.h"
#include "steps/conv/image.h"

namespace tercel {
namespace {

class ChannelsLastConvTranspose final : public FusedOperator {
 public:
  ChannelsLastConvTranspose(const ConvTransposeSpec& spec, const NodeContext& node)
      : FusedOperator(spec.epilogue, node),
        rule_(spec.shape),
        weights_shape_(node.sizes(kFusedWeights)),
        channels_(weights_shape_[0]),
        filters_(weights_shape_[1] * rule_.groups()) {}

  void infer_types(InferContext& context) const override {
    FusedOperator::infer_types(context);
    // `pack` relies on the shape rule's checks, even if the input's rank is unknown.
    if (!context.input(0).shape) infer_shapes(context);
  }

  void infer_shapes(InferContext& context) const override {
    set_product_shape(context, channels_last(rule_.output_shape(context, channels_first_input(context))));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return conv_multiply_adds(context, context.shape(0));
  }

  SmallInts pack(const InputInfos& inputs) override {
    const Tensor& weights = *inputs.constant(kFusedWeights);
    // Which taps form a phase does not depend on the input's size.
    joined_ = phases_to_join();
    const ImageWindow window = window_for(1, SmallInts(kernel().size(), 1));
    for (int64_t phase = 0; phase < window.vertical.stride * window.horizontal.stride; ++phase) {
      std::vector<int64_t> taps;
      for (const int64_t y : taps_of_phase(window.vertical, phase / window.horizontal.stride)) {
        for (const int64_t x : taps_of_phase(window.horizontal, phase % window.horizontal.stride))
          taps.push_back(y * window.horizontal.kernel + x);
      }
      phase_weights_.push_back(pack_taps(weights, taps, window.taps()));
    }
    SmallInts packed = pack_channels(inputs, filters_);
    repeat_bias(joined_);
    return packed;
  }

  Task prepare(const InferContext& context) const override {
    const Shape x = context.sizes(0);
    const ImageWindow window = window_for(x[0], IntSpan(x).subspan(1, x.size() - 2));
    const ImageWindow input(x[0], {padded_input_axis(window.vertical), padded_input_axis(window.horizontal)});
    std::vector<Phase> phases;
    for (size_t phase = 0; phase < phase_weights_.size(); ++phase)
      phases.push_back(plan_phase(window, input, static_cast<int64_t>(phase)));

    std::erase_if(phases, [](const Phase& phase) { return phase.lines == 0 || phase.problem.a.count == 0; });
    // Few weights stay in the cache, so all phases take a line of the input while that is there too.
    constexpr int64_t kFewWeights = 16 << 10;
    const size_t together = element_count(weights_shape_) <= kFewWeights ? phases.size() : 1;

    return Task(kernel_name("direct"), [this, window, input, phases, together](RunContext& run) {
      const void* padded =
          padded_image(run, input, {input, channels_}, input_elements(run, overrun(channels_)));
      for (size_t first = 0; first < phases.size(); first += together) {
        run.check_watches();
        run_phases(run, std::span(phases).subspan(first, together), window, input, padded);
      }
    });
  }

 private:
  /// A GEMM for each line of the output that the phase has.
  struct Phase {
    kernels::Gemm problem;
    std::vector<int64_t> offsets;
    int64_t lines = 0;
    int64_t first_output = 0;
  };

  IntSpan kernel() const { return IntSpan(weights_shape_).subspan(2); }

  int64_t columns() const { return joined_ * filters_; }

  /// A few filters would leave most of a tile idle. If all phases of a line read the same inputs, they can be
  /// the columns of one product.
  int64_t phases_to_join() const {
    constexpr int64_t kFewFilters = 8;
    const auto across = [&](int64_t size) {
      return rule_.resolve(SmallInts(kernel().size(), size), kernel()).back();
    };
    const WindowAxis one = across(1);
    const WindowAxis two = across(2);
    const bool are_aligned = one.dilation == 1 && two.input - one.input == one.stride &&
                             two.pad_begin == one.pad_begin && one.kernel % one.stride == 0 &&
                             one.pad_begin % one.stride == 0 && one.input % one.stride == 0;
    const bool suits =
        format() == kernels::WeightFormat::Float32 && filters_ <= kFewFilters && rule_.groups() == 1;
    return suits && are_aligned ? one.stride : 1;
  }

  /// Joined phases are one pixel of the output.
  ImageWindow window_for(int64_t images, IntSpan input) const {
    ImageWindow window(images, rule_.resolve(input, kernel()));
    WindowAxis& axis = window.horizontal;
    for (int64_t* size : {&axis.input, &axis.kernel, &axis.stride, &axis.pad_begin}) *size /= joined_;
    return window;
  }

  void run_phases(RunContext& run, std::span<const Phase> phases, const ImageWindow& window,
                  const ImageWindow& input, const void* padded) const {
    const int64_t input_line = input.padded_width() * channels_;
    const int64_t output_line = window.horizontal.input * columns();
    const int64_t lines = std::ranges::max_element(phases, {}, &Phase::lines)->lines;
    const auto problem_of = [&](int64_t item) {
      const Phase& phase = phases[item % std::ssize(phases)];
      const int64_t image = item / std::ssize(phases) / lines;
      const int64_t row = item / std::ssize(phases) % lines;
      if (row >= phase.lines) return kernels::Gemm();
      const int64_t offset =
          phase.first_output + (image * window.vertical.input + row * window.vertical.stride) * output_line;
      kernels::Gemm problem = phase.problem;
      problem.a.data = padded;
      problem.a.offset = (image * input.padded_height() + row) * input_line;
      problem.a.segment_offsets = phase.offsets.data();
      problem.c = output_at(run, offset);
      problem.epilogue = epilogue(run, 0, offset);
      return problem;
    };
    parallel_gemms(window.images * lines * std::ssize(phases), problem_of, run.pool());
  }

  /// A segment for each of these taps, of the `all_taps` that a filter has.
  PackedMatrix pack_taps(const Tensor& weights, IntSpan taps, int64_t all_taps) const {
    const int64_t size = bytes_for(weights.type(), 1);
    const int64_t count = channels_ * columns();
    std::vector<std::byte> rows(taps.size() * count * size);
    std::byte* next = rows.data();
    const auto* stored = static_cast<const std::byte*>(weights.data());
    const int64_t group_filters = weights_shape_[1];
    with_block_mover(weights.type(), 1, [&](auto move) {
      for (const int64_t tap : taps) {
        for (int64_t channel = 0; channel < channels_; ++channel, next += columns() * size) {
          // Only compiled C makes this step with groups, for which zeros lie between the groups here.
          std::byte* const group = next + channel / (channels_ / rule_.groups()) * group_filters * size;
          for (int64_t phase = 0; phase < joined_; ++phase) {
            for (int64_t i = 0; i < group_filters; ++i) {
              move(stored + (((channel * group_filters + i) * all_taps + tap) * joined_ + phase) * size,
                   group + (phase * filters_ + i) * size);
            }
          }
        }
      }
    });
    kernels::MatrixSource source = matrix_in_rows(rows.data(), channels_, columns(), false);
    source.segments = std::ssize(taps);
    source.segment_stride = count;
    return pack_weights(source);
  }

  Phase plan_phase(const ImageWindow& window, const ImageWindow& input, int64_t number) const {
    const AxisPhase vertical(window.vertical, number / window.horizontal.stride);
    const AxisPhase horizontal(window.horizontal, number % window.horizontal.stride);
    Phase phase{.lines = vertical.outputs,
                .first_output =
                    (vertical.first_output * window.horizontal.input + horizontal.first_output) * columns()};
    for (const int64_t y : vertical.reaches) {
      for (const int64_t x : horizontal.reaches) {
        phase.offsets.push_back(
            ((y + input.vertical.pad_begin) * input.padded_width() + x + input.horizontal.pad_begin) *
            channels_);
      }
    }
    phase.problem = phase_weights_[number].product(nullptr, 0, nullptr);
    phase.problem.a = {.count = horizontal.outputs,
                       .depth = channels_,
                       .stride = channels_,
                       .segments = std::ssize(phase.offsets)};
    phase.problem.c_stride = window.horizontal.stride * columns();
    return phase;
  }

  ConvTransposeShape rule_;
  Shape weights_shape_;
  int64_t channels_;
  int64_t filters_;
  int64_t joined_ = 1;
  std::vector<PackedMatrix> phase_weights_;
};

}  // namespace

std::unique_ptr<Operator> ConvTransposeSpec::make(const NodeContext& node) const {
  return std::make_unique<ChannelsLastConvTranspose>(*this, node);
}

}  // namespace tercel
