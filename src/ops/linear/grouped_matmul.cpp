// GroupedMatMul: each row times the matrices that it selects, as in a mixture of experts.

#include <algorithm>
#include <numeric>

#include "base/work.h"
#include "ops/common/packed_matrix.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class GroupedMatMul final : public Operator {
 public:
  explicit GroupedMatMul(const NodeContext& node) : transposed_(node.get_flag("transB")) {}

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_same_type(0, kWeights);
    context.require_type(kIndices, {DataType::Int64, DataType::Int32});
    context.require_same_type(0, kBias);
  }

  void infer_shapes(InferContext& context) const override {
    context.require_rank(0, 2);
    context.require_rank(kWeights, 3);
    context.require_rank(kIndices, 2);
    const Dims& weights = context.shape(kWeights);
    const Dims& indices = context.shape(kIndices);
    const Dim& columns = weights[transposed_ ? 1 : 2];
    context.require_shape(0, {indices[0], weights[transposed_ ? 2 : 1]}, "the input");
    context.require_shape(kBias, {weights[0], columns}, "the bias");
    context.set_shape(0, {indices[0], indices[1], columns});
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(context.shape(kIndices)) * context.shape(kWeights)[1] * context.shape(kWeights)[2];
  }

  void run(RunContext& context) const override {
    const int64_t depth = context.input(0).shape()[1];
    const int64_t selections = context.output(0).shape()[1];
    const int64_t columns = context.output(0).shape()[2];
    const IntSpan groups = selected_groups(context, context.input(kWeights).shape()[0]);
    const double* x = context.read<double>(0).data();
    const double* weights = context.read<double>(kWeights).data();
    const double* bias = context.has_input(kBias) ? context.read<double>(kBias).data() : nullptr;
    double* y = context.write<double>(0).data();
    for (int64_t i = 0; i < std::ssize(groups); ++i) {
      context.count_work(work_of(depth, columns));
      const double* row = x + i / selections * depth;
      const double* matrix = weights + groups[i] * depth * columns;
      for (int64_t column = 0; column < columns; ++column) {
        double sum = bias ? bias[groups[i] * columns + column] : 0;
        for (int64_t k = 0; k < depth; ++k)
          sum += row[k] * matrix[transposed_ ? column * depth + k : k * columns + column];
        *y++ = sum;
      }
    }
  }

  SmallInts pack(const InputInfos& inputs) override {
    const Tensor* weights = inputs.constant(kWeights);
    if (!weights || weights->type() != DataType::Float32 || weights->rank() != 3 || weights->size() == 0)
      return {};
    const int64_t depth = weights->shape()[transposed_ ? 2 : 1];
    const int64_t columns = weights->shape()[transposed_ ? 1 : 2];
    for (int64_t first = 0; first < weights->size(); first += depth * columns) {
      const void* matrix = skip_elements(DataType::Float32, weights->data(), first);
      matrices_.push_back(PackedMatrix::from_rows(matrix, depth, columns, transposed_));
    }
    return {kWeights};
  }

  Task prepare(const InferContext& /*context*/) const override {
    if (matrices_.empty()) return {};
    return Task("gemm", [this](RunContext& run) { multiply_by_groups(run); });
  }

 private:
  static constexpr size_t kWeights = 1;
  static constexpr size_t kIndices = 2;
  static constexpr size_t kBias = 3;

  static IntSpan selected_groups(RunContext& context, int64_t count) {
    const IntSpan groups = context.read<int64_t>(kIndices);
    for (const int64_t group : groups)
      require(group >= 0 && group < count, "group index {} is out of range for {} groups", group, count);
    return groups;
  }

  /// Gathers the rows that select a group, so that its matrix is read once.
  void multiply_by_groups(RunContext& context) const {
    const int64_t depth = matrices_.front().depth();
    const int64_t columns = matrices_.front().columns();
    const int64_t selections = context.output(0).shape()[1];
    const IntSpan groups = selected_groups(context, std::ssize(matrices_));
    const std::span<int64_t> order = context.scratch<int64_t>(std::ssize(groups));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t i) { return groups[i]; });
    float* rows = context.scratch<float>(checked_mul(std::ssize(order), depth)).data();
    float* products = context.scratch<float>(context.output(0).size()).data();

    for (int64_t first = 0, end = 0; first < std::ssize(order); first = end) {
      context.check_watches();
      const int64_t group = groups[order[first]];
      for (; end < std::ssize(order) && groups[order[end]] == group; ++end)
        std::copy_n(context.floats(0) + order[end] / selections * depth, depth, rows + (end - first) * depth);
      const float* bias = context.has_input(kBias) ? context.floats(kBias) + group * columns : nullptr;
      parallel_gemm(matrices_[group].product(rows, end - first, products, {.bias = bias}), context.pool());
      for (int64_t i = first; i < end; ++i)
        std::copy_n(products + (i - first) * columns, columns, context.output_floats(0) + order[i] * columns);
    }
  }

  bool transposed_;
  std::vector<PackedMatrix> matrices_;
};

}  // namespace

void register_grouped_matmul(OpRegistry& registry) {
  registry.add<GroupedMatMul>("GroupedMatMul", {.since = 29, .inputs = {3, 4}});
}

}  // namespace tercel
