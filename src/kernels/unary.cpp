#include "kernels/unary.h"

#include <cmath>
#include <limits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/unary.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"
#include "kernels/ranged_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec vector_softplus(Vec x) {
  const Vec small = exp_of_nonpositive(hn::Neg(hn::Abs(x)));
  return hn::Add(at_least(x, splat(0)), log_of_ratio(hn::Div(small, hn::Add(small, splat(2)))));
}

/// tanh(log(1 + e)) is n / (n + 2), for n = e (e + 2).
HWY_INLINE Vec vector_mish(Vec x) {
  const Vec e = vector_exp(at_most(x, splat(20)));
  const Vec n = hn::Mul(e, hn::Add(e, splat(2)));
  return hn::Mul(x, hn::Div(n, hn::Add(n, splat(2))));
}

HWY_INLINE Vec half_power(Vec x) {
  return hn::Abs(hn::IfThenElse(hn::Eq(x, splat(-std::numeric_limits<float>::infinity())), x, hn::Sqrt(x)));
}

HWY_INLINE Vec vector_expm1(Vec x) {
  const auto fast = [](Vec v) HWY_ATTR { return bounded_expm1(v); };
  return within(kFloats, at_least(x, splat(-20)), -20, 87, fast, std::expm1);
}

/// Highway's own ends at 39,000, which the phase of a few seconds of speech passes.
template <bool kIsCosine>
HWY_INLINE Vec vector_sine(Vec x) {
  const auto fast = [](Vec v) HWY_ATTR {
    if (!HWY_NATIVE_FMA) return kIsCosine ? hn::Cos(kFloats, v) : hn::Sin(kFloats, v);
    // v = n pi + r, where n is whole for the sine, and a half short of that for the cosine.
    const Vec shift = splat(kIsCosine ? 0.5F : 0);
    const Vec rounder = splat(0x1.8p23F);
    const Vec rounded = hn::Add(hn::MulAdd(v, splat(0.318309886F), shift), rounder);
    const Vec n = hn::Sub(hn::Sub(rounded, rounder), shift);
    Vec r = v;
    for (const float part_of_pi : {0x1.921FB6p1F, -0x1.777A5Cp-24F, -0x1.EE59DAp-49F})
      r = hn::NegMulAdd(n, splat(part_of_pi), r);
    const Vec square = hn::Mul(r, r);
    // (sin r - r) / r^3 for |r| <= 1.7
    const Vec rest = polynomial(square, -0.166666666F, 0.00833332902F, -0.000198406131F, 2.75131474e-06F,
                                -2.36869275e-08F);
    const Vec sign = hn::BitCast(kFloats, hn::ShiftLeft<31>(hn::BitCast(kInts, rounded)));
    return hn::Xor(hn::Mul(r, hn::MulAdd(square, rest, splat(1))), sign);
  };
  constexpr float kLimit = HWY_NATIVE_FMA ? 0x1p20F : 64;
  using Function = double (*)(double);
  return within(kFloats, x, -kLimit, kLimit, fast, kIsCosine ? Function{std::cos} : Function{std::sin});
}

template <Unary kFunction>
HWY_INLINE Vec highway_result(Vec x) {
  using enum Unary;
  // The square of a larger one would overflow.
  constexpr float kLarge = 1e18F;
  constexpr float kBelowOne = 0x1.FFFFFEp-1F;
  const auto fast = [](Vec v) HWY_ATTR {
    if constexpr (kFunction == Asin) return hn::Asin(kFloats, v);
    if constexpr (kFunction == Acos) return hn::Acos(kFloats, v);
    if constexpr (kFunction == Atan) return hn::Atan(kFloats, v);
    if constexpr (kFunction == Sinh) return hn::Sinh(kFloats, v);
    if constexpr (kFunction == Asinh) return hn::Asinh(kFloats, v);
    if constexpr (kFunction == Acosh) return hn::Acosh(kFloats, v);
    if constexpr (kFunction == Atanh) return hn::Atanh(kFloats, v);
    if constexpr (kFunction == Log1p) return hn::Log1p(kFloats, v);
    if constexpr (kFunction == Cosh) {
      const Vec power = vector_exp(hn::Abs(v));
      return hn::MulAdd(power, splat(0.5F), hn::Div(splat(0.5F), power));
    }
  };
  if constexpr (kFunction == Asin) return within(kFloats, x, -1, 1, fast, std::asin);
  if constexpr (kFunction == Acos) return within(kFloats, x, -1, 1, fast, std::acos);
  if constexpr (kFunction == Atan) return within(kFloats, x, -kLarge, kLarge, fast, std::atan);
  if constexpr (kFunction == Sinh) return within(kFloats, x, -87, 87, fast, std::sinh);
  if constexpr (kFunction == Cosh) return within(kFloats, x, -87, 87, fast, std::cosh);
  if constexpr (kFunction == Asinh) return within(kFloats, x, -kLarge, kLarge, fast, std::asinh);
  if constexpr (kFunction == Acosh) return within(kFloats, x, 1, kLarge, fast, std::acosh);
  if constexpr (kFunction == Atanh) return within(kFloats, x, -kBelowOne, kBelowOne, fast, std::atanh);
  if constexpr (kFunction == Log1p) return within(kFloats, x, -kBelowOne, kLarge, fast, std::log1p);
  return x;
}

template <Unary kFunction>
HWY_INLINE Vec unary_result(Vec x, Vec alpha, Vec beta) {
  switch (kFunction) {
    case Unary::Elu: {
      const Vec below = hn::Mul(alpha, bounded_expm1(clamp(x, splat(-20), splat(0))));
      return hn::Mul(beta, hn::IfThenElse(hn::Lt(x, splat(0)), below, x));
    }
    case Unary::Softplus: return vector_softplus(x);
    case Unary::Mish: return vector_mish(x);
    case Unary::Softsign: return hn::Div(x, hn::Add(hn::Abs(x), splat(1)));
    case Unary::Log: return vector_log(x);
    case Unary::Floor: return hn::Floor(x);
    case Unary::Ceil: return hn::Ceil(x);
    case Unary::Round: {
      // Highway's portable Round is wrong next to a half; a sum that has no room for a fraction is not.
      const Vec whole = splat(0x1p23F);
      const Vec rounded = hn::CopySignToAbs(hn::Sub(hn::Add(hn::Abs(x), whole), whole), x);
      return hn::IfThenElse(hn::Lt(hn::Abs(x), whole), rounded, x);
    }
    case Unary::Square: return hn::Mul(x, x);
    case Unary::Cube: return hn::Mul(hn::Mul(x, x), x);
    case Unary::HalfPower: return half_power(x);
    case Unary::InverseHalfPower: return hn::Div(splat(1), half_power(x));
    case Unary::Sign: return hn::IfThenElse(hn::Gt(hn::Abs(x), splat(0)), hn::CopySignToAbs(splat(1), x), x);
    case Unary::Threshold: return hn::IfThenElseZero(hn::Gt(x, alpha), x);
    case Unary::Shrink:
      return hn::IfThenElse(hn::Lt(x, hn::Neg(alpha)), hn::Add(x, beta),
                            hn::IfThenElseZero(hn::Gt(x, alpha), hn::Sub(x, beta)));
    case Unary::Celu: {
      const Vec below = hn::Mul(alpha, vector_expm1(hn::Div(at_most(x, splat(0)), alpha)));
      return hn::IfThenElse(hn::Gt(x, splat(0)), x, below);
    }
    case Unary::Expm1: return vector_expm1(x);
    case Unary::Sin: return vector_sine<false>(x);
    case Unary::Cos: return vector_sine<true>(x);
    case Unary::Tan: return hn::Div(vector_sine<false>(x), vector_sine<true>(x));
    default: return highway_result<kFunction>(x);
  }
}

/// The functions from Celu on are long enough to keep the processor busy one vector at a time.
template <size_t... kIndex>
constexpr auto unary_loops(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{map_vectors<unary_result<Unary{kIndex}>, (Unary{kIndex} < Unary::Celu ? 4 : 1)>...};
}

}  // namespace

void apply_unary(Unary function, const float* x, float* y, int64_t count, float alpha, float beta) {
  static constexpr auto kLoops =
      unary_loops(std::make_index_sequence<static_cast<size_t>(Unary::Atanh) + 1>());
  kLoops[static_cast<size_t>(function)](x, y, count, alpha, beta);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(apply_unary);

void apply_unary(Unary function, const float* x, float* y, std::int64_t count, float alpha, float beta) {
  HWY_DYNAMIC_DISPATCH(apply_unary)(function, x, y, count, alpha, beta);
}

}  // namespace tercel::kernels
#endif
