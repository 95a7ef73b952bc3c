// MaxPool, AveragePool and LpPool. Lowering gives the common float cases to the channels-last pools.

#include "ops/pool/planar_pool.h"
#include "ops/registry.h"

namespace tercel {
namespace {

int64_t column_major_offset(int64_t row_major, IntSpan shape) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    offset = offset * shape[axis] + row_major % shape[axis];
    row_major /= shape[axis];
  }
  return offset;
}

class MaxPool final : public SlidingPool {
 public:
  explicit MaxPool(const NodeContext& node)
      : SlidingPool(node), column_major_(node.get_flag("storage_order")) {}

  void infer_types(InferContext& context) const override {
    if (context.type(0) != DataType::Int8 && context.type(0) != DataType::UInt8) context.require_float(0);
    context.set_type(1, DataType::Int64);
  }

  void run(RunContext& context) const override {
    const IntSpan spatial = IntSpan(context.input(0).shape()).subspan(2);
    const std::span<double> y = context.write<double>(0);
    int64_t* indices = context.has_output(1) ? context.write<int64_t>(1).data() : nullptr;
    for_each_patch(context, [&](int64_t i, const PoolPatch& patch) {
      y[i] = max_of(patch);
      if (!indices) return;
      const int64_t offset = offset_of_max(patch);
      indices[i] =
          offset < 0 ? -1 : patch.plane + (column_major_ ? column_major_offset(offset, spatial) : offset);
    });
  }

  Task prepare(const InferContext& context) const override {
    return planar_pool_task(context, window(), PoolResult::Max);
  }

 private:
  bool column_major_;
};

class AveragePool final : public SlidingPool {
 public:
  explicit AveragePool(const NodeContext& node)
      : SlidingPool(node), count_padding_(node.get_flag("count_include_pad")) {}

  void run(RunContext& context) const override {
    const std::span<double> y = context.write<double>(0);
    for_each_patch(context,
                   [&](int64_t i, const PoolPatch& patch) { y[i] = average_of(patch, count_padding_); });
  }

  Task prepare(const InferContext& context) const override {
    return planar_pool_task(context, window(),
                            count_padding_ ? PoolResult::AverageWithPadding : PoolResult::Average);
  }

 private:
  bool count_padding_;
};

class LpPool final : public SlidingPool {
 public:
  explicit LpPool(const NodeContext& node) : SlidingPool(node), order_(pool_norm_order(node)) {}

  void run(RunContext& context) const override {
    const std::span<double> y = context.write<double>(0);
    for_each_patch(context, [&](int64_t i, const PoolPatch& patch) { y[i] = norm_of(patch, order_); });
  }

  Task prepare(const InferContext& context) const override {
    if (order_ != 1 && order_ != 2) return {};
    return planar_pool_task(context, window(),
                            order_ == 1 ? PoolResult::SumOfSizes : PoolResult::EuclideanNorm);
  }

 private:
  double order_;
};

}  // namespace

void register_sliding_pool(OpRegistry& registry) {
  registry.add<MaxPool>("MaxPool", {.outputs = {1, 2}});
  registry.add<AveragePool>("AveragePool", {});
  registry.add<LpPool>("LpPool", {});
}

}  // namespace tercel
