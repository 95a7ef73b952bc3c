#include "kernels/unary.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/unary.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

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

template <Unary kFunction>
HWY_INLINE Vec unary_result(Vec x, Vec alpha, Vec beta) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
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
    case Unary::HalfPower: return hn::Abs(hn::IfThenElse(hn::Eq(x, splat(-kInfinity)), x, hn::Sqrt(x)));
  }
  return x;
}

template <Unary kFunction>
constexpr auto kUnaryLoop = map_vectors<unary_result<kFunction>>;

}  // namespace

void apply_unary(Unary function, const float* x, float* y, int64_t count, float alpha, float beta) {
  switch (function) {
    case Unary::Elu: return kUnaryLoop<Unary::Elu>(x, y, count, alpha, beta);
    case Unary::Softplus: return kUnaryLoop<Unary::Softplus>(x, y, count, alpha, beta);
    case Unary::Mish: return kUnaryLoop<Unary::Mish>(x, y, count, alpha, beta);
    case Unary::Softsign: return kUnaryLoop<Unary::Softsign>(x, y, count, alpha, beta);
    case Unary::Log: return kUnaryLoop<Unary::Log>(x, y, count, alpha, beta);
    case Unary::Floor: return kUnaryLoop<Unary::Floor>(x, y, count, alpha, beta);
    case Unary::Ceil: return kUnaryLoop<Unary::Ceil>(x, y, count, alpha, beta);
    case Unary::Round: return kUnaryLoop<Unary::Round>(x, y, count, alpha, beta);
    case Unary::Square: return kUnaryLoop<Unary::Square>(x, y, count, alpha, beta);
    case Unary::Cube: return kUnaryLoop<Unary::Cube>(x, y, count, alpha, beta);
    case Unary::HalfPower: return kUnaryLoop<Unary::HalfPower>(x, y, count, alpha, beta);
  }
}

void bytes_to_floats(const std::uint8_t* x, float* y, int64_t count) {
  const hn::Rebind<std::uint8_t, FloatTag> bytes;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    store(hn::ConvertTo(kFloats, hn::PromoteTo(kInts, hn::LoadU(bytes, x + i))), y + i);
  }
  for (; i < count; ++i) y[i] = x[i];
}

void ints_to_floats(const std::int32_t* x, float* y, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(hn::ConvertTo(kFloats, hn::LoadU(kInts, x + i)), y + i);
  for (; i < count; ++i) y[i] = static_cast<float>(x[i]);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(apply_unary);
HWY_EXPORT(bytes_to_floats);
HWY_EXPORT(ints_to_floats);

void apply_unary(Unary function, const float* x, float* y, std::int64_t count, float alpha, float beta) {
  HWY_DYNAMIC_DISPATCH(apply_unary)(function, x, y, count, alpha, beta);
}

void bytes_to_floats(const std::uint8_t* x, float* y, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(bytes_to_floats)(x, y, count);
}

void ints_to_floats(const std::int32_t* x, float* y, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(ints_to_floats)(x, y, count);
}

}  // namespace tercel::kernels
#endif
