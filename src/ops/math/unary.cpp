// The operator behind every entry of unary_functions.cpp.

#include "ops/common/sharing.h"
#include "ops/math/activations.h"
#include "ops/math/element_task.h"
#include "ops/math/elementwise.h"
#include "ops/math/unary_functions.h"

namespace tercel {
namespace {

class UnaryOperator final : public Operator, public SharesMemory {
 public:
  explicit UnaryOperator(const NodeContext& node)
      : function_(unary_function_of(node).value()), activation_(activation_of(node)) {}

  void infer_types(InferContext& context) const override {
    using enum UnaryFunction::Takes;
    switch (function_.takes) {
      case Floats: context.require_float(0); break;
      case SignedNumbers: context.require_class(0, {TypeClass::Float, TypeClass::Signed}); break;
      case Numbers: context.require_number(0); break;
      case Integers: context.require_integer(0); break;
      case Booleans: context.require_type(0, {DataType::Bool}); break;
    }
    if (function_.gives_boolean) context.set_type(0, DataType::Bool);
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, context.shape(0));
    if (!function_.symbolic) return;
    follow_elementwise(context,
                       [this](std::span<const Dim> x) { return std::optional(function_.symbolic(x[0])); });
  }

  void run(RunContext& context) const override {
    const DataType type = context.input(0).type();
    if (is_float(type) || !function_.integer) {
      const std::span<const double> x = context.read<double>(0);
      std::transform(x.begin(), x.end(), context.write<double>(0).begin(),
                     [this](double each) { return real(each); });
      return;
    }
    const std::span<const int64_t> x = context.read<int64_t>(0);
    std::transform(x.begin(), x.end(), context.write<int64_t>(0).begin(), [&](int64_t each) {
      return static_cast<int64_t>(function_.integer(each, each < 0 && type != DataType::UInt64));
    });
  }

  Task prepare(const InferContext& context) const override {
    if (context.output(0).type != DataType::Float32)
      return function_.loop ? element_task(*this, context, *function_.loop) : Task();
    if (activation_) return activation_task(context, *activation_);
    return float_map_task(context, 24, [this](const float* x, float* y, int64_t count) {
      kernels::apply_unary(std::get<kernels::Unary>(function_.kernel), x, y, count, function_.alpha.value,
                           function_.beta.value);
    });
  }

  Sharing sharing(const InferContext& context) const override { return in_place_for_floats(context); }

 private:
  double real(double x) const { return function_.real({x, function_.alpha.value, function_.beta.value}); }

  UnaryFunction function_;
  std::optional<kernels::Activation> activation_;
};

}  // namespace

void register_unary(OpRegistry& registry) {
  for (const UnaryFunction& function : unary_functions()) {
    const Traits traits{.elementwise = true, .rounding = function.rounding};
    registry.add<UnaryOperator>(function.name, {.since = function.since, .traits = traits});
  }
}

}  // namespace tercel
