// Exponentials and their relatives on vectors, to a few units in the last place. NaN always stays NaN.
// The coefficients are weighted minimax fits on the ranges that their comments give.
#if defined(TERCEL_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_MATH_INL_H
#undef TERCEL_KERNELS_MATH_INL_H
#else
#define TERCEL_KERNELS_MATH_INL_H
#endif

#include <limits>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

inline constexpr hn::RebindToSigned<FloatTag> kInts;
inline constexpr float kLog2OfE = 1.44269504F;

/// The coefficients start at the constant term.
template <class... Floats>
HWY_INLINE Vec polynomial(Vec x, float constant, Floats... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

/// e^x as 2^n * (1 + r * slope), where x = n ln 2 + r.
struct ExpParts {
  /// Adding this rounds to a whole number, and leaves that number in the low bits as a biased exponent.
  static constexpr float kRounder = 0x1.8p23F + 127;
  /// From here down, `scale` is 0.
  static constexpr float kLowest = -88;
  /// From here up, e^x is infinite.
  static constexpr float kHighest = 89;

  Vec rounded;
  Vec r;
  Vec slope;
};

HWY_INLINE ExpParts split_exp(Vec x) {
  const Vec rounded = hn::MulAdd(x, splat(kLog2OfE), splat(ExpParts::kRounder));
  const Vec n = hn::Sub(rounded, splat(ExpParts::kRounder));
  // The first part of ln 2 has so few bits that its product is exact, even without a fused multiply-add.
  const Vec r = hn::NegMulAdd(n, splat(1.42860677e-6F), hn::NegMulAdd(n, splat(0x1.62E4p-1F), x));
  // (e^r - 1) / r for |r| <= ln 2 / 2
  return {rounded, r, polynomial(r, 1.0F, 0.5F, 0.16666542F, 0.04166628F, 0.008366666F, 0.0013946586F)};
}

/// 2^n. It is 0 for n = -127, and infinite for n = 128.
HWY_INLINE Vec exp_scale(Vec rounded) {
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, rounded)));
}

HWY_INLINE Vec exp_mantissa(const ExpParts& parts) { return hn::MulAdd(parts.r, parts.slope, splat(1)); }

HWY_INLINE Vec vector_exp(Vec x) {
  const ExpParts parts = split_exp(clamp(x, splat(-104), splat(ExpParts::kHighest)));
  // 2^n in two factors, so that the results next to overflow and the subnormal ones are right too.
  const auto bias = hn::Set(kInts, 127);
  const auto n = hn::Sub(hn::BitCast(kInts, parts.rounded), hn::BitCast(kInts, splat(ExpParts::kRounder)));
  const auto half = hn::ShiftRight<1>(n);
  const Vec first = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Add(half, bias)));
  const Vec second = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Add(hn::Sub(n, half), bias)));
  return hn::Mul(hn::Mul(exp_mantissa(parts), first), second);
}

/// A quicker e^x for x <= 0, as in a softmax. Results under 8e-39 become 0.
HWY_INLINE Vec exp_of_nonpositive(Vec x) {
  const ExpParts parts = split_exp(at_least(x, splat(ExpParts::kLowest)));
  return hn::Mul(exp_mantissa(parts), exp_scale(parts.rounded));
}

/// e^x - 1 for |x| <= 87, without cancellation near 0.
HWY_INLINE Vec bounded_expm1(Vec x) {
  const ExpParts parts = split_exp(x);
  const Vec scale = exp_scale(parts.rounded);
  return hn::MulAdd(hn::Mul(parts.r, parts.slope), scale, hn::Sub(scale, splat(1)));
}

/// 2^x + addend, for -127 <= x <= 128. It takes fewer multiplications than e^x, but magnifies the rounding of
/// a large x. That suits gates such as x * sigmoid(x), which are then next to 0 or to x.
HWY_INLINE Vec power_of_two_plus(Vec x, Vec addend) {
  const Vec rounded = hn::Add(x, splat(ExpParts::kRounder));
  const Vec fraction = hn::Sub(x, hn::Sub(rounded, splat(ExpParts::kRounder)));
  // 2^f for |f| <= 1/2
  const Vec mantissa =
      polynomial(fraction, 1.0F, 0.693147F, 0.24022242F, 0.055507336F, 0.009671513F, 0.0013264727F);
  return hn::MulAdd(mantissa, exp_scale(rounded), addend);
}

HWY_INLINE Vec one_plus_power_of_two(Vec x) {
  return power_of_two_plus(clamp(x, splat(-127), splat(128)), splat(1));
}

/// 1 + e^x: a division by this is a product with sigmoid(-x).
HWY_INLINE Vec one_plus_exp(Vec x) {
  const ExpParts parts = split_exp(clamp(x, splat(ExpParts::kLowest), splat(ExpParts::kHighest)));
  return hn::MulAdd(exp_mantissa(parts), exp_scale(parts.rounded), splat(1));
}

HWY_INLINE Vec vector_sigmoid(Vec x) { return hn::Div(splat(1), one_plus_exp(hn::Neg(x))); }

HWY_INLINE Vec vector_tanh(Vec x) {
  const Vec size = at_most(hn::Abs(x), splat(10));
  const Vec grown = bounded_expm1(hn::Add(size, size));
  return hn::CopySignToAbs(hn::Div(grown, hn::Add(grown, splat(2))), x);
}

HWY_INLINE Vec vector_erf(Vec x) {
  const Vec size = at_most(hn::Abs(x), splat(4));
  // log(erfc(a)) / a for 0 <= a <= 4
  const Vec rate = polynomial(size, -1.1283792F, -0.63661647F, -0.10281444F, 0.019321801F, -0.0002058325F,
                              -0.001251665F, 0.0003809725F, -4.070418e-5F);
  return hn::CopySign(bounded_expm1(hn::Mul(size, rate)), x);
}

/// max(x, 0) - |x| P(Z > |x|), which needs no division, and does not cancel for negative x as 1 + erf does.
/// Below x = -2, where the result is tiny, only the absolute error is small: under 1e-7.
HWY_INLINE Vec vector_gelu(Vec x) {
  const Vec size = at_most(hn::Abs(x), splat(13.5F));
  // log2 P(Z > a) for 0 <= a <= 13.5, weighted by P
  const Vec log_tail =
      polynomial(size, -1.0F, -1.1511073F, -0.45918298F, -0.052591763F, 0.007225789F, -0.00027620423F,
                 -0.00012477874F, 2.6738315e-05F, -2.112514e-06F, 5.898607e-08F);
  const Vec tail = power_of_two_plus(at_least(log_tail, splat(-127)), splat(0));
  return hn::NegMulAdd(size, tail, at_least(x, splat(0)));
}

/// x (1 + tanh u) / 2 is x sigmoid(2u), for u = sqrt(2 / pi) (x + 0.044715 x^3).
HWY_INLINE Vec vector_gelu_tanh(Vec x) {
  constexpr float kFactor = -1.5957691216F * kLog2OfE;
  return hn::Div(x,
                 one_plus_power_of_two(hn::Mul(x, polynomial(hn::Mul(x, x), kFactor, kFactor * 0.044715F))));
}

/// log((1 + s) / (1 - s)) for |s| <= 1/3, by its Taylor series.
HWY_INLINE Vec log_of_ratio(Vec s) {
  return hn::Mul(
      s, polynomial(hn::Mul(s, s), 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 13));
}

HWY_INLINE Vec vector_log(Vec x) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto subnormal = hn::Lt(x, splat(0x1p-126F));
  const auto bits = hn::BitCast(kInts, hn::Abs(hn::IfThenElse(subnormal, hn::Mul(x, splat(0x1p23F)), x)));
  // x = 2^n m, with m between sqrt(1/2) and sqrt(2).
  const auto n = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(kInts, splat(0.70710678F))));
  const Vec m = hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(n)));
  const Vec exponent = hn::Sub(hn::ConvertTo(kFloats, n), hn::IfThenElseZero(subnormal, splat(23)));
  const Vec finite = hn::MulAdd(exponent, splat(0.69314718F),
                                log_of_ratio(hn::Div(hn::Sub(m, splat(1)), hn::Add(m, splat(1)))));
  const Vec undefined = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), hn::NaN(kFloats));
  return hn::IfThenElse(hn::Gt(x, splat(0)), hn::IfThenElse(hn::Eq(x, splat(kInfinity)), x, finite),
                        undefined);
}

/// log(1 + x) for x >= 0.
HWY_INLINE Vec log1p_of_nonnegative(Vec x) {
  return hn::IfThenElse(hn::Le(x, splat(1)), log_of_ratio(hn::Div(x, hn::Add(x, splat(2)))),
                        vector_log(hn::Add(x, splat(1))));
}

/// y = kFunction(x, alpha, beta). `y` may be `x`. A function is one long chain, so several are under way at
/// once.
template <Vec (*kFunction)(Vec, Vec, Vec), int kChains = 4>
HWY_NOINLINE void map_vectors(const float* x, float* y, int64_t count, float alpha, float beta) {
  const Vec alphas = splat(alpha);
  const Vec betas = splat(beta);
  int64_t i = 0;
  for (; kChains > 1 && i + kChains * kLanes <= count; i += kChains * kLanes) {
    Vec results[kChains];
    TERCEL_UNROLL for (int v = 0; v < kChains; ++v) results[v] =
        kFunction(load(x + i + v * kLanes), alphas, betas);
    TERCEL_UNROLL for (int v = 0; v < kChains; ++v) store(results[v], y + i + v * kLanes);
  }
  for (; i < count; i += kLanes) {
    store_up_to(kFunction(load_up_to(x + i, count - i), alphas, betas), y + i, count - i);
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
