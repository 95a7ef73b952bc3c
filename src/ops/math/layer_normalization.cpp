// LayerNormalization and RMSNormalization.

#include <functional>

#include "kernels/double_functions.h"
#include "kernels/layer_norm.h"
#include "ops/common/broadcast.h"
#include "ops/math/broadcast_loop.h"
#include "ops/norm/normalization.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class LayerNormalization final : public Operator {
 public:
  LayerNormalization(const NodeContext& node, bool centers)
      : centers_(centers),
        axis_(node.get_int("axis", -1)),
        epsilon_(node.get_float("epsilon", 1e-5F)),
        statistics_type_(node.get_data_type("stash_type", DataType::Float32)) {
    require(is_float(statistics_type_), "'stash_type' must be a float type, but is {}", statistics_type_);
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_float(1);
    if (centers_) context.require_one_type();
    context.set_type(0, context.type(1));
    context.set_type(1, statistics_type_);
    context.set_type(2, statistics_type_);
  }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    require_broadcasts_to(context, 1, shape, "the scale");
    require_broadcasts_to(context, 2, shape, "the bias");
    context.set_shape(0, shape);
    std::fill(shape.begin() + resolve_axis(axis_, context.rank(0)), shape.end(), 1);
    context.set_shape(1, shape);
    context.set_shape(2, shape);
  }

  void run(RunContext& context) const override {
    const Shape& shape = context.input(0).shape();
    const AxisSplit rows = rows_of(shape);
    const double* x = context.read<double>(0).data();
    double* y = context.write<double>(0).data();
    double* means = context.has_output(1) ? context.write<double>(1).data() : nullptr;
    double* factors = context.has_output(2) ? context.write<double>(2).data() : nullptr;
    for (int64_t row = 0; row < rows.length; ++row) {
      Moments moments = moments_at(x, rows, row);
      if (!centers_) moments = {0, moments.variance + moments.mean * moments.mean};
      const double factor = normalizing_factor(1, moments.variance, epsilon_);
      for (int64_t i = row * rows.inner; i < (row + 1) * rows.inner; ++i)
        y[i] = (x[i] - moments.mean) * factor;
      if (means) means[row] = moments.mean;
      if (factors) factors[row] = factor;
    }
    if (rows.inner == 0) return;
    const auto apply = [&](size_t input, auto function) {
      BroadcastLoop(shape, {shape, context.input(input).shape()})
          .transform(y, context.read<double>(input).data(), y, function);
    };
    apply(1, std::multiplies<>());
    if (context.has_input(2)) apply(2, std::plus<>());
  }

  Task prepare(const InferContext& context) const override {
    if (context.has_output(1) || context.has_output(2) || !is_one_float_row(context, 1) ||
        (context.has_input(2) && !is_one_float_row(context, 2))) {
      return {};
    }
    if (context.type(0) == DataType::Float64) return double_task(rows_of(context.sizes(0)));
    if (context.type(0) != DataType::Float32) return {};
    return [this, rows = rows_of(context.sizes(0))](RunContext& run) {
      const kernels::LayerNorm norm{rows.inner, run.floats(1), run.floats(2), epsilon_, centers_};
      const float* x = run.floats(0);
      float* y = run.output_floats(0);
      run.pool().parallel_for(rows.length, 16 * norm.length, [&](int64_t begin, int64_t end, int /*thread*/) {
        kernels::layer_norm_rows(norm, x + begin * norm.length, y + begin * norm.length, end - begin);
      });
    };
  }

 private:
  Task double_task(const AxisSplit& rows) const {
    return [this, rows](RunContext& run) {
      const kernels::DoubleLayerNorm norm{rows.inner, run.read<double>(1).data(),
                                          run.has_input(2) ? run.read<double>(2).data() : nullptr, epsilon_,
                                          centers_};
      const double* x = run.read<double>(0).data();
      double* y = run.write<double>(0).data();
      run.pool().parallel_for(rows.length, 32 * norm.length, [&](int64_t begin, int64_t end, int /*thread*/) {
        for (int64_t row = begin; row < end; ++row)
          kernels::layer_norm_doubles(norm, x + row * norm.length, y + row * norm.length);
      });
    };
  }

  /// `length` rows of `inner` elements.
  AxisSplit rows_of(IntSpan shape) const {
    const int64_t axis = resolve_axis(axis_, std::ssize(shape));
    return {1, element_count(shape.first(axis)), element_count(shape.subspan(axis))};
  }

  /// True if the input has a float for each element of a row, the same for all rows.
  bool is_one_float_row(const InferContext& context, size_t input) const {
    const Shape shape = context.sizes(input);
    const int64_t row_rank = context.rank(0) - resolve_axis(axis_, context.rank(0));
    const int64_t in_row = element_count(IntSpan(shape).last(std::min<int64_t>(row_rank, std::ssize(shape))));
    return context.type(input) == context.type(0) && in_row == element_count(shape) &&
           in_row == rows_of(context.sizes(0)).inner;
  }

  bool centers_;
  int64_t axis_;
  float epsilon_;
  DataType statistics_type_;
};

}  // namespace

void register_layer_normalization(OpRegistry& registry) {
  // The standard has it from opset 17, but ONNX Runtime's optimisers write it into models of any opset.
  registry.add<LayerNormalization>("LayerNormalization", {.inputs = {2, 3}, .outputs = {1, 3}},
                                   /*centers=*/true);
  registry.add<LayerNormalization>("RMSNormalization", {.since = 23, .inputs = {2}}, /*centers=*/false);
}

}  // namespace tercel
