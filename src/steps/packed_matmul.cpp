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
      : FusedOperator(spec.epilogue, node),
        transposed_(spec.transposed),
        depth_(spec.depth(node)),
        columns_(spec.columns(node)),
        weights_(spec.shared ? spec.shared : std::make_shared<PackedMatrix>()) {}

  void infer_shapes(InferContext& context) const override {
    Dims shape = matmul_shape(context.shape(0), {depth_, columns_});
    require_broadcasts_to(context, kFusedResidual, shape, "the value added to the result");
    set_output_shape(context, std::move(shape));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(context.shape(0)) * columns_;
  }

  SmallInts pack(const InputInfos& inputs) override {
    if (weights_->columns() == 0) {
      *weights_ =
          pack_weights(matrix_in_rows(inputs.constant(kFusedWeights)->data(), depth_, columns_, transposed_));
    }
    overrun_ = overrun(depth_);
    return pack_channels(inputs, columns_);
  }

  Task prepare(const InferContext& context) const override {
    if (context.has_input(kFusedResidual) && context.shape(kFusedResidual) != context.output(0).shape)
      return prepare_for_short_residual(context.sizes(kFusedResidual), context.output_sizes(0));
    const kernels::Gemm sizes =
        weights_->product(nullptr, element_count(context.output_sizes(0)) / columns_, nullptr);
    return Task(kernel_name("gemm"), [this, sizes](RunContext& run) { multiply(run, sizes); });
  }

 private:
  /// To copy `problem` is quicker than to fill it in, which a small layer would notice.
  [[gnu::flatten]] void multiply(RunContext& run, kernels::Gemm problem) const {
    problem.a.data = left_side(run);
    problem.c = output_at(run);
    problem.epilogue = epilogue(run);
    parallel_gemm(problem, run.pool());
  }

  const void* left_side(RunContext& context) const {
    if (overrun_ == 0) return context.bytes(0);
    uint8_t* copy = context.scratch<uint8_t>(context.input(0).size() + overrun_).data();
    std::copy_n(context.bytes(0), context.input(0).size(), copy);
    return copy;
  }

  /// Repeats the residual into the output, and adds to that.
  Task prepare_for_short_residual(const Shape& residual, const Shape& shape) const {
    const StridedCopy repeat(DataType::Float32,
                             CopyLayout::reading(shape, broadcast_strides(residual, shape)));
    return Task(kernel_name("gemm"), [this, repeat, rows = element_count(shape) / columns_](RunContext& run) {
      float* output = run.output_floats(0);
      repeat(run.floats(kFusedResidual), output, run.pool());
      kernels::Epilogue finish = epilogue(run);
      finish.residual = output;
      parallel_gemm(weights_->product(left_side(run), rows, output, finish), run.pool());
    });
  }

  bool transposed_;
  int64_t depth_;
  int64_t columns_;
  int64_t overrun_ = 0;
  std::shared_ptr<PackedMatrix> weights_;
};

}  // namespace

std::unique_ptr<Operator> MatMulSpec::make(const NodeContext& node) const {
  return std::make_unique<PackedMatMul>(*this, node);
}

}  // namespace tercel
