#include "kernels/recurrent.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recurrent.cpp"
#include <hwy/foreach_target.h>

#include "kernels/recurrent_cells-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// Stage by stage, because all stages of one vector are a chain too long to overlap with the next one's.
template <class Cell>
HWY_NOINLINE void finish_units(const CellStep& shared, int64_t begin, int64_t end) {
  const CellStep step = shared;  // A copy, because a vector store may alias anything.
  TERCEL_UNROLL for (int stage = 0; stage < Cell::kStages; ++stage) {
    for (int64_t unit = begin; unit < end; unit += kLanes) Cell::run_stage(stage, step, unit);
  }
}

/// The products of all gates for one panel of units, in registers.
template <class Cell>
class GateProducts {
 public:
  /// A cell with few gates takes several rows at a time, to have enough independent sums.
  static constexpr int kRows = 4 / Cell::kGates;

  /// `order` is 1 to start with the first row, and -1 to start with the last.
  HWY_INLINE GateProducts(const CellStep& step, int64_t unit, int64_t order)
      : gate_floats_(step.stride * step.size), order_(order) {
    const int64_t row = order > 0 ? 0 : step.size - 1;
    state_ = Cell::state(step) + row;
    weights_ = step.weights + Cell::kFirstGate * gate_floats_ + unit * step.size + row * kPanelWidth;
    TERCEL_UNROLL for (int i = 0; i < kSums; ++i) {
      sums_[0][i] = load(Cell::start(step, gate_of(i)) + unit + lane_of(i));
      TERCEL_UNROLL for (int r = 1; r < kRows; ++r) sums_[r][i] = splat(0);
    }
  }

  template <int kCount>
  HWY_INLINE void add_rows() {
    TERCEL_UNROLL for (int r = 0; r < kCount; ++r) {
      const Vec x = splat(*state_);
      TERCEL_UNROLL for (int i = 0; i < kSums; ++i) {
        const float* weights = weights_ + i / kTileVectors * gate_floats_ + lane_of(i);
        sums_[r][i] = hn::MulAdd(x, hn::Load(kFloats, weights), sums_[r][i]);
      }
      state_ += order_;
      weights_ = opaque(weights_ + order_ * kPanelWidth);
    }
  }

  HWY_INLINE void write(const CellStep& step, int64_t unit) const {
    TERCEL_UNROLL for (int i = 0; i < kSums; ++i) {
      Vec total = sums_[0][i];
      TERCEL_UNROLL for (int r = 1; r < kRows; ++r) total = hn::Add(total, sums_[r][i]);
      store(total, Cell::target(step, gate_of(i)) + unit + lane_of(i));
    }
  }

 private:
  static constexpr int kSums = Cell::kGates * kTileVectors;
  static constexpr int gate_of(int sum) { return Cell::kFirstGate + sum / kTileVectors; }
  static constexpr int64_t lane_of(int sum) { return sum % kTileVectors * kLanes; }

  Vec sums_[kRows][kSums];
  const float* state_;
  const float* weights_;
  int64_t gate_floats_;
  int64_t order_;
};

/// The products wait for their weights and leave the arithmetic units half idle, so the stages of each panel
/// are spread among the products of the next. Rows go against the panels: after a step in the other order,
/// that puts off the units which it finished last.
template <class Cell>
void advance_units(const CellStep& shared, int64_t begin, int64_t end, bool descending) {
  using Products = GateProducts<Cell>;
  constexpr int kParts = Cell::kStages * kTileVectors;
  const CellStep step = shared;
  const int64_t rounds = step.size / (kParts * Products::kRows);
  const int64_t next = descending ? -kPanelWidth : kPanelWidth;
  const int64_t first = descending ? end - kPanelWidth : begin;
  const int64_t last = descending ? begin : end - kPanelWidth;
  for (int64_t unit = first; unit != last + next; unit += next) {
    Products products(step, unit, descending ? 1 : -1);
    int64_t row = 0;
    for (int part = 0; part < kParts && unit != first; ++part, row += rounds * Products::kRows) {
      Cell::run_stage(part / kTileVectors, step, unit - next + part % kTileVectors * kLanes);
      for (int64_t i = 0; i < rounds; ++i) products.template add_rows<Products::kRows>();
    }
    for (; row + Products::kRows <= step.size; row += Products::kRows) {
      products.template add_rows<Products::kRows>();
    }
    for (; row < step.size; ++row) products.template add_rows<1>();
    products.write(step, unit);
  }
  finish_units<Cell>(shared, last, last + kPanelWidth);
}

struct CellLoops {
  void (*finish)(const CellStep& step, int64_t begin, int64_t end);
  void (*advance)(const CellStep& step, int64_t begin, int64_t end, bool descending);
};

template <class Cell>
constexpr CellLoops kLoopsOfCell{finish_units<Cell>, advance_units<Cell>};

/// By `CellUpdate`.
constexpr std::array kCellLoops{kLoopsOfCell<RnnCell>,          kLoopsOfCell<LstmCell>,
                                kLoopsOfCell<GruLinearCell>,    kLoopsOfCell<GruResetCell>,
                                kLoopsOfCell<GruCandidateCell>, kLoopsOfCell<PeepholeLstmCell>};

}  // namespace

void finish_cell_simd(CellUpdate update, const CellStep& step) {
  kCellLoops[static_cast<size_t>(update)].finish(step, 0, step.size);
}

void advance_cell_simd(CellUpdate update, const CellStep& step, int64_t begin, int64_t end, bool descending) {
  kCellLoops[static_cast<size_t>(update)].advance(step, begin, end, descending);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(finish_cell_simd);
HWY_EXPORT(advance_cell_simd);

void finish_cell(CellUpdate update, const CellStep& step) {
  HWY_DYNAMIC_DISPATCH(finish_cell_simd)(update, step);
}

void advance_cell(CellUpdate update, const CellStep& step, std::int64_t begin, std::int64_t end,
                  bool descending) {
  HWY_DYNAMIC_DISPATCH(advance_cell_simd)(update, step, begin, end, descending);
}

}  // namespace tercel::kernels
#endif
