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

  Task prepare(const InferContext& context) const override {
    if (context.type(0) == DataType::UInt8)
      return Task("interleave", [this](RunContext& run) { interleave(run, run.output_bytes(0)); });
    return Task("interleave", [this](RunContext& run) { interleave(run, run.output_floats(0)); });
  }

 private:
  template <class T>
  void interleave(RunContext& context, T* y) const {
    const int64_t width = count_ * std::ssize(starts_);
    context.pool().parallel_for(
        context.output(0).size() / width, 2 * sizeof(T) * width,
        [&](int64_t begin, int64_t end, int /*thread*/) {
          SmallVector<kernels::StridedRows> sources;
          for (size_t i = 0; i < starts_.size(); ++i) {
            const int64_t stride = context.input(i).shape().back();
            sources.push_back(
                {static_cast<const T*>(context.input(i).data()) + begin * stride + starts_[i], stride});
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
