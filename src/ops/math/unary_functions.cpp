#include "ops/math/unary_functions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace tercel {
namespace {

using UnaryArgs = UnaryFunction::Arguments;

double real_softplus(UnaryArgs a) { return std::max(a.x, 0.0) + std::log1p(std::exp(-std::abs(a.x))); }
double real_hard_sigmoid(UnaryArgs a) { return std::clamp(a.alpha * a.x + a.beta, 0.0, 1.0); }
double real_elu(UnaryArgs a) { return a.beta * (a.x < 0 ? a.alpha * std::expm1(a.x) : a.x); }
double real_celu(UnaryArgs a) { return a.x > 0 ? a.x : a.alpha * std::expm1(a.x / a.alpha); }
double real_shrink(UnaryArgs a) { return a.x < -a.alpha ? a.x + a.beta : a.x > a.alpha ? a.x - a.beta : 0; }
double real_sign(UnaryArgs a) { return a.x > 0 ? 1 : a.x < 0 ? -1 : a.x; }
double real_is_inf(UnaryArgs a) { return std::isinf(a.x) ? (a.x > 0 ? a.alpha : a.beta) : 0; }

/// The bound makes the value at minus infinity the limit, 0.
double real_gelu(UnaryArgs a) { return std::max(a.x, -1e3) * 0.5 * std::erfc(-a.x / std::numbers::sqrt2); }

double real_gelu_tanh(UnaryArgs a) {
  const double inner = std::sqrt(2 / std::numbers::pi) * (a.x + 0.044715 * a.x * a.x * a.x);
  return a.x / (1 + std::exp(-2 * inner));
}

/// For a function with a step, a pole or an end to its domain.
constexpr UnaryFunction steep(UnaryFunction function) {
  function.rounding = Traits::Rounding::Magnifies;
  return function;
}

constexpr UnaryFunction looped(kernels::ElementFunction loop, UnaryFunction function) {
  function.loop = loop;
  return function;
}

}  // namespace

// NOLINTNEXTLINE(readability-function-size): it is one table.
std::span<const UnaryFunction> unary_functions() {
  using Kind = kernels::Activation::Kind;
  using kernels::Unary;
  using Loop = kernels::ElementFunction;
  using enum UnaryFunction::Takes;
  using A = UnaryArgs;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static constexpr auto kTable = std::to_array<UnaryFunction>({
      looped(Loop::Abs, {"Abs",
                         1,
                         [](A a) { return std::abs(a.x); },
                         Kind::Abs,
                         {},
                         {},
                         Numbers,
                         [](uint64_t x, bool negative) { return negative ? -x : x; }}),
      looped(Loop::Neg, {"Neg",
                         1,
                         [](A a) { return -a.x; },
                         Kind::Negate,
                         {},
                         {},
                         SignedNumbers,
                         [](uint64_t x, bool) { return -x; },
                         [](const Dim& x) { return x * -1; }}),
      steep(looped(Loop::Sign, {"Sign", 9, real_sign, Unary::Sign, {}, {}, Numbers})),
      steep(looped(Loop::Floor, {"Floor", 1, [](A a) { return std::floor(a.x); }, Unary::Floor})),
      steep(looped(Loop::Ceil, {"Ceil", 1, [](A a) { return std::ceil(a.x); }, Unary::Ceil})),
      steep({"Round", 11, [](A a) { return std::rint(a.x); }, Unary::Round}),
      steep({"Reciprocal", 1, [](A a) { return 1 / a.x; }, Kind::Reciprocal}),
      steep(looped(Loop::Sqrt, {"Sqrt", 1, [](A a) { return std::sqrt(a.x); }, Kind::Sqrt})),
      looped(Loop::Exp, {"Exp", 1, [](A a) { return std::exp(a.x); }, Kind::Exp}),
      steep(looped(Loop::Log, {"Log", 1, [](A a) { return std::log(a.x); }, Unary::Log})),
      {"Expm1", 29, [](A a) { return std::expm1(a.x); }, Unary::Expm1},
      steep({"Log1p", 29, [](A a) { return std::log1p(a.x); }, Unary::Log1p}),
      {"Erf", 9, [](A a) { return std::erf(a.x); }, Kind::Erf, {}, {}, Numbers},

      looped(Loop::Sin, {"Sin", 7, [](A a) { return std::sin(a.x); }, Unary::Sin}),
      looped(Loop::Cos, {"Cos", 7, [](A a) { return std::cos(a.x); }, Unary::Cos}),
      {"Tan", 7, [](A a) { return std::tan(a.x); }, Unary::Tan},
      steep({"Asin", 7, [](A a) { return std::asin(a.x); }, Unary::Asin}),
      steep({"Acos", 7, [](A a) { return std::acos(a.x); }, Unary::Acos}),
      {"Atan", 7, [](A a) { return std::atan(a.x); }, Unary::Atan},
      {"Sinh", 9, [](A a) { return std::sinh(a.x); }, Unary::Sinh},
      {"Cosh", 9, [](A a) { return std::cosh(a.x); }, Unary::Cosh},
      looped(Loop::Tanh, {"Tanh", 1, [](A a) { return std::tanh(a.x); }, Kind::Tanh}),
      {"Asinh", 9, [](A a) { return std::asinh(a.x); }, Unary::Asinh},
      steep({"Acosh", 9, [](A a) { return std::acosh(a.x); }, Unary::Acosh}),
      steep({"Atanh", 9, [](A a) { return std::atanh(a.x); }, Unary::Atanh}),

      looped(Loop::Relu, {"Relu",
                          1,
                          [](A a) { return std::max(a.x, 0.0); },
                          Kind::Clamp,
                          {"", 0},
                          {"", kInfinity},
                          SignedNumbers,
                          [](uint64_t x, bool negative) { return negative ? 0 : x; }}),
      {"LeakyRelu", 1, [](A a) { return a.x < 0 ? a.alpha * a.x : a.x; }, Kind::LeakyRelu, {"alpha", 0.01F}},
      steep({"ThresholdedRelu",
             10,
             [](A a) { return a.x > a.alpha ? a.x : 0; },
             Unary::Threshold,
             {"alpha", 1}}),
      {"Elu", 1, real_elu, Unary::Elu, {"alpha", 1}, {"", 1}},
      {"Selu", 1, real_elu, Unary::Elu, {"alpha", 1.6732632F}, {"gamma", 1.050701F}},
      {"Celu", 12, real_celu, Unary::Celu, {"alpha", 1}},
      {"Gelu", 20, real_gelu, Kind::Gelu},
      looped(Loop::Sigmoid, {"Sigmoid", 1, [](A a) { return 1 / (1 + std::exp(-a.x)); }, Kind::Sigmoid}),
      {"HardSigmoid", 1, real_hard_sigmoid, Kind::HardSigmoid, {"alpha", 0.2F}, {"beta", 0.5F}},
      {"Swish", 24, [](A a) { return a.x / (1 + std::exp(-a.alpha * a.x)); }, Kind::Swish, {"alpha", 1}},
      {"HardSwish",
       14,
       [](A a) { return a.x * real_hard_sigmoid({a.x, 1.0 / 6, 0.5}); },
       Kind::HardSwish,
       {"", 1.0F / 6},
       {"", 0.5F}},
      {"Softplus", 1, real_softplus, Unary::Softplus},
      {"Mish", 18, [](A a) { return a.x * std::tanh(real_softplus(a)); }, Unary::Mish},
      {"Softsign", 1, [](A a) { return a.x / (1 + std::abs(a.x)); }, Unary::Softsign},
      steep({"Shrink", 9, real_shrink, Unary::Shrink, {"lambd", 0.5F}, {"bias", 0}, Numbers}),

      {.name = "IsNaN",
       .since = 9,
       .real = [](A a) { return std::isnan(a.x) ? 1.0 : 0.0; },
       .gives_boolean = true,
       .loop = Loop::IsNaN},
      {.name = "IsInf",
       .since = 10,
       .real = real_is_inf,
       .alpha = {"detect_positive", 1},
       .beta = {"detect_negative", 1},
       .gives_boolean = true,
       .loop = Loop::IsInf},
      {.name = "Not",
       .takes = Booleans,
       .integer = [](uint64_t x, bool) { return x ^ 1; },
       .symbolic = [](const Dim& x) { return 1 - x; },
       .loop = Loop::Not},
      {.name = "BitwiseNot",
       .since = 18,
       .takes = Integers,
       .integer = [](uint64_t x, bool) { return ~x; },
       .loop = Loop::BitwiseNot},
  });
  return kTable;
}

std::optional<UnaryFunction> unary_function_of(const NodeContext& node) {
  const std::span<const UnaryFunction> table = unary_functions();
  const auto entry = std::find_if(table.begin(), table.end(), [&](const UnaryFunction& each) {
    return each.name == node.node().op_type;
  });
  if (entry == table.end() || !node.node().domain.empty()) return std::nullopt;

  UnaryFunction function = *entry;
  for (UnaryFunction::Parameter* parameter : {&function.alpha, &function.beta}) {
    if (!parameter->name.empty()) parameter->value = node.get_float(parameter->name, parameter->value);
  }
  if (function.name == "IsInf" && (function.alpha.value == 0 || function.beta.value == 0))
    function.loop.reset();
  enum class Approximation { None, Tanh };
  if (function.name == "Gelu" &&
      node.get_choice<Approximation>("approximate", {"none", "tanh"}) == Approximation::Tanh) {
    function.real = real_gelu_tanh;
    function.kernel = kernels::Activation::Kind::GeluTanh;
  }
  return function;
}

}  // namespace tercel
