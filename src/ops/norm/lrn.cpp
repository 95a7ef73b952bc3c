#include <cmath>

#include "base/work.h"
#include "kernels/activation.h"
#include "kernels/reduce.h"
#include "kernels/unary.h"
#include "ops/common/share_runs.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class Lrn final : public Operator {
 public:
  explicit Lrn(const NodeContext& node)
      : size_(node.get_int("size")),
        alpha_(node.get_float("alpha", 1e-4F)),
        beta_(node.get_float("beta", 0.75F)),
        bias_(node.get_float("bias", 1)) {
    require(size_ > 0, "'size' must be positive, but is {}", size_);
  }

  void infer_types(InferContext& context) const override { context.require_float(0); }

  void infer_shapes(InferContext& context) const override {
    const Dims& input = context.shape(0);
    if (input.size() < 2) reject("the input must have shape [N, C, ...], but has {}", list_text(input));
    context.set_shape(0, input);
  }

  void run(RunContext& context) const override {
    const AxisSplit split = split_at_axis(context.input(0).shape(), 1);
    const double* x = context.read<double>(0).data();
    double* y = context.write<double>(0).data();
    const int64_t window = std::min(size_, split.length);
    // Each neighbour has a fixed cost, which matters where the planes are tiny.
    const int64_t plane_cost = 200 * split.inner + 8 * window * (split.inner + 32);
    context.count_work(work_of(context.input(0).size(), window));
    context.pool().parallel_for(
        split.outer * split.length, plane_cost, [&](int64_t begin, int64_t end, int /*thread*/) {
          for (int64_t plane = begin; plane < end; ++plane) {
            normalize(x + plane * split.inner, plane % split.length, split, y + plane * split.inner);
          }
        });
  }

  Task prepare(const InferContext& context) const override {
    // The logarithm of the base must be finite.
    if (context.type(0) != DataType::Float32 || bias_ <= 0 || alpha_ < 0) return {};
    return [this, split = split_at_axis(context.sizes(0), 1)](RunContext& run) {
      const int64_t cost = 64 + 4 * std::min(size_, split.length);
      share_runs(run.pool(), split.outer * split.length, split.inner, cost,
                 [&](int64_t plane, int64_t first, int64_t count) {
                   const int64_t start = plane * split.inner + first;
                   normalize_floats(run.floats(0) + start, plane % split.length, split, count,
                                    run.output_floats(0) + start);
                 });
    };
  }

 private:
  void normalize_floats(const float* x, int64_t channel, const AxisSplit& split, int64_t count,
                        float* y) const {
    using kernels::Binary;
    using Kind = kernels::Activation::Kind;
    const int64_t before = std::min((size_ - 1) / 2, channel);
    const int64_t window = before + 1 + std::min(size_ / 2, split.length - 1 - channel);
    const auto with_number = [&](Binary operation, double number) {
      const auto rounded = static_cast<float>(number);
      kernels::combine(operation, {.inputs = {{{.step = 1}}}, .columns = count}, y, &rounded, y);
    };
    kernels::reduce_columns(kernels::Reduction::SumOfSquares, x - before * split.inner, window, split.inner,
                            count, y);
    with_number(Binary::Mul, alpha_ / static_cast<double>(size_));
    with_number(Binary::Add, bias_);
    if (beta_ == 0.75) {
      for (int i = 0; i < 2; ++i) kernels::activate({Kind::Sqrt}, y, y, count);
      kernels::apply_unary(kernels::Unary::Cube, y, y, count);
    } else {
      kernels::apply_unary(kernels::Unary::Log, y, y, count);
      with_number(Binary::Mul, beta_);
      kernels::activate({Kind::Exp}, y, y, count);
    }
    kernels::combine(Binary::Div, {.inputs = {{{.step = 1}, {.step = 1}}}, .columns = count}, x, y, y);
  }

  /// `x` and `y` point at the plane of `channel`.
  void normalize(const double* x, int64_t channel, const AxisSplit& split, double* y) const {
    const int64_t last = std::min(size_ / 2, split.length - 1 - channel);
    std::fill_n(y, split.inner, 0);
    for (int64_t distance = -std::min((size_ - 1) / 2, channel); distance <= last; ++distance) {
      const double* neighbor = x + distance * split.inner;
      for (int64_t i = 0; i < split.inner; ++i) y[i] += neighbor[i] * neighbor[i];
    }
    const double weight = alpha_ / static_cast<double>(size_);
    for (int64_t i = 0; i < split.inner; ++i) y[i] = x[i] / to_the_beta(bias_ + weight * y[i]);
  }

  /// Nearly every model has the default exponent, and two roots are much quicker than a power.
  double to_the_beta(double base) const {
    return beta_ == 0.75 ? std::sqrt(base * std::sqrt(base)) : std::pow(base, beta_);
  }

  int64_t size_;
  double alpha_;
  double beta_;
  double bias_;
};

}  // namespace

void register_lrn(OpRegistry& registry) { registry.add<Lrn>("LRN", {}); }

}  // namespace tercel
