// The packed weights of an 8-bit GEMM: quads, and after them what each column's sum needs.
#if defined(TERCEL_KERNELS_INT8_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_INT8_PANEL_INL_H
#undef TERCEL_KERNELS_INT8_PANEL_INL_H
#else
#define TERCEL_KERNELS_INT8_PANEL_INL_H
#endif

#include "kernels/int8/finish-inl.h"
#include "kernels/int8/gemm.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// The bytes of a panel that one step of a tile reads.
inline constexpr int64_t kStepBytes = 4 * kPanelWidth;

struct PanelEnd {
  /// See `DotSums`.
  std::array<int32_t, kPanelWidth> errors;
  std::array<int32_t, kPanelWidth> totals;
};

/// Between a panel's quads and its end, each step may have `step_extra` bytes for the tile's own use.
constexpr PanelLayout quad_panel(int64_t depth_group, int64_t step_extra = 0) {
  return {kPanelWidth, kPanelWidth + step_extra / 4, depth_group, sizeof(PanelEnd) / kPanelWidth};
}

/// A matrix whose quads are in place.
class QuadPanels {
 public:
  QuadPanels(const MatrixSource& source, const PanelLayout& panel, void* packed)
      : packed_(static_cast<uint8_t*>(packed)),
        count_((source.columns + kPanelWidth - 1) / kPanelWidth),
        quad_bytes_(panel.rows(source.segments, source.depth) * kPanelWidth),
        panel_bytes_(panel.bytes(panel.rows(source.segments, source.depth))) {}

  template <class Dot>
  void write_ends() const {
    for (int64_t i = 0; i < count_; ++i) {
      for (int64_t lane = 0; lane < kPanelWidth; lane += kLanes) {
        DotSums<Dot> sums;
        for (int64_t at = 4 * lane; at < quad_bytes_; at += kStepBytes) sums.add(load_ints(panel(i) + at));
        sums.store(&end(i).errors[lane], &end(i).totals[lane]);
      }
    }
  }

  int64_t count() const { return count_; }
  int64_t quad_bytes() const { return quad_bytes_; }
  uint8_t* panel(int64_t i) const { return packed_ + i * panel_bytes_; }
  PanelEnd& end(int64_t i) const { return reinterpret_cast<PanelEnd*>(panel(i + 1))[-1]; }

 private:
  uint8_t* packed_;
  int64_t count_;
  int64_t quad_bytes_;
  int64_t panel_bytes_;
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
