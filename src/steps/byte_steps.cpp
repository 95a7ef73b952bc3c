#include "steps/byte_steps.h"

#include "base/work.h"
#include "kernels/int8/elementwise.h"
#include "ops/common/broadcast.h"
#include "ops/common/sharing.h"
#include "ops/math/broadcast_loop.h"

namespace tercel {
namespace {

class ByteStep : public StepOperator, public SharesMemory {
 public:
  Sharing sharing(const InferContext& /*context*/) const override { return {Sharing::Kind::InPlace}; }

 protected:
  /// All of a band task but how it computes, if input 0 is an image of the result's shape.
  static std::optional<BandTask> band_geometry(const InferContext& context) {
    constexpr int kElementCost = 4;
    const Shape shape = context.output_sizes(0);
    if (shape.size() != 4 || context.sizes(0) != shape) return std::nullopt;
    const int64_t line = shape[2] * shape[3];
    return BandTask{.images = shape[0],
                    .vertical = {.input = shape[1], .output = shape[1]},
                    .input_image = shape[1] * line,
                    .input_line = line,
                    .output_line = line,
                    .line_cost = work_of(kElementCost, line)};
  }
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

  std::optional<BandTask> prepare_bands(const InferContext& context) const override {
    std::optional<BandTask> task = band_geometry(context);
    if (!task) return task;
    task->compute = [this, line = task->output_line](const RunContext& /*run*/, const Band& band) {
      kernels::look_up(spec_.table, static_cast<const uint8_t*>(band.x), static_cast<uint8_t*>(band.y),
                       band.vertical.output * line);
    };
    return task;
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

  /// For a gate, which has one value for each image and channel. The convolution after it then reads its
  /// result from the cache.
  std::optional<BandTask> prepare_bands(const InferContext& context) const override {
    std::optional<BandTask> task = band_geometry(context);
    const Shape x = context.sizes(0);
    if (!task || context.sizes(1) != Shape{x[0], 1, 1, x[3]}) return std::nullopt;
    task->compute = [this, height = x[1], width = x[2], channels = x[3]](const RunContext& run,
                                                                         const Band& band) {
      const BroadcastBlock block{.inputs = {{{.row_stride = channels, .step = 1},
                                             {.start = band.first_line / height * channels, .step = 1}}},
                                 .rows = band.vertical.output * width,
                                 .columns = channels};
      kernels::combine(binary_, block, static_cast<const uint8_t*>(band.x), run.bytes(1),
                       static_cast<uint8_t*>(band.y));
    };
    return task;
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
