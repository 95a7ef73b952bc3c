#include <algorithm>

#include "base/work.h"
#include "kernels/axis_loops.h"
#include "ops/common/packed_matrix.h"
#include "ops/linear/matmul_shape.h"
#include "ops/linear/typed_products.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class MatMul final : public Operator {
 public:
  void infer_types(InferContext& context) const override {
    context.require_number(0);
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, matmul_shape(context.shape(0), context.shape(1)));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(context.output(0).shape.value_or(Dims())) * context.shape(0).back();
  }

  void run(RunContext& context) const override {
    // Unsigned arithmetic wraps, and gives the low bits of a signed product too.
    if (is_float(context.input(0).type())) {
      multiply<double>(context);
    } else {
      multiply<uint64_t>(context);
    }
  }

  /// For a right-hand side that is not constant, and so is packed in each run.
  Task prepare(const InferContext& context) const override {
    const MatMulBatch batch(context.sizes(0), context.sizes(1));
    if (batch.depth == 0) return {};
    // Packing does not pay for a product with a vector.
    if (context.type(0) != DataType::Float32 || batch.rows == 1 || batch.columns == 1)
      return with_product_type(context.type(0), [&]<class T>(T) { return typed_task<T>(batch); });
    const kernels::MatrixSource layout{
        .depth = batch.depth, .columns = batch.columns, .depth_stride = batch.columns, .column_stride = 1};
    const int64_t packed_floats = round_up(kernels::packed_floats(layout), kAlignment / sizeof(float));

    return Task("gemm", [batch, layout, packed_floats, count = batch.count()](RunContext& run) {
      WatchedPool& pool = run.pool();
      const bool shares_batch =
          count >= 2 * int64_t{pool.threads()} && !is_long_product(work_of(2, batch.rows, packed_floats));
      float* packed = run.scratch<float>(packed_floats * (shares_batch ? pool.threads() : 1)).data();
      float* c = run.output_floats(0);
      const auto pack_problem = [&](int64_t i, float* panels) {
        kernels::MatrixSource source = layout;
        source.data = run.floats(1) + batch.b_offset(i);
        kernels::pack_matrix(source, panels);
        return kernels::Gemm{.a = {run.floats(0) + batch.a_offset(i), batch.rows, batch.depth, batch.depth},
                             .packed_b = panels,
                             .columns = batch.columns,
                             .c = c + i * batch.rows * batch.columns,
                             .c_stride = batch.columns};
      };
      if (!shares_batch) {
        for (int64_t i = 0; i < count; ++i) parallel_gemm(pack_problem(i, packed), pool);
        return;
      }
      pool.parallel_for(count, 2 * (batch.rows + 4) * packed_floats,
                        [&](int64_t begin, int64_t end, int thread) {
                          for (int64_t i = begin; i < end; ++i) {
                            kernels::gemm(pack_problem(i, packed + thread * packed_floats), 0, batch.rows, 0,
                                          batch.columns);
                          }
                        });
    });
  }

 private:
  template <class T>
  static Task typed_task(const MatMulBatch& batch) {
    return Task("product", [batch](RunContext& run) {
      if (std::is_same_v<T, uint64_t> && has_small_sums(run, batch)) {
        return multiply_in_place<uint32_t>(batch, run.read<int32_t>(0).data(), run.read<int32_t>(1).data(),
                                           run.write<int32_t>(0).data(), run.pool());
      }
      multiply_in_place<T>(batch, run.input(0).data(), run.input(1).data(), run.output(0).mutable_data(),
                           run.pool());
    });
  }

  /// Few processors multiply vectors of 64-bit integers quickly, and most such tensors hold small numbers.
  static bool has_small_sums(RunContext& run, const MatMulBatch& batch) {
    constexpr int64_t kFewUses = 8;
    if (run.input(0).type() != DataType::Int64 || std::min(batch.rows, batch.columns) < kFewUses)
      return false;
    const auto largest = [&, &loops =
                                 std::get<kernels::AxisLoops<int64_t>>(kernels::all_axis_loops())](size_t i) {
      const std::span<const int64_t> x = run.read<int64_t>(i);
      return std::max(work_of(loops.greatest(x.data(), std::ssize(x))),
                      -work_of(loops.least(x.data(), std::ssize(x))));
    };
    return work_of(largest(0), largest(1), batch.depth) < 0x1p31;
  }

  template <class T>
  static void multiply_in_place(const MatMulBatch& batch, const void* a, const void* b, void* c,
                                WatchedPool& pool) {
    const auto product_of = [&](int64_t i) -> kernels::TypedProduct<T> {
      return {{static_cast<const T*>(a) + batch.a_offset(i), batch.depth, 1},
              {static_cast<const T*>(b) + batch.b_offset(i), batch.columns, 1},
              {static_cast<T*>(c) + i * batch.rows * batch.columns, batch.columns, 1},
              batch.rows,
              batch.depth,
              batch.columns};
    };
    parallel_typed_products<T>(batch.count(), product_of, pool);
  }

  template <class T>
  static void multiply(RunContext& context) {
    const MatMulBatch batch(context.input(0).shape(), context.input(1).shape());
    const T* a = context.read<T>(0).data();
    const T* b = context.read<T>(1).data();
    batch.multiply(a, b, context.write<T>(0).data(), context.pool());
  }
};

}  // namespace

void register_matmul(OpRegistry& registry) {
  registry.add<MatMul>("MatMul", {.inputs = {2}, .traits = kHidesRounding});
}

}  // namespace tercel
