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

/// How many steps of a matrix can be summed in 16 bits, whatever the inputs.
enum class ShortSums : int32_t { None, OneStep, TwoSteps };

struct PanelEnd {
  /// See `first_sums`.
  std::array<int32_t, kPanelWidth> errors;
  std::array<int32_t, kPanelWidth> totals;
  /// The same in each panel. It takes a whole row, so that the next panel stays aligned.
  alignas(kStepBytes) ShortSums short_sums;
};

constexpr PanelLayout quad_panel(int64_t depth_group) {
  return {kPanelWidth, kPanelWidth, depth_group, sizeof(PanelEnd) / kPanelWidth};
}

/// A matrix whose quads are in place.
class QuadPanels {
 public:
  QuadPanels(const MatrixSource& source, const PanelLayout& panel, void* packed)
      : packed_(static_cast<uint8_t*>(packed)),
        count_((source.columns + kPanelWidth - 1) / kPanelWidth),
        quad_bytes_(panel.rows(source.segments, source.depth) * panel.row_bytes) {}

  /// Whether `holds(quads, next)` for each vector, where `next` is below it, or is zeros.
  template <class Holds>
  bool all_of(const Holds& holds) const {
    for (int64_t i = 0; i < count_; ++i) {
      for (int64_t at = 0; at < quad_bytes_; at += 4 * kLanes) {
        const Ints next =
            at + kStepBytes < quad_bytes_ ? load_ints(panel(i) + at + kStepBytes) : splat_int(0);
        if (!holds(load_ints(panel(i) + at), next)) return false;
      }
    }
    return true;
  }

  template <class Dot>
  void write_ends(ShortSums short_sums = ShortSums::None) const {
    for (int64_t i = 0; i < count_; ++i) {
      for (int64_t lane = 0; lane < kPanelWidth; lane += kLanes) {
        DotSums<Dot> sums;
        for (int64_t at = 4 * lane; at < quad_bytes_; at += kStepBytes) sums.add(load_ints(panel(i) + at));
        sums.store(&end(i).errors[lane], &end(i).totals[lane]);
      }
      end(i).short_sums = short_sums;
    }
  }

  int64_t count() const { return count_; }
  int64_t quad_bytes() const { return quad_bytes_; }
  uint8_t* panel(int64_t i) const { return packed_ + i * (quad_bytes_ + int64_t{sizeof(PanelEnd)}); }
  PanelEnd& end(int64_t i) const { return *reinterpret_cast<PanelEnd*>(panel(i) + quad_bytes_); }

 private:
  uint8_t* packed_;
  int64_t count_;
  int64_t quad_bytes_;
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
