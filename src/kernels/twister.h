#pragma once

#include <array>
#include <cstdint>

namespace tercel::kernels {

/// The Mersenne Twister MT19937, a whole state at a time: `std::mt19937` takes several times as long.
struct Twister {
  static constexpr int kWords = 624;

  std::array<std::uint32_t, kWords> state;
  /// From 0 up to 1, each with the same 53 bits of two words as NumPy takes.
  std::array<double, kWords / 2> fractions;
};

/// Advances the state, and sets the fractions from it.
void twist(Twister& twister);

}  // namespace tercel::kernels
