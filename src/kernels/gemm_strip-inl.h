// The unit of work that a GEMM's loops hand to the tile of a format.
#if defined(TERCEL_KERNELS_GEMM_STRIP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_GEMM_STRIP_INL_H
#undef TERCEL_KERNELS_GEMM_STRIP_INL_H
#else
#define TERCEL_KERNELS_GEMM_STRIP_INL_H
#endif

#include "kernels/gemm_prefetch-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// Tiles of one height, one below the other.
template <class Input>
struct Strip {
  const Gemm& problem;
  /// Where each row of the left-hand side starts.
  const Input* const* rows;
  int64_t first_row;
  int64_t tiles;
  int64_t column;
  Prefetch prefetch;
  /// From a tile to the one whose result and residual it fetches, in elements, or 0.
  int64_t lookahead = 0;
};

template <class Input>
using StripFunction = void (*)(const Strip<Input>&);

/// The segment offsets of rows that are one run of memory.
inline constexpr int64_t kNoOffset = 0;

/// The base of a tile that reads the panels as they are packed.
struct ReadsPanels {
  template <class Input, class Multiply>
  static HWY_INLINE void with_panels(const Strip<Input>& strip, int64_t /*vectors*/, int64_t /*tiles*/,
                                     const Multiply& multiply) {
    multiply(strip);
  }
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
