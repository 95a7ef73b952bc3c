#include "ops/pool/pooling.h"

#include <cmath>
#include <limits>

#include "base/work.h"
#include "ops/math/reduce_task.h"

namespace tercel {
namespace {

/// Fills the start of `room` with the offsets that the window at `position` covers.
PoolPatch patch_at(std::span<const WindowAxis> axes, IntSpan position, std::span<int64_t> room) {
  PoolPatch patch{.x = nullptr, .plane = 0, .offsets = {}, .padded_count = 1};
  int64_t count = 1;
  int64_t stride = 1;
  room[0] = 0;
  for (size_t i = axes.size(); i-- > 0;) {
    const WindowTaps taps = taps_of(axes[i], position[i]);
    // The first tap comes last, because it overwrites what the others are made from.
    for (int64_t tap = taps.count; tap-- > 0;) {
      const int64_t shift = (taps.first + tap * axes[i].dilation) * stride;
      for (int64_t k = 0; k < count; ++k) room[tap * count + k] = room[k] + shift;
    }
    count *= taps.count;
    stride *= axes[i].input;
    patch.padded_count *= static_cast<double>(taps.padded_count);
  }
  patch.offsets = room.first(count);
  return patch;
}

}  // namespace

WindowTaps taps_of(const WindowAxis& axis, int64_t output) {
  const auto taps_before = [&](int64_t position) {
    return std::clamp<int64_t>(ceil_div(position - axis.position(output, 0), axis.dilation), 0, axis.kernel);
  };
  const int64_t skipped = taps_before(0);
  const int64_t count = taps_before(axis.input) - skipped;
  return {count > 0 ? axis.position(output, skipped) : 0, count, taps_before(axis.input + axis.pad_end)};
}

Window pool_window(const NodeContext& node) {
  Window window(node, node.get_flag("ceil_mode"));
  require(!window.kernel_shape().empty(), "'kernel_shape' is required, with a size for each spatial axis");
  return window;
}

Dims pooled_sizes(const Window& window, const Dims& input, size_t first_spatial_axis) {
  const size_t rank = window.kernel_shape().size();
  if (input.size() != rank + 2) {
    reject("a {}-D window needs an input of rank {}, but it has shape {}", rank, rank + 2, list_text(input));
  }
  return window.output_shape(std::span(input).subspan(first_spatial_axis, rank),
                             to_dims(window.kernel_shape()));
}

double pool_norm_order(const NodeContext& node) {
  const double order = node.opset() < 2 ? node.get_float("p", 2) : static_cast<double>(node.get_int("p", 2));
  require(order > 0, "'p' must be positive, but is {}", order);
  return order;
}

int64_t offset_of_max(const PoolPatch& patch) {
  int64_t best = -1;
  for (const int64_t offset : patch.offsets) {
    if (std::isnan(patch[offset])) return offset;
    if (best < 0 || patch[offset] > patch[best]) best = offset;
  }
  return best;
}

double max_of(const PoolPatch& patch) {
  return patch.offsets.empty() ? -std::numeric_limits<double>::infinity() : patch[offset_of_max(patch)];
}

double average_of(const PoolPatch& patch, bool count_padding) {
  double sum = 0;
  for (const int64_t offset : patch.offsets) sum += patch[offset];
  return sum / (count_padding ? patch.padded_count : static_cast<double>(patch.offsets.size()));
}

double norm_of(const PoolPatch& patch, double order) {
  double sum = 0;
  for (const int64_t offset : patch.offsets) sum += std::pow(std::abs(patch[offset]), order);
  return std::pow(sum, 1 / order);
}

void SlidingPool::infer_shapes(InferContext& context) const {
  const Dims& input = context.shape(0);
  Dims shape = pooled_sizes(window_, input, 2);
  shape.insert(shape.begin(), input.begin(), input.begin() + 2);
  context.set_shape(0, shape);
  context.set_shape(1, shape);
}

void SlidingPool::for_each_patch(RunContext& context,
                                 FunctionRef<void(int64_t, const PoolPatch&)> visit) const {
  const IntSpan input = context.input(0).shape();
  const IntSpan output = IntSpan(context.output(0).shape()).subspan(2);
  const auto axes = window_.resolve(input.subspan(2), window_.kernel_shape());
  const int64_t planes = input[0] * input[1];
  const int64_t input_size = element_count(input.subspan(2));
  const int64_t output_size = element_count(output);
  int64_t largest_patch = 1;
  for (const WindowAxis& axis : axes) {
    largest_patch = checked_mul(largest_patch, std::clamp<int64_t>(axis.input, 1, axis.kernel));
  }
  const std::span<int64_t> room = context.scratch<int64_t>(largest_patch);
  const double* x = context.read<double>(0).data();

  // Planes share the index arithmetic, but only as many at a time as the cache can follow.
  constexpr int64_t kPlanes = 32;
  constexpr int kTapWork = 8;
  SmallInts position(output.size());
  for (int64_t first = 0; first < planes; first += kPlanes) {
    for (int64_t i = 0; i < output_size; ++i, next_index(position, output)) {
      PoolPatch patch = patch_at(axes, position, room);
      patch.x = x;
      // A patch that turns out empty along an outer axis has listed its inner ones all the same.
      context.count_work(work_of(kTapWork, patch.offsets.size() + 1, std::min(kPlanes, planes - first) + 1) +
                         work_of(largest_patch));
      for (int64_t plane = first; plane < std::min(first + kPlanes, planes); ++plane) {
        patch.plane = plane * input_size;
        visit(plane * output_size + i, patch);
      }
    }
  }
}

Task global_pool_task(Pooling pooling, IntSpan shape, IntSpan kept) {
  using Limits = std::numeric_limits<float>;
  if (element_count(shape) == 0) {
    const float of_nothing = pooling == Pooling::Max ? -Limits::infinity() : Limits::quiet_NaN();
    return [of_nothing](RunContext& run) {
      std::fill_n(run.output_floats(0), run.output(0).size(), of_nothing);
    };
  }
  if (element_count(shape) == element_count(kept)) return [](RunContext& run) { run.copy_input(0, 0); };
  return pooling == Pooling::Max
             ? reduce_task(kernels::Reduction::Max, ReduceFinish::Nothing, shape, kept)
             : reduce_task(kernels::Reduction::Sum, ReduceFinish::DivideByCount, shape, kept);
}

}  // namespace tercel
