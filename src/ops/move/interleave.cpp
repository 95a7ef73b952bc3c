// The internal form of a channel shuffle, which can also stand for the Concat before it and the Split after
// it. Along the last axis, it takes one float from each input in turn, `count` times, from `starts` on.

#include "kernels/interleave.h"

#include "ops/registry.h"

namespace tercel {
namespace {

class Interleave final : public Operator {
 public:
  explicit Interleave(const NodeContext& node)
      : starts_(node.get_ints("starts")), count_(node.get_int("count")) {}

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    for (size_t i = 1; i < context.input_count(); ++i) {
      shape.back() = context.shape(i).back();
      context.require_shape(i, shape, "each part that is joined along the channels");
    }
    shape.back() = count_ * std::ssize(starts_);
    context.set_shape(0, std::move(shape));
  }

  Task prepare(const InferContext& /*context*/) const override {
    return Task("interleave", [this](RunContext& context) { run(context); });
  }

  void run(RunContext& context) const override {
    const int64_t width = count_ * std::ssize(starts_);
    float* y = context.output_floats(0);
    context.pool().parallel_for(
        context.output(0).size() / width, 8 * width, [&](int64_t begin, int64_t end, int /*thread*/) {
          SmallVector<kernels::StridedRows> sources;
          for (size_t i = 0; i < starts_.size(); ++i) {
            const int64_t stride = context.input(i).shape().back();
            sources.push_back({context.floats(i) + begin * stride + starts_[i], stride});
          }
          kernels::interleave(sources, end - begin, count_, y + begin * width);
        });
  }

 private:
  std::vector<int64_t> starts_;
  int64_t count_;
};

}  // namespace

void register_interleave(OpRegistry& registry) {
  registry.add<Interleave>("Interleave", {.inputs = {2, Arity::kMany}, .domain = kInternalDomain});
}

}  // namespace tercel
