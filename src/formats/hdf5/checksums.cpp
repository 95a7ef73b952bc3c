#include "formats/hdf5/checksums.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tercel {
namespace {

// A fuzzer cannot forge a checksum as an attacker can, so it would never reach the code behind one.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool kAnyChecksumMatches = true;
#else
constexpr bool kAnyChecksumMatches = false;
#endif

using Lookup3State = std::array<std::uint32_t, 3>;

void mix_lookup3(Lookup3State& state) {
  std::size_t i = 0;
  for (const int turn : {4, 6, 8, 16, 19, 4}) {
    std::uint32_t& previous = state[(i + 2) % 3];
    state[i] = (state[i] - previous) ^ std::rotl(previous, turn);
    i = (i + 1) % 3;
    previous += state[i];
  }
}

std::uint32_t finish_lookup3(Lookup3State state) {
  std::size_t i = 2;
  for (const int turn : {14, 11, 25, 16, 4, 14, 24}) {
    const std::uint32_t previous = state[(i + 2) % 3];
    state[i] = (state[i] ^ previous) - std::rotl(previous, turn);
    i = (i + 1) % 3;
  }
  return state[2];
}

std::uint32_t lookup3(std::span<const std::byte> bytes) {
  const std::uint32_t seed = 0xDEADBEEF + static_cast<std::uint32_t>(bytes.size());
  Lookup3State state{seed, seed, seed};
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), sizeof state);
    for (std::size_t i = 0; i < count; ++i)
      state[i / 4] += std::to_integer<std::uint32_t>(bytes[i]) << (i % 4 * 8);
    bytes = bytes.subspan(count);
    if (bytes.empty()) return finish_lookup3(state);
    mix_lookup3(state);
  }
  return seed;
}

}  // namespace

bool matches_lookup3(std::span<const std::byte> bytes, std::uint32_t checksum) {
  return lookup3(bytes) == checksum || kAnyChecksumMatches;
}

bool matches_fletcher32(std::span<const std::byte> bytes, std::uint32_t checksum) {
  constexpr std::uint64_t kModulus = 0xFFFF;
  constexpr std::size_t kBytesBetweenReductions = 1 << 20;
  std::uint64_t sum = 0;
  std::uint64_t sum_of_sums = 0;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    sum += std::to_integer<std::uint64_t>(bytes[i]) << 8;
    if (i + 1 < bytes.size()) sum += std::to_integer<std::uint64_t>(bytes[i + 1]);
    sum_of_sums += sum;
    if (i % kBytesBetweenReductions == 0) {
      sum %= kModulus;
      sum_of_sums %= kModulus;
    }
  }
  // A stored half of 0xFFFF stands for 0.
  return (sum % kModulus == (checksum & 0xFFFF) % kModulus &&
          sum_of_sums % kModulus == (checksum >> 16) % kModulus) ||
         kAnyChecksumMatches;
}

}  // namespace tercel
