#include "steps/byte_steps.h"

#include "kernels/int8/elementwise.h"
#include "ops/common/broadcast.h"
#include "ops/common/sharing.h"
#include "ops/math/broadcast_loop.h"

namespace tercel {
namespace {

class ByteStep : public StepOperator, public SharesMemory {
 public:
  Sharing sharing(const InferContext& /*context*/) const override { return {Sharing::Kind::InPlace}; }
};

class TableStep final : public ByteStep {
 public:
  explicit TableStep(const TableSpec& spec) : spec_(spec) {}

  void infer_types(InferContext& context) const override { context.set_type(0, spec_.result); }
  void infer_shapes(InferContext& context) const override { context.set_shape(0, context.shape(0)); }

  Task prepare(const InferContext& /*context*/) const override {
    return Task("int8", [this](RunContext& run) {
      const uint8_t* x = run.bytes(0);
      uint8_t* y = run.output_bytes(0);
      run.pool().parallel_for(run.input(0).size(), 2, [&](int64_t begin, int64_t end, int /*thread*/) {
        kernels::look_up(spec_.table, x + begin, y + begin, end - begin);
      });
    });
  }

 private:
  TableSpec spec_;
};

class ByteBinaryStep final : public ByteStep {
 public:
  explicit ByteBinaryStep(const kernels::ByteBinary& binary) : binary_(binary) {}

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, broadcast_shapes(context.shape(0), context.shape(1)));
  }

  Task prepare(const InferContext& context) const override {
    const BroadcastLoop loop(context.output_sizes(0), {context.sizes(0), context.sizes(1)});
    return Task("int8", [this, loop](RunContext& run) {
      uint8_t* y = run.output_bytes(0);
      loop.run(run.pool(), [&](const BroadcastBlock& block) {
        kernels::combine(binary_, block, run.bytes(0), run.bytes(1), y);
      });
    });
  }

 private:
  kernels::ByteBinary binary_;
};

}  // namespace

std::unique_ptr<Operator> TableSpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<TableStep>(*this);
}

std::unique_ptr<Operator> ByteBinarySpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<ByteBinaryStep>(binary);
}

}  // namespace tercel
