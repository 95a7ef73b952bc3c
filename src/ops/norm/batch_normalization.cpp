#include <array>

#include "ops/norm/normalization.h"
#include "ops/registry.h"

namespace tercel {
namespace {

bool normalizes_by_batch(const NodeContext& node) {
  bool has_statistics = false;
  for (size_t i = 1; i < node.output_count(); ++i) has_statistics = has_statistics || node.has_output(i);
  if (node.opset() >= 7 && node.opset() < 14) return has_statistics;
  const bool training = node.opset() < 7 ? !node.get_flag("is_test") : node.get_flag("training_mode");
  require(training || !has_statistics, "only training mode has more than one output");
  require(node.opset() < 14 || node.output_count() <= 3, "there are {} outputs, but opset {} has at most 3",
          node.output_count(), node.opset());
  return training;
}

void normalize_batch(RunContext& run, const AxisSplit& split, float epsilon) {
  const kernels::ChannelStatistics statistics{run.floats(1), run.floats(2), run.floats(3), run.floats(4),
                                              epsilon};
  const float* x = run.floats(0);
  float* y = run.output_floats(0);
  const int64_t channels = split.length;
  const int64_t size = split.inner;
  if (size == 1) {
    return run.pool().parallel_for(split.outer, 8 * channels,
                                   [&](int64_t begin, int64_t end, int /*thread*/) {
                                     kernels::normalize_features(statistics, x + begin * channels,
                                                                 end - begin, channels, y + begin * channels);
                                   });
  }
  run.pool().parallel_for(split.outer * channels, 8 * size, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t c = i % channels;
      const double factor = normalizing_factor(statistics.scale[c], statistics.variance[c], epsilon);
      kernels::normalize_plane(x + i * size, size, statistics.mean[c], static_cast<float>(factor),
                               statistics.bias[c], y + i * size);
    }
  });
}

class BatchNormalization final : public Operator {
 public:
  explicit BatchNormalization(const NodeContext& node)
      : epsilon_(node.get_float("epsilon", 1e-5F)),
        momentum_(node.get_float("momentum", 0.9F)),
        training_(normalizes_by_batch(node)),
        spatial_(node.opset() >= 9 || node.get_flag("spatial", true)) {}

  void infer_types(InferContext& context) const override {
    for (size_t i = 0; i < context.input_count(); ++i) context.require_float(i);
    for (size_t i = 1; i < context.output_count(); ++i) context.set_type(i, context.type(3));
  }

  void infer_shapes(InferContext& context) const override {
    const Dims& input = context.shape(0);
    require(!input.empty(), "the input must have shape [N, C, ...], but is a scalar");
    // Older exporters wrote `spatial = 0` with one number for each channel, which inference can follow.
    const bool per_channel = spatial_ || (!training_ && context.rank(1) == 1);
    const Dims features =
        input.size() == 1 ? Dims{1} : Dims(input.begin() + 1, per_channel ? input.begin() + 2 : input.end());
    constexpr std::array kRoles{"the scale", "the bias", "the mean", "the variance"};
    context.set_shape(0, input);
    for (size_t i = 0; i < kRoles.size(); ++i) {
      context.require_shape(i + 1, features, kRoles[i]);
      context.set_shape(i + 1, features);
    }
  }

  void run(RunContext& context) const override {
    const AxisSplit split = split_around_features(context.input(0).shape(), context.input(1).shape());
    const double* x = context.read<double>(0).data();
    const std::span<const double> scale = context.read<double>(1);
    const std::span<const double> bias = context.read<double>(2);
    const std::span<const double> mean = context.read<double>(3);
    const std::span<const double> variance = context.read<double>(4);
    const std::span<Moments> moments = context.scratch<Moments>(split.length);
    for (int64_t c = 0; c < split.length; ++c) {
      moments[c] = training_ ? moments_at(x, split, c) : Moments{mean[c], variance[c]};
    }
    const std::span<double> y = context.write<double>(0);
    for (int64_t start = 0; start < std::ssize(y); start += split.inner) {
      const int64_t c = start / split.inner % split.length;
      const double factor = normalizing_factor(scale[c], moments[c].variance, epsilon_);
      for (int64_t i = start; i < start + split.inner; ++i)
        y[i] = (x[i] - moments[c].mean) * factor + bias[c];
    }
    write_statistic(context, 1, moments, &Moments::mean, mean);
    write_statistic(context, 2, moments, &Moments::variance, variance);
    write_statistic(context, 3, moments, &Moments::mean, {});
    write_statistic(context, 4, moments, &Moments::variance, {});
  }

  Task prepare(const InferContext& context) const override {
    if (training_) return {};
    for (size_t i = 0; i < context.input_count(); ++i) {
      if (context.type(i) != DataType::Float32) return {};
    }
    return [split = split_around_features(context.sizes(0), context.sizes(1)),
            epsilon = epsilon_](RunContext& run) { normalize_batch(run, split, epsilon); };
  }

 private:
  static AxisSplit split_around_features(IntSpan input, IntSpan features) {
    const IntSpan rest = input.subspan(std::min(1 + features.size(), input.size()));
    return {input[0], element_count(features), element_count(rest)};
  }

  /// The batch's statistic, blended into the `running` one if there is one.
  void write_statistic(RunContext& context, size_t output, std::span<const Moments> moments,
                       double Moments::* statistic, std::span<const double> running) const {
    if (!context.has_output(output)) return;
    const std::span<double> y = context.write<double>(output);
    for (size_t c = 0; c < y.size(); ++c) {
      const double current = moments[c].*statistic;
      y[c] = running.empty() ? current : running[c] * momentum_ + current * (1 - momentum_);
    }
  }

  float epsilon_;
  double momentum_;
  bool training_;
  bool spatial_;
};

}  // namespace

void register_batch_normalization(OpRegistry& registry) {
  registry.add<BatchNormalization>("BatchNormalization", {.inputs = {5}, .outputs = {1, 5}});
}

}  // namespace tercel
