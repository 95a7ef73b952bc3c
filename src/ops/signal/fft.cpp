#include "ops/signal/fft.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace tercel {
namespace {

int64_t padded_fft_length(int64_t length) {
  if (std::has_single_bit(static_cast<uint64_t>(length))) return length;
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(checked_mul(length, 4) / 2 - 1)));
}

/// exp(-2 pi i k / n)
Complex root_of_unity(int64_t k, int64_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

/// Without the recovery of infinities that makes `operator*` slow.
[[gnu::always_inline]] inline Complex complex_product(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace

Fft::Fft(RunContext& context, int64_t length)
    : length_(length), padded_(padded_fft_length(length)), roots_(context.scratch<Complex>(padded_ / 2)) {
  for (int64_t k = 0; k < padded_ / 2; ++k) roots_[k] = root_of_unity(k, padded_);
  if (padded_ == length_) return;

  chirp_ = context.scratch<Complex>(length_);
  filter_ = context.scratch<Complex>(padded_);
  std::fill(filter_.begin(), filter_.end(), Complex());
  // k squared is kept modulo the period, so that the angle stays exact.
  for (int64_t k = 0, square = 0; k < length_; square = (square + 2 * k + 1) % (2 * length_), ++k) {
    chirp_[k] = root_of_unity(square, 2 * length_);
    filter_[k] = filter_[(padded_ - k) % padded_] = std::conj(chirp_[k]) / static_cast<double>(padded_);
  }
  transform_power_of_two(filter_);
}

void Fft::transform_each(RunContext& context, int64_t count, Step load, Step store) const {
  const std::span<Complex> buffers = context.scratch<Complex>(checked_mul(padded_, context.pool().threads()));
  context.pool().parallel_for(count, 256 * padded_, [&](int64_t begin, int64_t end, int thread) {
    const std::span<Complex> work = buffers.subspan(thread * padded_, padded_);
    for (int64_t i = begin; i < end; ++i) {
      std::fill(work.begin(), work.end(), Complex());
      load(i, work.first(length_));
      const bool is_real = std::ranges::all_of(work.first(length_), [](Complex x) { return x.imag() == 0; });
      transform(work);
      if (is_real) {
        // These bins are real. Rounding would leave them a tiny imaginary part, whose sign can flip a phase.
        work[0].imag(0);
        if (length_ % 2 == 0) work[length_ / 2].imag(0);
      }
      store(i, work.first(length_));
    }
  });
}

void Fft::transform(std::span<Complex> work) const {
  if (chirp_.empty()) return transform_power_of_two(work);
  for (int64_t k = 0; k < length_; ++k) work[k] = complex_product(work[k], chirp_[k]);
  transform_power_of_two(work);
  // Between two conjugations, the forward transform is the inverse.
  for (int64_t k = 0; k < padded_; ++k) work[k] = std::conj(complex_product(work[k], filter_[k]));
  transform_power_of_two(work);
  for (int64_t k = 0; k < length_; ++k) work[k] = complex_product(std::conj(work[k]), chirp_[k]);
}

[[gnu::flatten]] void Fft::transform_power_of_two(std::span<Complex> values) const {
  for (int64_t i = 1, reversed = 0; i < padded_; ++i) {
    int64_t bit = padded_ / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
    if (i < reversed) std::swap(values[i], values[reversed]);
  }
  for (int64_t half = 1, step = padded_ / 2; half < padded_; half *= 2, step /= 2) {
    for (Complex* even = values.data(); even != values.data() + padded_; even += 2 * half) {
      for (int64_t k = 0; k < half; ++k) {
        const Complex odd = complex_product(even[half + k], roots_[k * step]);
        even[half + k] = even[k] - odd;
        even[k] += odd;
      }
    }
  }
}

}  // namespace tercel
