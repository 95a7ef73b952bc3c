#include <cmath>

#include "kernels/unary.h"
#include "ops/math/broadcast_loop.h"
#include "ops/math/element_task.h"
#include "ops/math/elementwise.h"

namespace tercel {
namespace {

int64_t wrapping_power(int64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (auto square = static_cast<uint64_t>(base); exponent != 0; exponent >>= 1, square *= square) {
    if ((exponent & 1) != 0) result *= square;
  }
  return static_cast<int64_t>(result);
}

/// A negative exponent gives a fraction, which is truncated as in a division.
int64_t signed_power(int64_t base, int64_t exponent) {
  if (exponent >= 0 || base == 1 || base == -1) return wrapping_power(base, exponent);
  require(base != 0, "the integer 0 is raised to the negative power {}", exponent);
  return 0;
}

std::optional<kernels::Unary> kernel_for_exponent(const Tensor* exponent) {
  if (!exponent || exponent->size() != 1) return std::nullopt;
  const double value = to_vector<double>(*exponent).front();
  if (value == 2) return kernels::Unary::Square;
  if (value == 3) return kernels::Unary::Cube;
  if (value == 0.5) return kernels::Unary::HalfPower;
  if (value == -0.5) return kernels::Unary::InverseHalfPower;
  return std::nullopt;
}

class Pow final : public Operator {
 public:
  explicit Pow(const NodeContext& node) { ignore_legacy_broadcast(node); }

  void infer_types(InferContext& context) const override {
    context.require_class(0, {TypeClass::Float, TypeClass::Signed});
    context.require_number(1);
  }
  void infer_shapes(InferContext& context) const override { context.set_shape(0, broadcast_inputs(context)); }

  void run(RunContext& context) const override {
    const TypeClass exponent = type_class(context.input(1).type());
    if (is_float(context.input(0).type()) || exponent == TypeClass::Float) {
      raise<double, double>(context, [](double base, double power) { return std::pow(base, power); });
    } else if (exponent == TypeClass::Signed) {
      raise<int64_t, int64_t>(context, signed_power);
    } else {
      raise<int64_t, uint64_t>(context, wrapping_power);
    }
  }

  Task prepare(const InferContext& context) const override {
    const std::optional<kernels::Unary> kernel = kernel_for_exponent(context.constant(1));
    if (kernel == kernels::Unary::Square && context.type(0) == DataType::Float64)
      return squaring_task(context);
    if (context.type(0) != DataType::Float32) return {};
    if (!kernel)
      return context.type(1) == DataType::Float32
                 ? element_task(*this, context, kernels::ElementFunction::Pow)
                 : Task();
    return float_map_task(context, 8, [function = *kernel](const float* x, float* y, int64_t count) {
      kernels::apply_unary(function, x, y, count);
    });
  }

 private:
  static Task squaring_task(const InferContext& context) {
    return [count = element_count(context.sizes(0)),
            multiply =
                kernels::element_loop(kernels::ElementFunction::Mul, DataType::Float64)](RunContext& run) {
      const void* x = run.input(0).data();
      multiply(std::array{x, x}.data(), run.output(0).mutable_data(), count);
    };
  }

  template <class Base, class Exponent>
  static void raise(RunContext& context, Base (*function)(Base, Exponent)) {
    binary_loop(context).transform(context.read<Base>(0).data(), context.read<Exponent>(1).data(),
                                   context.write<Base>(0).data(), function);
  }
};

}  // namespace

void register_pow(OpRegistry& registry) { add_binary<Pow>(registry, "Pow", 1, kElementwise); }

}  // namespace tercel
