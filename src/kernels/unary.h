#pragma once

#include <cstdint>

namespace tercel::kernels {

/// The functions of one float that have a vector form, but are not fused into other kernels as an
/// `Activation` is.
enum class Unary {
  Elu,  // beta * (x < 0 ? alpha * (e^x - 1) : x)
  Softplus,
  Mish,
  Softsign,
  Log,
  Floor,
  Ceil,
  Round,
  Square,
  Cube,
  HalfPower,  // pow(x, 0.5), which is not the square root at -0 and at minus infinity
  InverseHalfPower,
  Sign,
  Threshold,  // x > alpha ? x : 0
  Shrink,
  Celu,
  Expm1,
  Log1p,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Asinh,
  Acosh,
  Atanh,  // The last.
};

/// `y` may be `x`.
void apply_unary(Unary function, const float* x, float* y, std::int64_t count, float alpha = 0,
                 float beta = 0);

}  // namespace tercel::kernels
