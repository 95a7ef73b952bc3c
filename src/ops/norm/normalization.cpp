#include "ops/norm/normalization.h"

#include <cmath>

#include "kernels/activation.h"
#include "ops/math/broadcast_loop.h"
#include "ops/math/lines.h"
#include "ops/math/reduce_task.h"

namespace tercel {

Moments moments_at(const double* x, const AxisSplit& split, int64_t index) {
  const auto average = [&](auto term) {
    double sum = 0;
    for (int64_t outer = 0; outer < split.outer && split.inner > 0; ++outer) {
      const double* run = x + (outer * split.length + index) * split.inner;
      for (int64_t i = 0; i < split.inner; ++i) sum += term(run[i]);
    }
    return sum / static_cast<double>(split.outer * split.inner);
  };
  const double mean = average([](double value) { return value; });
  return {mean, average([mean](double value) { return (value - mean) * (value - mean); })};
}

double normalizing_factor(double scale, double variance, double epsilon) {
  return scale / std::sqrt(variance + epsilon);
}

Task unit_norm_task(const AxisSplit& split, int64_t order) {
  return [split, order](RunContext& run) {
    const float* x = run.floats(0);
    float* y = run.output_floats(0);
    const std::span<float> norms = run.scratch<float>(split.outer * split.inner);
    run_reduction_pass(run.pool(),
                       order == 1 ? kernels::Reduction::SumOfSizes : kernels::Reduction::SumOfSquares, split,
                       x, norms.data());
    if (order == 2)
      kernels::activate({kernels::Activation::Kind::Sqrt}, norms.data(), norms.data(), std::ssize(norms));
    const SmallInts shape{split.outer, split.length, split.inner};
    BroadcastLoop(shape, {shape, SmallInts{split.outer, 1, split.inner}})
        .run(run.pool(), [&](const BroadcastBlock& block) {
          kernels::combine(kernels::Binary::Div, block, x, norms.data(), y);
        });
    // Squares may have left the range of floats.
    for_each_line(split, [&](int64_t line, int64_t start) {
      if (norms[line] > 0x1p-50F && norms[line] < 0x1p60F) return;
      const int64_t end = start + split.length * split.inner;
      double sum = 0;
      for (int64_t i = start; i < end; i += split.inner)
        sum += order == 1 ? std::abs(x[i]) : double{x[i]} * x[i];
      const double norm = order == 1 ? sum : std::sqrt(sum);
      for (int64_t i = start; i < end; i += split.inner)
        y[i] = norm == 0 ? 0 : static_cast<float>(x[i] / norm);
    });
  };
}

}  // namespace tercel
