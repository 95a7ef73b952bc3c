#include "codegen/integer/fixed_point.h"

#include <cmath>

namespace tercel {
namespace {

constexpr std::int32_t kAlmostOne = INT32_MAX;

std::int32_t saturated_times(std::int32_t x, int factor) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(std::int64_t{x} * factor, INT32_MIN, INT32_MAX));
}

std::int32_t fraction_of(double x, int whole_bits = 0) {
  return static_cast<std::int32_t>(std::llround(std::ldexp(x, 31 - whole_bits)));
}

/// From -1/4 up to 0, by a Taylor series around -1/8.
std::int32_t exp_near_zero(std::int32_t x) {
  const std::int32_t centre = fraction_of(std::exp(-0.125));
  const std::int32_t t = x + (1 << 28);
  const std::int32_t square = high_product(t, t);
  const std::int32_t higher = shift_right(high_product(square, square), 2) + high_product(square, t);
  return centre +
         high_product(centre, t + shift_right(high_product(higher, fraction_of(1 / 3.0)) + square, 1));
}

/// 1 / half, with two whole bits, by three steps of Newton's method.
std::int32_t newton_reciprocal(std::int32_t half) {
  std::int32_t guess = fraction_of(48 / 17.0, 2) + high_product(half, fraction_of(-32 / 17.0, 2));
  for (int i = 0; i < 3; ++i) guess += 4 * high_product(guess, (1 << 29) - high_product(half, guess));
  return guess;
}

std::int32_t half_of_one_plus(std::int32_t x) { return x / 2 + (1 << 30); }

}  // namespace

Multiplier Multiplier::of(double ratio) {
  int shift = 0;
  std::int64_t value = std::llround(std::ldexp(std::frexp(std::clamp(ratio, -0x1p29, 0x1p29), &shift), 31));
  if (std::abs(value) == std::int64_t{1} << 31) {
    value /= 2;
    ++shift;
  }
  return shift < -31 ? Multiplier() : Multiplier{static_cast<std::int32_t>(value), shift};
}

std::int32_t fixed_exp(std::int32_t x, int whole_bits) {
  if (x == 0) return kAlmostOne;
  const std::int32_t quarter = 1 << (29 - whole_bits);
  const std::int32_t near = (x & (quarter - 1)) - quarter;
  const std::int64_t quarters = (std::int64_t{near} - x) / quarter;
  std::int32_t result = exp_near_zero(near * (1 << whole_bits));
  for (int bit = 0; bit < whole_bits + 2; ++bit) {
    if ((quarters >> bit & 1) != 0)
      result = high_product(result, fraction_of(std::exp(-std::ldexp(1, bit - 2))));
  }
  return result;
}

std::int32_t fixed_reciprocal(std::int32_t half) { return saturated_times(newton_reciprocal(half), 2); }

std::int32_t fixed_sigmoid(std::int32_t x) {
  if (x == 0) return 1 << 30;
  const std::int32_t above_half = fixed_reciprocal(half_of_one_plus(fixed_exp(-std::abs(x), 4)));
  return x > 0 ? above_half : kAlmostOne - above_half;
}

std::int32_t fixed_tanh(std::int32_t x) {
  if (x == 0) return 0;
  // One more whole bit doubles the argument.
  const std::int32_t size =
      saturated_times(newton_reciprocal(half_of_one_plus(fixed_exp(-std::abs(x), 5))) - (1 << 29), 4);
  return x > 0 ? size : -size;
}

}  // namespace tercel
