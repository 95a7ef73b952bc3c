#include "steps/packed_matmul.h"

#include "ops/common/broadcast.h"
#include "ops/common/packed_matrix.h"
#include "ops/common/strided_copy.h"
#include "ops/linear/matmul_shape.h"

namespace tercel {
namespace {

class PackedMatMul final : public FusedOperator {
 public:
  PackedMatMul(const MatMulSpec& spec, const NodeContext& node)
      : FusedOperator(spec.epilogue),
        transposed_(spec.transposed),
        depth_(spec.depth(node)),
        columns_(spec.columns(node)) {}

  void infer_shapes(InferContext& context) const override {
    Dims shape = matmul_shape(context.shape(0), {depth_, columns_});
    require_broadcasts_to(context, kFusedResidual, shape, "the value added to the result");
    set_output_shape(context, std::move(shape));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(context.shape(0)) * columns_;
  }

  SmallInts pack(const InputInfos& inputs) override {
    weights_ = PackedMatrix::from_rows(inputs.constant(kFusedWeights)->data(), depth_, columns_, transposed_);
    return pack_bias(inputs, columns_);
  }

  Task prepare(const InferContext& context) const override {
    if (context.has_input(kFusedResidual) && context.shape(kFusedResidual) != context.output(0).shape)
      return prepare_for_short_residual(context.sizes(kFusedResidual), context.output_sizes(0));
    return Task("gemm", [this, rows = element_count(context.output_sizes(0)) / columns_](RunContext& run) {
      parallel_gemm(weights_.product(run.floats(0), rows, run.output_floats(0), epilogue(run)), run.pool());
    });
  }

 private:
  /// Repeats the residual into the output, and adds to that.
  Task prepare_for_short_residual(const Shape& residual, const Shape& shape) const {
    const StridedCopy repeat(DataType::Float32,
                             CopyLayout::reading(shape, broadcast_strides(residual, shape)));
    return Task("gemm", [this, repeat, rows = element_count(shape) / columns_](RunContext& run) {
      float* output = run.output_floats(0);
      repeat(run.floats(kFusedResidual), output, run.pool());
      kernels::Epilogue finish = epilogue(run);
      finish.residual = output;
      parallel_gemm(weights_.product(run.floats(0), rows, output, finish), run.pool());
    });
  }

  bool transposed_;
  int64_t depth_;
  int64_t columns_;
  PackedMatrix weights_;
};

}  // namespace

std::unique_ptr<Operator> MatMulSpec::make(const NodeContext& node) const {
  return std::make_unique<PackedMatMul>(*this, node);
}

}  // namespace tercel
