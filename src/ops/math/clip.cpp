#include <cmath>
#include <limits>

#include "ops/math/activations.h"
#include "ops/math/elementwise.h"

namespace tercel {
namespace {

/// A bound that is NaN has no effect, and the upper bound wins if the two cross.
class Clip final : public Operator {
 public:
  explicit Clip(const NodeContext& node)
      : defaults_(default_clip_bounds(node)), activation_(activation_of(node)) {
    require(node.opset() >= 11 || node.input_count() == 1,
            "before opset 11, the bounds are the attributes 'min' and 'max'");
    if (node.opset() < 11) node.require_float(0);
  }

  void infer_types(InferContext& context) const override {
    context.require_number(0);
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    context.require_scalar(1, "the lower bound");
    context.require_scalar(2, "the upper bound");
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override {
    const DataType type = context.input(0).type();
    if (is_float(type)) return clip<double>(context, defaults_.low, defaults_.high);
    if (type == DataType::UInt64) return clip<uint64_t>(context);
    clip<int64_t>(context);
  }

  Task prepare(const InferContext& context) const override {
    if (activation_) return activation_task(context, *activation_);
    if (context.type(0) != DataType::Float32) return {};
    return [this](RunContext& run) {
      constexpr float kInfinity = std::numeric_limits<float>::infinity();
      const kernels::Activation clamp{
          kernels::Activation::Kind::Clamp,
          std::fmax(run.read_scalar(1, static_cast<float>(defaults_.low)), -kInfinity),
          std::fmin(run.read_scalar(2, static_cast<float>(defaults_.high)), kInfinity)};
      kernels::activate(clamp, run.floats(0), run.output_floats(0), run.input(0).size());
    };
  }

 private:
  template <class T>
  static void clip(RunContext& context, T default_low = std::numeric_limits<T>::lowest(),
                   T default_high = std::numeric_limits<T>::max()) {
    const T low = context.read_scalar(1, default_low);
    const T high = context.read_scalar(2, default_high);
    const std::span<const T> x = context.read<T>(0);
    std::transform(x.begin(), x.end(), context.write<T>(0).begin(),
                   [&](T each) { return std::min(std::max(each, low), high); });
  }

  ClipBounds defaults_;
  std::optional<kernels::Activation> activation_;
};

}  // namespace

void register_clip(OpRegistry& registry) {
  registry.add<Clip>("Clip", {.inputs = {1, 3}, .traits = kElementwise});
}

}  // namespace tercel
