// The block of a matrix product that is held in registers, for each instruction set.
#if defined(TERCEL_KERNELS_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_TILE_INL_H
#undef TERCEL_KERNELS_TILE_INL_H
#else
#define TERCEL_KERNELS_TILE_INL_H
#endif

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

// With 16 registers, 6 x 2 sums leave two for the panel's row and two for broadcasts. Two FMA units need at
// least eight independent sums.
inline constexpr int kTileVectors = 2;
inline constexpr int kTileRows = HWY_ARCH_ARM_A64 || kLanes > 8 ? 8 : 6;
inline constexpr int64_t kPanelWidth = kTileVectors * kLanes;

/// Rows as tiles of nearly equal height, because a last tile of one or two would leave the FMA units idle.
struct TileHeights {
  explicit TileHeights(int64_t rows, int64_t most = kTileRows)
      : tiles((rows + most - 1) / most), height(rows / tiles), taller(rows % tiles) {}

  int64_t taller_rows() const { return taller * (height + 1); }

  int64_t tiles;
  int64_t height;
  /// This many tiles come first, and have one more row.
  int64_t taller;
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
