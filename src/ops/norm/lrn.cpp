#include <cmath>

#include "base/work.h"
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

 private:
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
