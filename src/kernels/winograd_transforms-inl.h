// The three transforms of F(4, 3) along one axis. They evaluate polynomials at 0, a, -a, b, -b and infinity,
// and interpolate the products. The interpolation's divisors are all in the last, which runs least often.
#if defined(TERCEL_KERNELS_WINOGRAD_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#undef TERCEL_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#else
#define TERCEL_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#endif

#include "kernels/winograd_loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

// Points near 1 on either side lose far less precision than the usual 1 and 2, and their powers are exact.
inline constexpr float kA = 0.625F;
inline constexpr float kB = 1.5F;
inline constexpr float kAA = kA * kA;
inline constexpr float kBB = kB * kB;

struct Points {
  Vec at[kSide];
};

struct Pixels {
  Vec at[4];
};

HWY_INLINE Vec plus(Vec x, float factor, Vec y) { return hn::MulAdd(splat(factor), y, x); }
HWY_INLINE Vec minus(Vec x, float factor, Vec y) { return hn::NegMulAdd(splat(factor), y, x); }

HWY_INLINE Points weight_points(Vec first, Vec middle, Vec last) {
  const Vec even_a = plus(first, kAA, last);
  const Vec even_b = plus(first, kBB, last);
  return {first,
          plus(even_a, kA, middle),
          minus(even_a, kA, middle),
          plus(even_b, kB, middle),
          minus(even_b, kB, middle),
          last};
}

HWY_INLINE Points input_points(const Points& pixels) {
  const Vec(&d)[kSide] = pixels.at;
  const Vec even_a = minus(d[4], kBB, d[2]);
  const Vec odd_a = minus(d[3], kBB, d[1]);
  const Vec even_b = minus(d[4], kAA, d[2]);
  const Vec odd_b = minus(d[3], kAA, d[1]);
  return {minus(even_a, kAA, minus(d[2], kBB, d[0])),
          plus(even_a, kA, odd_a),
          minus(even_a, kA, odd_a),
          plus(even_b, kB, odd_b),
          minus(even_b, kB, odd_b),
          minus(minus(d[5], kBB, d[3]), kAA, odd_a)};
}

HWY_INLINE Pixels output_pixels(const Points& products) {
  constexpr float kOverZero = 1 / (kAA * kBB);
  constexpr float kOverA = 1 / (2 * kAA * (kAA - kBB));
  constexpr float kOverB = 1 / (2 * kBB * (kBB - kAA));
  const Vec(&m)[kSide] = products.at;
  const Vec even_a = hn::Mul(hn::Add(m[1], m[2]), splat(kOverA));
  const Vec odd_a = hn::Mul(hn::Sub(m[1], m[2]), splat(kOverA * kA));
  const Vec even_b = hn::Add(m[3], m[4]);
  const Vec odd_b = hn::Sub(m[3], m[4]);
  return {plus(plus(even_a, kOverB, even_b), kOverZero, m[0]), plus(odd_a, kOverB * kB, odd_b),
          plus(hn::Mul(even_a, splat(kAA)), kOverB * kBB, even_b),
          plus(plus(m[5], kAA, odd_a), kOverB * kBB * kB, odd_b)};
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
