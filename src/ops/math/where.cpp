#include "ops/math/element_task.h"
#include "ops/math/elementwise.h"

namespace tercel {
namespace {

class Where final : public Operator {
 public:
  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::Bool});
    context.require_same_type(1, 2);
    context.set_type(0, context.type(1));
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, broadcast_inputs(context));
    follow_elementwise(context, [](std::span<const Dim> operands) -> std::optional<Dim> {
      if (operands[0].known() || operands[1] == operands[2]) return operands[operands[0].is(0) ? 2 : 1];
      return std::nullopt;
    });
  }

  void run(RunContext& context) const override {
    const DataType type = context.output(0).type();
    const BroadcastLoop loop(context.output(0).shape(),
                             {context.input(0).shape(), context.input(1).shape(), context.input(2).shape()});
    loop.run([&](const BroadcastBlock& block) {
      for (int64_t row = 0; row < block.rows; ++row) {
        for (int64_t i = 0; i < block.columns; ++i) {
          const size_t chosen = context.bytes(0)[block.inputs[0].at(row, i)] != 0 ? 1 : 2;
          copy_elements(type,
                        skip_elements(type, context.input(chosen).data(), block.inputs[chosen].at(row, i)),
                        skip_elements(type, context.output(0).mutable_data(), block.output_at(row) + i), 1);
        }
      }
    });
  }

  Task prepare(const InferContext& context) const override {
    return element_task(*this, context, kernels::ElementFunction::Where);
  }
};

}  // namespace

void register_where(OpRegistry& registry) {
  registry.add<Where>("Where", {.since = 9, .inputs = {3}, .traits = kElementwise});
}

}  // namespace tercel
