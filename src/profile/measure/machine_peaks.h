#pragma once

#include <array>
#include <cstdint>

namespace tercel {

/// The most that this machine does in a second.
struct MachinePeaks {
  /// From what fits a level 1 cache to what has to come from main memory.
  static constexpr std::array<std::int64_t, 7> kSizes{16 << 10, 64 << 10, 256 << 10, 1 << 20,
                                                      4 << 20,  16 << 20, 64 << 20};

  double flops = 0;
  /// The same for products of 8-bit integers.
  double byte_operations = 0;
  /// In reading a block of each of those sizes over and over.
  std::array<double, kSizes.size()> bytes{};

  /// The least time to read `amount` bytes from the nearest cache that can hold `working_set` bytes.
  double reading_seconds(std::int64_t amount, std::int64_t working_set) const;
};

/// Takes about a tenth of a second, the first time for each number of threads.
MachinePeaks machine_peaks(int threads);

}  // namespace tercel
