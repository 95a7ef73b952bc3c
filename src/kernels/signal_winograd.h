// Winograd's method along one axis: a tile of four outputs takes `taps + 3` products instead of `4 * taps`.
#pragma once

#include <cstdint>

namespace tercel::kernels {

inline constexpr std::int64_t kSignalTile = 4;

/// Each works on runs of `length` floats, which is at least 16. A null run is zeros, and the points start
/// `stride` apart.
struct SignalTransforms {
  /// From a run for each tap, or for each of `taps + 3` inputs, to the points.
  void (*weights)(const float* const* runs, std::int64_t length, float* points, std::int64_t stride);
  void (*inputs)(const float* const* runs, std::int64_t length, float* points, std::int64_t stride);
  /// From the points to the first `count` outputs of the tile, with the bias and the residual, which may be
  /// null. False if a sum is not finite.
  bool (*outputs)(const float* points, std::int64_t stride, std::int64_t length, const float* bias,
                  const float* residual, float* y, std::int64_t y_stride, std::int64_t count);
};

/// For 3, 4 or 5 taps.
const SignalTransforms& signal_transforms(std::int64_t taps);

}  // namespace tercel::kernels
