#include <algorithm>
#include <cmath>

#include "base/work.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class CausalConvWithState final : public Operator {
 public:
  explicit CausalConvWithState(const NodeContext& node)
      : applies_silu_(node.get_choice<int>("activation", {"none", "silu", "swish"}) != 0),
        dilation_(node.opset() >= 29 ? node.get_int("dilation", 1) : 1) {
    require(dilation_ >= 1, "'dilation' is {}, but must be at least 1", dilation_);
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    context.require_rank(0, 3);
    context.require_rank(1, 3);
    const Dims& x = context.shape(0);
    const Dim& taps = context.shape(1)[2];
    require(!taps.is(0), "the kernel must have at least one element");
    const Dims state{x[0], x[1], (taps - 1) * dilation_};
    context.require_shape(1, {x[1], 1, taps}, "the weights");
    context.require_shape(2, {x[1]}, "the bias");
    context.require_shape(3, state, "the past state");
    context.set_shape(0, x);
    context.set_shape(1, state);
  }

  void run(RunContext& context) const override {
    const AxisSplit channels = split_at_axis(context.input(0).shape(), 1);
    const int64_t length = channels.inner;
    const int64_t taps = context.input(1).shape()[2];
    const int64_t kept = (taps - 1) * dilation_;
    const double* x = context.read<double>(0).data();
    const double* weights = context.read<double>(1).data();
    const double* bias = context.has_input(2) ? context.read<double>(2).data() : nullptr;
    const double* past = context.has_input(3) ? context.read<double>(3).data() : nullptr;
    double* y = context.write<double>(0).data();
    double* present = context.has_output(1) ? context.write<double>(1).data() : nullptr;
    double* padded = context.scratch<double>(checked_add(kept, length)).data();
    const double work =
        work_of(context.input(0).size(), taps) + work_of(channels.outer, channels.length, kept);
    const bool is_watched = is_long_work(work);
    context.count_work(work);
    for (int64_t line = 0; line < channels.outer * channels.length; ++line) {
      const int64_t channel = line % channels.length;
      if (is_watched) context.count_work(work_of(kept));
      for (int64_t i = 0; i < kept; ++i) padded[i] = past ? past[line * kept + i] : 0;
      std::copy_n(x + line * length, length, padded + kept);
      for (int64_t i = 0; i < length; ++i) {
        if (is_watched) context.count_work(work_of(taps));
        double sum = bias ? bias[channel] : 0;
        for (int64_t tap = 0; tap < taps; ++tap)
          sum += weights[channel * taps + tap] * padded[i + tap * dilation_];
        y[line * length + i] = applies_silu_ ? sum / (1 + std::exp(-sum)) : sum;
      }
      if (present) std::copy_n(padded + length, kept, present + line * kept);
    }
  }

 private:
  bool applies_silu_;
  int64_t dilation_;
};

}  // namespace

void register_causal_conv_with_state(OpRegistry& registry) {
  registry.add<CausalConvWithState>("CausalConvWithState",
                                    {.since = 27, .inputs = {2, 4}, .outputs = {1, 2}});
}

}  // namespace tercel
