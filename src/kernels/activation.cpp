#include "kernels/activation.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

using Kind = Activation::Kind;

template <Kind kKind>
HWY_INLINE Vec activated(Vec x, Vec alpha, Vec beta) {
  switch (kKind) {
    case Kind::Identity: break;
    case Kind::Clamp: return clamp(x, alpha, beta);
    case Kind::LeakyRelu: return hn::IfThenElse(hn::Lt(x, splat(0)), hn::Mul(alpha, x), x);
    case Kind::HardSigmoid: return clamp(hn::MulAdd(alpha, x, beta), splat(0), splat(1));
    case Kind::HardSwish: return hn::Mul(x, clamp(hn::MulAdd(alpha, x, beta), splat(0), splat(1)));
    case Kind::Sigmoid: return vector_sigmoid(x);
    case Kind::Swish: return hn::Div(x, one_plus_power_of_two(hn::Mul(hn::Mul(alpha, splat(-kLog2OfE)), x)));
    case Kind::Tanh: return vector_tanh(x);
    case Kind::Exp: return vector_exp(x);
    case Kind::Erf: return vector_erf(x);
    case Kind::Gelu: return vector_gelu(x);
    case Kind::GeluTanh: return vector_gelu_tanh(x);
    case Kind::Abs: return hn::Abs(x);
    case Kind::Negate: return hn::Neg(x);
    case Kind::Sqrt: return hn::Sqrt(x);
    case Kind::Reciprocal: return hn::Div(splat(1), x);
  }
  return x;
}

template <Kind kKind>
void activate_as(const Activation& activation, const float* x, float* y, int64_t count) {
  map_vectors<activated<kKind>>(x, y, count, activation.alpha, activation.beta);
}

}  // namespace

void activate(const Activation& activation, const float* x, float* y, int64_t count) {
  switch (activation.kind) {
    case Kind::Identity:
      if (x != y && count > 0) std::memcpy(y, x, count * sizeof(float));
      return;
    case Kind::Clamp: return activate_as<Kind::Clamp>(activation, x, y, count);
    case Kind::LeakyRelu: return activate_as<Kind::LeakyRelu>(activation, x, y, count);
    case Kind::HardSigmoid: return activate_as<Kind::HardSigmoid>(activation, x, y, count);
    case Kind::HardSwish: return activate_as<Kind::HardSwish>(activation, x, y, count);
    case Kind::Sigmoid: return activate_as<Kind::Sigmoid>(activation, x, y, count);
    case Kind::Swish: return activate_as<Kind::Swish>(activation, x, y, count);
    case Kind::Tanh: return activate_as<Kind::Tanh>(activation, x, y, count);
    case Kind::Exp: return activate_as<Kind::Exp>(activation, x, y, count);
    case Kind::Erf: return activate_as<Kind::Erf>(activation, x, y, count);
    case Kind::Gelu: return activate_as<Kind::Gelu>(activation, x, y, count);
    case Kind::GeluTanh: return activate_as<Kind::GeluTanh>(activation, x, y, count);
    case Kind::Abs: return activate_as<Kind::Abs>(activation, x, y, count);
    case Kind::Negate: return activate_as<Kind::Negate>(activation, x, y, count);
    case Kind::Sqrt: return activate_as<Kind::Sqrt>(activation, x, y, count);
    case Kind::Reciprocal: return activate_as<Kind::Reciprocal>(activation, x, y, count);
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(activate);

void activate(const Activation& activation, const float* x, float* y, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(activate)(activation, x, y, count);
}

}  // namespace tercel::kernels
#endif
