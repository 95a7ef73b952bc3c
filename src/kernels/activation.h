#pragma once

#include <cstdint>

namespace tercel::kernels {

/// A function of one float that has a vector form. NaN always stays NaN.
struct Activation {
  enum class Kind {
    Identity,
    Clamp,        // min(max(x, alpha), beta)
    LeakyRelu,    // x < 0 ? alpha * x : x
    HardSigmoid,  // clamp(alpha * x + beta, 0, 1)
    HardSwish,    // x * HardSigmoid(x)
    Sigmoid,
    Swish,  // x * Sigmoid(alpha * x)
    Tanh,
    Exp,
    Erf,
    Gelu,
    GeluTanh,
    Abs,
    Negate,
    Sqrt,
    Reciprocal,
  };

  Kind kind = Kind::Identity;
  float alpha = 0;
  float beta = 0;

  /// The others need more registers than a tile of sums leaves, so they follow in a pass of their own.
  bool fits_in_registers() const { return kind == Kind::Identity || kind == Kind::Clamp; }
  bool operator==(const Activation&) const = default;
};

/// `y` may be `x`.
void activate(const Activation& activation, const float* x, float* y, std::int64_t count);

}  // namespace tercel::kernels
