#include "steps/blocks/block_matmul.h"

#include "ops/linear/matmul_shape.h"

namespace tercel {
namespace {

class BlockMatMul final : public FusedOperator {
 public:
  BlockMatMul(const BlockMatMulSpec& spec, const NodeContext& node)
      : FusedOperator(spec.epilogue, node),
        layout_(spec.layout),
        in_bytes_(spec.in_bytes),
        weights_(spec.shared ? spec.shared : std::make_shared<std::optional<BlockMatrix>>()) {}

  void infer_shapes(InferContext& context) const override {
    set_product_shape(context, matmul_shape(context.shape(0), {layout_.depth, layout_.columns}));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(context.shape(0)) * layout_.columns;
  }

  SmallInts pack(const InputInfos& inputs) override {
    if (!*weights_) {
      weights_->emplace(layout_, *inputs.constant(kFusedWeights), *inputs.constant(kFusedBlockScales),
                        inputs.constant(kFusedBlockZeroPoints));
    }
    SmallInts packed = pack_channels(inputs, layout_.columns);
    packed.push_back(kFusedBlockScales);
    packed.push_back(kFusedBlockZeroPoints);
    return packed;
  }

  Task prepare(const InferContext& context) const override {
    const int64_t rows = element_count(context.output_sizes(0)) / layout_.columns;
    return Task(in_bytes_ ? "int8 blocks" : "blocks", [this, rows](RunContext& run) {
      weights_->value().multiply(run.floats(0), rows, in_bytes_, epilogue(run), run.output_floats(0), run);
    });
  }

 private:
  BlockLayout layout_;
  bool in_bytes_;
  std::shared_ptr<std::optional<BlockMatrix>> weights_;
};

}  // namespace

std::unique_ptr<Operator> BlockMatMulSpec::make(const NodeContext& node) const {
  return std::make_unique<BlockMatMul>(*this, node);
}

}  // namespace tercel
