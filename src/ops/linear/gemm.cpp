#include <cmath>

#include "ops/common/broadcast.h"
#include "ops/linear/matmul_shape.h"
#include "ops/linear/typed_products.h"
#include "ops/math/broadcast_loop.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// Lowering turns a float Gemm into a matrix product, so only doubles have a task here.
class Gemm final : public Operator {
 public:
  explicit Gemm(const NodeContext& node)
      : alpha_(node.get_float("alpha", 1)),
        beta_(node.get_float("beta", 1)),
        transpose_a_(node.get_flag("transA")),
        transpose_b_(node.get_flag("transB")),
        takes_any_rank_(node.opset() >= 29) {
    if (node.opset() < 7) node.ignore({"broadcast"});
  }

  void infer_types(InferContext& context) const override {
    context.require_number(0);
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    if (!takes_any_rank_) context.require_rank(0, 2);
    context.require_rank(1, 2);
    const auto oriented = [&](size_t i, bool transposed) {
      Dims shape = context.shape(i);
      if (transposed && shape.size() >= 2) std::swap(shape[shape.size() - 2], shape.back());
      return shape;
    };
    const Dims shape = matmul_shape(oriented(0, transpose_a_), oriented(1, transpose_b_));
    require_broadcasts_to(context, 2, shape, "the bias");
    context.set_shape(0, shape);
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(context.shape(0)) * context.shape(1)[transpose_b_ ? 0 : 1];
  }

  void run(RunContext& context) const override {
    // Integers stay exact, and wrap, unless a factor is a fraction.
    const auto is_whole = [](double factor) {
      return std::abs(factor) < 0x1p62 && factor == std::trunc(factor);
    };
    if (is_integer(context.input(0).type()) && is_whole(alpha_) && is_whole(beta_)) {
      multiply<uint64_t>(context, static_cast<int64_t>(alpha_), static_cast<int64_t>(beta_));
    } else {
      multiply<double>(context, alpha_, beta_);
    }
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float64 || context.rank(0) != 2 || element_count(context.sizes(0)) == 0)
      return {};
    return Task("product", [this](RunContext& run) { multiply_doubles(run); });
  }

 private:
  void multiply_doubles(RunContext& run) const {
    const auto matrix = [&](size_t i, bool transposed) -> kernels::StridedMatrix<const double> {
      const int64_t width = run.input(i).shape()[1];
      return {run.read<double>(i).data(), transposed ? 1 : width, transposed ? width : 1};
    };
    const Shape& shape = run.output(0).shape();
    const std::span<double> y = run.write<double>(0);
    const kernels::TypedProduct<double> product{matrix(0, transpose_a_),        matrix(1, transpose_b_),
                                                {y.data(), shape[1], 1},        shape[0],
                                                run.input(0).size() / shape[0], shape[1]};
    parallel_typed_products<double>(1, [&](int64_t) { return product; }, run.pool());
    if (run.has_input(2) && beta_ != 0) {
      BroadcastLoop(shape, {shape, run.input(2).shape()})
          .transform(
              y.data(), run.read<double>(2).data(), y.data(),
              [alpha = alpha_, beta = beta_](double sum, double bias) { return alpha * sum + beta * bias; });
    } else if (alpha_ != 1) {
      for (double& sum : y) sum *= alpha_;
    }
  }

  template <class T>
  void multiply(RunContext& context, T alpha, T beta) const {
    const Shape& shape = context.output(0).shape();
    const int64_t columns = shape.back();
    const int64_t rows = context.output(0).size() / columns;
    const int64_t depth = context.input(1).shape()[transpose_b_ ? 1 : 0];
    // The distance between the terms of one row of A.
    const int64_t a_step = transpose_a_ && shape.size() >= 2 ? shape[shape.size() - 2] : 1;
    const std::span<const T> a = context.read<T>(0);
    const std::span<const T> b = context.read<T>(1);
    const std::span<T> y = context.write<T>(0);
    const bool has_bias = context.has_input(2) && beta_ != 0;
    const std::span<const T> c = has_bias ? context.read<T>(2) : std::span<const T>();
    const SmallInts c_strides = has_bias ? broadcast_strides(context.input(2).shape(), shape) : SmallInts();
    // A watch may read the clock, which takes longer than a short row.
    constexpr int64_t kProductsBetweenChecks = 1 << 16;
    const int64_t rows_between_checks = 1 + kProductsBetweenChecks / (std::ssize(b) + 1);
    int64_t next_check = rows_between_checks;
    SmallInts index(shape.size());
    for (int64_t row = 0; row < rows; ++row) {
      if (row == next_check) {
        context.check_watches();
        next_check += rows_between_checks;
      }
      const int64_t a_start = row / a_step * a_step * depth + row % a_step;
      for (int64_t column = 0; column < columns; ++column, next_index(index, shape)) {
        T sum = 0;
        for (int64_t k = 0; k < depth; ++k)
          sum += a[a_start + k * a_step] * b[transpose_b_ ? column * depth + k : k * columns + column];
        y[row * columns + column] = alpha * sum + (has_bias ? beta * c[offset_at(index, c_strides)] : 0);
      }
    }
  }

  double alpha_;
  double beta_;
  bool transpose_a_;
  bool transpose_b_;
  bool takes_any_rank_;
};

}  // namespace

void register_gemm(OpRegistry& registry) {
  registry.add<Gemm>("Gemm", {.inputs = {2, 3}, .traits = kHidesRounding});
}

}  // namespace tercel
