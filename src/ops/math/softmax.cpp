// Softmax, LogSoftmax and Hardmax.

#include "kernels/softmax.h"

#include "kernels/double_functions.h"
#include "kernels/transpose.h"
#include "ops/math/axis_task.h"
#include "ops/math/lines.h"

namespace tercel {
namespace {

using kernels::SoftmaxOutput;

class SoftmaxBase : public Operator {
 public:
  explicit SoftmaxBase(const NodeContext& node)
      : flattens_(node.opset() < 13), axis_(node.get_int("axis", flattens_ ? 1 : -1)) {}

  void infer_types(InferContext& context) const override { context.require_float(0); }

  void infer_shapes(InferContext& context) const override {
    resolve_axis(axis_, context.rank(0));
    context.set_shape(0, context.shape(0));
  }

 protected:
  AxisSplit split_of(IntSpan shape) const {
    const AxisSplit split = split_at_axis(shape, resolve_axis(axis_, std::ssize(shape)));
    return flattens_ ? AxisSplit{split.outer, split.length * split.inner, 1} : split;
  }

 private:
  /// Before opset 13, all axes from `axis` on count as one.
  bool flattens_;
  int64_t axis_;
};

class Softmax final : public SoftmaxBase {
 public:
  Softmax(const NodeContext& node, SoftmaxOutput output) : SoftmaxBase(node), output_(output) {}

  void run(RunContext& context) const override {
    const AxisSplit split = split_of(context.input(0).shape());
    const std::span<const double> x = context.read<double>(0);
    const std::span<double> y = context.write<double>(0);
    for_each_line(split, [&](int64_t /*line*/, int64_t start) {
      const int64_t end = start + split.length * split.inner;
      const int64_t peak =
          start + split.inner * position_of_extreme(&x[start], split.length, split.inner, true);
      const double largest = x[peak];
      // The peak's 1 stays out of the sum, where it would swallow the small terms that the logarithm needs.
      double rest = 0;
      for (int64_t i = start; i < end; i += split.inner) {
        y[i] = std::exp(x[i] - largest);
        rest += i == peak ? y[i] - 1 : y[i];
      }
      const double sum = 1 + rest;
      const double log_sum = std::log1p(rest);
      for (int64_t i = start; i < end; i += split.inner) {
        y[i] = output_ == SoftmaxOutput::Logarithms ? x[i] - largest - log_sum : y[i] / sum;
      }
    });
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) == DataType::Float64) return double_task(split_of(context.sizes(0)));
    if (context.type(0) != DataType::Float32) return {};
    return [split = split_of(context.sizes(0)), output = output_](RunContext& run) {
      constexpr int64_t kCost = 32;
      const float* x = run.floats(0);
      float* y = run.output_floats(0);
      if (has_short_rows(split)) {
        return share_short_rows(run.pool(), split, x, [&](float* block, int64_t first, int64_t count) {
          kernels::softmax_columns(block, block, split.length, count, count, output);
          kernels::transpose(block, count, y + first * split.length, split.length, split.length, count);
        });
      }
      if (split.inner == 1) {
        run.pool().parallel_for(
            split.outer, kCost * split.length, [&](int64_t begin, int64_t end, int /*thread*/) {
              const int64_t start = begin * split.length;
              kernels::softmax_rows(x + start, y + start, end - begin, split.length, output);
            });
        return;
      }
      share_columns(run.pool(), split, kCost, [&](int64_t outer, int64_t column, int64_t columns) {
        const int64_t start = outer * split.length * split.inner + column;
        kernels::softmax_columns(x + start, y + start, split.length, split.inner, columns, output);
      });
    };
  }

 private:
  Task double_task(const AxisSplit& split) const {
    if (split.inner != 1 || output_ != SoftmaxOutput::Probabilities) return {};
    return [split](RunContext& run) {
      const double* x = run.read<double>(0).data();
      double* y = run.write<double>(0).data();
      run.pool().parallel_for(
          split.outer, 128 * split.length, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t row = begin; row < end; ++row)
              kernels::softmax_doubles(x + row * split.length, y + row * split.length, split.length);
          });
    };
  }

  SoftmaxOutput output_;
};

class Hardmax final : public SoftmaxBase {
 public:
  using SoftmaxBase::SoftmaxBase;

  void run(RunContext& context) const override {
    const AxisSplit split = split_of(context.input(0).shape());
    const std::span<const double> x = context.read<double>(0);
    const std::span<double> y = context.write<double>(0);
    std::fill(y.begin(), y.end(), 0);
    for_each_line(split, [&](int64_t /*line*/, int64_t start) {
      y[start + split.inner * position_of_extreme(&x[start], split.length, split.inner, true)] = 1;
    });
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32) return {};
    const AxisSplit split = split_of(context.sizes(0));
    ExtremeFinder finder = extreme_finder(DataType::Float32, split, /*greatest=*/true);
    if (!finder) return {};
    return [split, finder = std::move(finder)](RunContext& run) {
      const std::span<int64_t> positions = run.scratch<int64_t>(split.outer * split.inner);
      finder(run, positions.data());
      const std::span<float> y = run.write<float>(0);
      std::fill(y.begin(), y.end(), 0.0F);
      for_each_line(split,
                    [&](int64_t line, int64_t start) { y[start + split.inner * positions[line]] = 1; });
    };
  }
};

}  // namespace

void register_softmax(OpRegistry& registry) {
  registry.add<Softmax>("Softmax", {}, SoftmaxOutput::Probabilities);
  registry.add<Softmax>("LogSoftmax", {}, SoftmaxOutput::Logarithms);
  registry.add<Hardmax>("Hardmax", {.traits = kMagnifiesRounding});
}

}  // namespace tercel
