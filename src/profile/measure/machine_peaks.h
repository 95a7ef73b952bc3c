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
  /// In reading a block of each of those sizes over and over.
  std::array<double, kSizes.size()> bytes{};

  /// The least time for a step, if its data is in the nearest cache that can hold it.
  double least_seconds(std::int64_t step_flops, std::int64_t step_bytes) const;
};

/// Takes about a tenth of a second, the first time for each number of threads.
MachinePeaks machine_peaks(int threads);

}  // namespace tercel
