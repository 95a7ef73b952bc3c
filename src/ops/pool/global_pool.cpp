// The pools whose window is the whole of each channel.

#include <numeric>

#include "ops/math/reduce_task.h"
#include "ops/pool/pooling.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class GlobalPoolBase : public Operator {
 public:
  void infer_types(InferContext& context) const override { context.require_float(0); }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    if (shape.size() < 2) reject("the input must have shape [N, C, ...], but has {}", list_text(shape));
    std::fill(shape.begin() + 2, shape.end(), 1);
    context.set_shape(0, std::move(shape));
  }

  void run(RunContext& context) const override {
    const double* x = context.read<double>(0).data();
    const std::span<double> y = context.write<double>(0);
    const int64_t size = context.input(0).size() / std::ssize(y);
    const std::span<int64_t> offsets = context.scratch<int64_t>(size);
    std::iota(offsets.begin(), offsets.end(), int64_t{0});
    for (int64_t i = 0; i < std::ssize(y); ++i)
      y[i] = reduce({x, i * size, offsets, static_cast<double>(size)});
  }

 private:
  virtual double reduce(const PoolPatch& patch) const = 0;
};

class GlobalPool final : public GlobalPoolBase {
 public:
  explicit GlobalPool(Pooling pooling) : pooling_(pooling) {}

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32) return {};
    return global_pool_task(pooling_, context.sizes(0), context.output_sizes(0));
  }

 private:
  double reduce(const PoolPatch& patch) const override {
    return pooling_ == Pooling::Max ? max_of(patch) : average_of(patch, /*count_padding=*/false);
  }

  Pooling pooling_;
};

class GlobalLpPool final : public GlobalPoolBase {
 public:
  explicit GlobalLpPool(const NodeContext& node) : order_(pool_norm_order(node)) {}

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32 || (order_ != 1 && order_ != 2)) return {};
    return reduce_task(order_ == 1 ? kernels::Reduction::SumOfSizes : kernels::Reduction::SumOfSquares,
                       order_ == 1 ? ReduceFinish::Nothing : ReduceFinish::SquareRoot, context.sizes(0),
                       context.output_sizes(0));
  }

 private:
  double reduce(const PoolPatch& patch) const override { return norm_of(patch, order_); }

  double order_;
};

}  // namespace

void register_global_pool(OpRegistry& registry) {
  registry.add<GlobalPool>("GlobalMaxPool", {}, Pooling::Max);
  registry.add<GlobalPool>("GlobalAveragePool", {.traits = kHidesRounding}, Pooling::Average);
  registry.add<GlobalLpPool>("GlobalLpPool", {});
}

}  // namespace tercel
