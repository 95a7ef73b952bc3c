#include "steps/channel_interleave.h"

#include "kernels/interleave.h"

namespace tercel {
namespace {

class Interleave final : public StepOperator {
 public:
  explicit Interleave(const InterleaveSpec& spec) : starts_(spec.starts), count_(spec.count) {}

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
    return Task("interleave", [this](RunContext& context) { interleave(context); });
  }

 private:
  void interleave(RunContext& context) const {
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

  std::vector<int64_t> starts_;
  int64_t count_;
};

}  // namespace

std::unique_ptr<Operator> InterleaveSpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<Interleave>(*this);
}

}  // namespace tercel
