// What the pooling operators share.
#pragma once

#include "base/function_ref.h"
#include "kernels/pool.h"
#include "ops/common/window.h"

namespace tercel {

using kernels::Pooling;

/// The taps of one window that fall on the input, along one axis.
struct WindowTaps {
  /// The position of the first, or 0 if there is none.
  int64_t first;
  int64_t count;
  /// With those on the padding, but not those that `ceil_mode` puts beyond it.
  int64_t padded_count;
};
WindowTaps taps_of(const WindowAxis& axis, int64_t output);

/// The attributes of a pool's window, of which `kernel_shape` is required.
Window pool_window(const NodeContext& node);
/// The output's spatial sizes. The input's start at `first_spatial_axis`, and it has two more axes.
Dims pooled_sizes(const Window& window, const Dims& input, size_t first_spatial_axis);

/// The attribute `p` of the Lp pools.
double pool_norm_order(const NodeContext& node);

/// The numbers that one output is made from.
struct PoolPatch {
  const double* x;
  /// Where the patch's channel starts in `x`, and where its numbers are from there.
  int64_t plane;
  IntSpan offsets;
  /// How many there would be with the padding.
  double padded_count;

  double operator[](int64_t offset) const { return x[plane + offset]; }
};

/// The offset of the first NaN or else of the first maximum, or -1 for an empty patch.
int64_t offset_of_max(const PoolPatch& patch);
double max_of(const PoolPatch& patch);
double average_of(const PoolPatch& patch, bool count_padding);
double norm_of(const PoolPatch& patch, double order);

/// The base of the pools that slide a window over [N, C, spatial...].
class SlidingPool : public Operator {
 public:
  explicit SlidingPool(const NodeContext& node) : window_(pool_window(node)) {}

  void infer_types(InferContext& context) const override { context.require_float(0); }
  void infer_shapes(InferContext& context) const override;

 protected:
  const Window& window() const { return window_; }
  /// Calls `visit` with each position in the output and its patch.
  void for_each_patch(RunContext& context, FunctionRef<void(int64_t, const PoolPatch&)> visit) const;

 private:
  Window window_;
};

/// Pools the float input 0 from `shape` to `kept`, which has 1 for each spatial axis.
Task global_pool_task(Pooling pooling, IntSpan shape, IntSpan kept);

}  // namespace tercel
