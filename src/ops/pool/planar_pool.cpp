#include "ops/pool/planar_pool.h"

#include "base/work.h"
#include "kernels/activation.h"
#include "kernels/transpose.h"
#include "kernels/unary.h"
#include "ops/common/lanes.h"

namespace tercel {
namespace {

void pool_along_axis(RunContext& run, PoolResult result, const WindowAxis& axis, int64_t outer, int64_t inner,
                     const float* x, float* y) {
  // Transposed, the lines of the last axis fill the lanes of a vector.
  const bool transposes = inner == 1 && outer > 1;
  if (transposes) inner = std::min<int64_t>(outer, 32);
  const std::span<kernels::PoolSpan> spans = run.scratch<kernels::PoolSpan>(axis.output);
  for (int64_t i = 0; i < axis.output; ++i) {
    const WindowTaps taps = taps_of(axis, i);
    const int64_t divisor = result == PoolResult::Average              ? taps.count
                            : result == PoolResult::AverageWithPadding ? taps.padded_count
                                                                       : 1;
    spans[i] = {taps.first * inner, taps.count, 1 / static_cast<float>(divisor), divisor};
  }
  const kernels::PoolRowLayout layout{inner, 0, axis.dilation * inner, spans};
  const Pooling pooling = result == PoolResult::Max ? Pooling::Max : Pooling::Average;
  const int64_t cost = 4 * axis.output * std::min(axis.kernel, axis.input) * busy_lanes(inner);
  const int64_t room = transposes ? (axis.input + axis.output) * inner : 0;
  const std::span<float> blocks = run.scratch<float>(checked_mul(room, run.pool().threads()));
  std::ranges::fill(blocks, 0.0F);
  run.pool().parallel_for(
      transposes ? ceil_div(outer, inner) : outer, cost, [&](int64_t begin, int64_t end, int thread) {
        for (int64_t i = begin; i < end; ++i) {
          const float* from = x + i * axis.input * inner;
          float* to = y + i * axis.output * inner;
          if (!transposes) {
            kernels::pool_row(pooling, layout, {}, from, to);
            continue;
          }
          float* block = &blocks[thread * room];
          const int64_t lines = std::min(inner, outer - i * inner);
          kernels::transpose(from, axis.input, block, inner, lines, axis.input);
          kernels::pool_row(pooling, layout, {}, block, block + axis.input * inner);
          kernels::transpose(block + axis.input * inner, inner, to, axis.output, axis.output, lines);
        }
      });
}

}  // namespace

Task planar_pool_task(const InferContext& context, const Window& window, PoolResult result) {
  const Shape shape = context.sizes(0);
  if (context.type(0) != DataType::Float32 || element_count(shape) == 0 || context.has_output(1)) return {};
  const auto axes = window.resolve(IntSpan(shape).subspan(2), window.kernel_shape());
  const double largest = work_of(std::max(element_count(shape), element_count(context.output_sizes(0))));
  double size = work_of(element_count(shape));
  for (const WindowAxis& axis : axes) {
    size *= work_of(axis.output) / work_of(axis.input);
    // One plane of one axis cannot be stopped.
    const double plane_work = work_of(size, std::min(axis.kernel, axis.input)) / work_of(shape[0], shape[1]);
    if (size > 2 * largest || is_long_work(16 * plane_work) || is_long_work(work_of(axis.dilation, size)))
      return {};
  }
  return Task("planar pool", [axes, result, planes = shape[0] * shape[1]](RunContext& run) {
    const float* x = run.floats(0);
    if (result >= PoolResult::SumOfSizes) {
      const std::span<float> powers = run.scratch<float>(run.input(0).size());
      if (result == PoolResult::SumOfSizes)
        kernels::activate({kernels::Activation::Kind::Abs}, x, powers.data(), std::ssize(powers));
      else
        kernels::apply_unary(kernels::Unary::Square, x, powers.data(), std::ssize(powers));
      x = powers.data();
    }
    float* y = run.output_floats(0);
    int64_t outer = planes;
    int64_t inner = run.input(0).size() / planes;
    for (const WindowAxis& axis : axes) {
      inner /= axis.input;
      float* pooled = &axis == &axes.back() ? y : run.scratch<float>(outer * axis.output * inner).data();
      pool_along_axis(run, result, axis, outer, inner, x, pooled);
      outer *= axis.output;
      x = pooled;
    }
    if (result == PoolResult::EuclideanNorm)
      kernels::activate({kernels::Activation::Kind::Sqrt}, y, y, outer);
  });
}

}  // namespace tercel
