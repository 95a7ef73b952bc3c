// Conv and ConvTranspose as the standard defines them. Lowering replaces the common cases by faster
// operators.

#include <algorithm>

#include "base/work.h"
#include "ops/conv/planar_conv.h"
#include "ops/conv/tap_runs.h"
#include "ops/registry.h"

namespace tercel {
namespace {

template <class Rule>
class PlainConv final : public Operator {
 public:
  explicit PlainConv(const NodeContext& node) : rule_(node) {}

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, rule_.output_shape(context, context.shape(0)));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return conv_multiply_adds(context,
                              kTransposed ? context.shape(0) : context.output(0).shape.value_or(Dims()));
  }

  void run(RunContext& context) const override {
    const IntSpan x_shape = context.input(0).shape();
    const IntSpan w_shape = context.input(1).shape();
    const IntSpan y_shape = context.output(0).shape();
    const WindowAxes axes = rule_.resolve(x_shape.subspan(2), w_shape.subspan(2));
    const int64_t x_plane = element_count(x_shape.subspan(2));
    const int64_t y_plane = element_count(y_shape.subspan(2));
    const int64_t taps = element_count(w_shape.subspan(2));
    const int64_t group_inputs = x_shape[1] / rule_.groups();
    const int64_t group_outputs = y_shape[1] / rule_.groups();
    const int64_t stride = axes.back().stride;
    const std::span<const double> x = context.read<double>(0);
    const std::span<const double> w = context.read<double>(1);
    const std::span<const double> bias =
        context.has_input(2) ? context.read<double>(2) : std::span<const double>();
    const std::span<double> y = context.write<double>(0);

    // Finding a run takes a few divisions, which matters where the last axis is short.
    constexpr int64_t kRunWork = 16;
    const int64_t pixels = kTransposed ? x_plane : y_plane;
    const int64_t lines = pixels / std::max<int64_t>(axes.back().output, 1);
    const double plane_work = work_of(pixels, group_inputs, taps) + work_of(lines, kRunWork, taps);
    const bool is_watched = is_long_work(plane_work);
    const auto compute_plane = [&](int64_t plane) {
      const int64_t filter = plane % y_shape[1];
      const int64_t first_input = filter / group_outputs * group_inputs;
      double* out = y.data() + plane * y_plane;
      std::fill_n(out, y_plane, bias.empty() ? 0 : bias[filter]);
      if (group_inputs == 0) return;
      for_each_tap_run(axes, [&](const TapRun& run) {
        if (is_watched) context.count_work(work_of(run.count + 1, group_inputs));
        if (run.count == 0) return;
        for (int64_t channel = 0; channel < group_inputs; ++channel) {
          const double* in = x.data() + (plane / y_shape[1] * x_shape[1] + first_input + channel) * x_plane;
          if constexpr (kTransposed) {
            const double weight =
                w[((first_input + channel) * group_outputs + filter % group_outputs) * taps + run.tap];
            for (int64_t i = 0; i < run.count; ++i)
              out[run.input + i * stride] += weight * in[run.output + i];
          } else {
            const double weight = w[(filter * group_inputs + channel) * taps + run.tap];
            for (int64_t i = 0; i < run.count; ++i)
              out[run.output + i] += weight * in[run.input + i * stride];
          }
        }
      });
    };
    const auto compute_planes = [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t plane = begin; plane < end; ++plane) compute_plane(plane);
    };
    if (is_watched) return compute_planes(0, y_shape[0] * y_shape[1], 0);
    context.pool().parallel_for(y_shape[0] * y_shape[1], 8 * static_cast<int64_t>(plane_work),
                                compute_planes);
  }

  Task prepare(const InferContext& context) const override {
    const Shape x = context.sizes(0);
    const Shape weights = context.sizes(1);
    return planar_conv_task(context, rule_.resolve(IntSpan(x).subspan(2), IntSpan(weights).subspan(2)),
                            rule_.groups(), kTransposed);
  }

 private:
  static constexpr bool kTransposed = std::is_same_v<Rule, ConvTransposeShape>;

  Rule rule_;
};

}  // namespace

void register_conv(OpRegistry& registry) {
  registry.add<PlainConv<ConvShape>>("Conv", {.inputs = {2, 3}, .traits = kHidesRounding});
  registry.add<PlainConv<ConvTransposeShape>>("ConvTranspose", {.inputs = {2, 3}, .traits = kHidesRounding});
}

}  // namespace tercel
