#include "codegen/fusions/half_rounding.h"

#include <algorithm>

#include "codegen/fusions/fusions.h"
#include "optimize/match.h"
#include "tensor/access.h"

namespace tercel {
namespace {

class HalfRounding final : public StepOperator {
 public:
  explicit HalfRounding(DataType type) : type_(type) {}

  void infer_shapes(InferContext& context) const override { context.set_shape(0, context.shape(0)); }

  Task prepare(const InferContext& /*context*/) const override {
    return {kPlainKernel, [this](RunContext& run) {
              std::ranges::copy(to_vector<float>(run.input(0).cast(type_)), run.output_floats(0));
            }};
  }

 private:
  DataType type_;
};

}  // namespace

std::unique_ptr<Operator> HalfRoundingSpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<HalfRounding>(type);
}

bool fuse_half_rounding(const Node& node, Rewriter& rewriter) {
  const Node* first = is_op(node, "Cast") && gives_floats(node, rewriter)
                          ? rewriter.producer(node.inputs[0], "Cast")
                          : nullptr;
  if (!first || !is_half(rewriter.info(node.inputs[0]).type) || rewriter.constant(first->inputs[0]))
    return false;
  std::string x = first->inputs[0];
  if (rewriter.info(x).type != DataType::Float32) x = rewriter.add_cast(x, DataType::Float32);
  rewriter.add_absorbing(
      make_step(HalfRoundingSpec{rewriter.info(node.inputs[0]).type}, {x}, node.outputs[0]));
  return true;
}

}  // namespace tercel
