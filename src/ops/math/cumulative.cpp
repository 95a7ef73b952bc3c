// CumSum, CumProd and LogCumSumExp.

#include "ops/math/axis_task.h"
#include "ops/math/lines.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class Cumulative final : public Operator {
 public:
  Cumulative(const NodeContext& node, bool multiplies)
      : multiplies_(multiplies), exclusive_(node.get_flag("exclusive")), reverse_(node.get_flag("reverse")) {}

  void infer_types(InferContext& context) const override {
    context.require_number(0);
    context.require_type(1, {DataType::Int64, DataType::Int32});
  }

  void infer_shapes(InferContext& context) const override {
    context.require_scalar(1, "the axis");
    if (const auto axis = context.constant_ints(1)) resolve_axis(axis->front(), context.rank(0));
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override {
    if (is_float(context.input(0).type())) return accumulate<double>(context);
    accumulate<uint64_t>(context);  // It wraps, and so is right for signed integers too.
  }

  Task prepare(const InferContext& context) const override {
    return with_axis_loops(context.type(0), [this](const auto& loops) {
      return [this, &loops](RunContext& run) { accumulate_with(loops, run); };
    });
  }

 private:
  template <class T>
  void accumulate_with(const kernels::AxisLoops<T>& loops, RunContext& run) const {
    const Tensor& input = run.input(0);
    const AxisSplit split =
        split_at_axis(input.shape(), resolve_axis(run.read_scalar<int64_t>(1), input.rank()));
    const T* x = run.read<T>(0).data();
    T* y = run.write<T>(0).data();
    const int64_t stride = reverse_ ? -split.inner : split.inner;
    share_columns(run.pool(), split, 32, [&](int64_t outer, int64_t column, int64_t columns) {
      const int64_t start = (outer * split.length + (reverse_ ? split.length - 1 : 0)) * split.inner + column;
      // Exclusive totals are the others, one row later.
      if (exclusive_) std::fill_n(y + start, columns, multiplies_ ? 1 : 0);
      if (exclusive_ && split.length == 1) return;
      (multiplies_ ? loops.running_products : loops.running_sums)(
          x + start, split.length - (exclusive_ ? 1 : 0), stride, columns,
          y + start + (exclusive_ ? stride : 0));
    });
  }

  template <class T>
  void accumulate(RunContext& context) const {
    const Tensor& input = context.input(0);
    const AxisSplit split =
        split_at_axis(input.shape(), resolve_axis(context.read_scalar<int64_t>(1), input.rank()));
    const std::span<const T> x = context.read<T>(0);
    const std::span<T> y = context.write<T>(0);
    for_each_line(split, [&](int64_t /*line*/, int64_t start) {
      T total = multiplies_ ? 1 : 0;
      for (int64_t i = 0; i < split.length; ++i) {
        const int64_t at = start + (reverse_ ? split.length - 1 - i : i) * split.inner;
        const T next = multiplies_ ? total * x[at] : total + x[at];
        y[at] = exclusive_ ? total : next;
        total = next;
      }
    });
  }

  bool multiplies_;
  bool exclusive_;
  bool reverse_;
};

class LogCumSumExp final : public Operator {
 public:
  explicit LogCumSumExp(const NodeContext& node) : axis_(node.get_int("axis", 0)) {}

  void infer_types(InferContext& context) const override { context.require_float(0); }

  void infer_shapes(InferContext& context) const override {
    resolve_axis(axis_, context.rank(0));
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override {
    const Tensor& input = context.input(0);
    const AxisSplit split = split_at_axis(input.shape(), resolve_axis(axis_, input.rank()));
    const std::span<const double> x = context.read<double>(0);
    const std::span<double> y = context.write<double>(0);
    for_each_line(split, [&](int64_t /*line*/, int64_t start) {
      y[start] = x[start];
      for (int64_t at = start + split.inner; at < start + split.length * split.inner; at += split.inner)
        y[at] = log_add_exp(y[at - split.inner], x[at]);
    });
  }

 private:
  static double log_add_exp(double a, double b) {
    // Equal infinities have no difference.
    return std::max(a, b) + std::log1p(a == b ? 1 : std::exp(-std::abs(a - b)));
  }

  int64_t axis_;
};

}  // namespace

void register_cumulative(OpRegistry& registry) {
  registry.add<Cumulative>("CumSum", {.since = 11, .inputs = {2}}, /*multiplies=*/false);
  registry.add<Cumulative>("CumProd", {.since = 26, .inputs = {2}}, /*multiplies=*/true);
  registry.add<LogCumSumExp>("LogCumSumExp", {.since = 29});
}

}  // namespace tercel
