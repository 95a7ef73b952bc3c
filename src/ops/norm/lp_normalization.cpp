#include <cmath>

#include "ops/norm/normalization.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class LpNormalization final : public Operator {
 public:
  explicit LpNormalization(const NodeContext& node)
      : axis_(node.get_int("axis", -1)), order_(node.get_int("p", 2)) {
    require(order_ == 1 || order_ == 2, "'p' must be 1 or 2, but is {}", order_);
  }

  void infer_types(InferContext& context) const override { context.require_float(0); }

  void infer_shapes(InferContext& context) const override {
    resolve_axis(axis_, context.rank(0));
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override {
    const IntSpan shape = context.input(0).shape();
    const AxisSplit split = split_at_axis(shape, resolve_axis(axis_, std::ssize(shape)));
    const double* x = context.read<double>(0).data();
    double* y = context.write<double>(0).data();
    const int64_t extent = split.length * split.inner;
    for (int64_t line = 0; line < split.outer * split.inner; ++line) {
      const int64_t start = line / split.inner * extent + line % split.inner;
      double sum = 0;
      for (int64_t i = start; i < start + extent; i += split.inner)
        sum += order_ == 1 ? std::abs(x[i]) : x[i] * x[i];
      const double norm = order_ == 1 ? sum : std::sqrt(sum);
      for (int64_t i = start; i < start + extent; i += split.inner) y[i] = norm == 0 ? 0 : x[i] / norm;
    }
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32) return {};
    return unit_norm_task(split_at_axis(context.sizes(0), axis_), order_);
  }

 private:
  int64_t axis_;
  int64_t order_;
};

}  // namespace

void register_lp_normalization(OpRegistry& registry) { registry.add<LpNormalization>("LpNormalization", {}); }

}  // namespace tercel
