#include <cmath>
#include <limits>

#include "ops/math/activations.h"
#include "ops/math/element_task.h"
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
    if (context.type(0) != DataType::Float32) return loop_task(context);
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
  Task loop_task(const InferContext& context) const {
    if (context.has_input(1) && context.has_input(2))
      return loop_task(context, kernels::ElementFunction::Clip, {1, 2});
    // For floats, a missing bound is the largest finite number, and a NaN is no bound.
    if (is_float(context.type(0))) return {};
    if (context.has_input(1)) return loop_task(context, kernels::ElementFunction::Max, {1});
    return context.has_input(2) ? loop_task(context, kernels::ElementFunction::Min, {2}) : Task();
  }

  static Task loop_task(const InferContext& context, kernels::ElementFunction function,
                        const SmallInts& bounds) {
    const kernels::ElementLoop loop = kernels::element_loop(function, context.type(0));
    if (!loop) return {};
    std::vector<BroadcastElementLoop::Operand> inputs(1 + bounds.size(), {context.type(0)});
    inputs[0].shape = context.sizes(0);
    return [bounds, all = BroadcastElementLoop(loop, inputs[0], inputs)](RunContext& run) {
      all.run(run.pool(), {run.input(0).data(), run.input(bounds[0]).data(), run.input(bounds.back()).data()},
              run.output(0).mutable_data());
    };
  }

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
