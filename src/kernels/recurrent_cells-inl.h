// The arithmetic of recurrent cells. Each is cut into short stages, which work on one vector of units and
// pass their results on in memory, so that a stage can run in the shadow of other units' products.
#if defined(TERCEL_KERNELS_RECURRENT_CELLS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_RECURRENT_CELLS_INL_H
#undef TERCEL_KERNELS_RECURRENT_CELLS_INL_H
#else
#define TERCEL_KERNELS_RECURRENT_CELLS_INL_H
#endif

#include "kernels/math-inl.h"
#include "kernels/recurrent.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// An activation's result before its division, so that a product of two takes only one.
struct GateValue {
  Vec numerator;
  Vec denominator;

  HWY_INLINE Vec value() const { return hn::Div(numerator, denominator); }
  HWY_INLINE Vec times(Vec x) const { return hn::Div(hn::Mul(numerator, x), denominator); }
  HWY_INLINE Vec times(const GateValue& other) const {
    return hn::Div(hn::Mul(numerator, other.numerator), hn::Mul(denominator, other.denominator));
  }
};

HWY_INLINE GateValue gate_value(const GateActivation& activation, Vec x) {
  if (activation.kind == GateActivation::Kind::Sigmoid) return {splat(1), one_plus_exp(hn::Neg(x))};
  if (activation.kind == GateActivation::Kind::Tanh) {
    // tanh x = (e^2x - 1) / (e^2x + 1). With x <= 0 both parts are small, so products cannot overflow.
    const Vec shrunk = bounded_expm1(hn::Mul(at_most(hn::Abs(x), splat(10)), splat(-2)));
    return {hn::CopySign(shrunk, x), hn::Add(shrunk, splat(2))};
  }
  const Vec line = hn::MulAdd(x, splat(activation.alpha), splat(activation.beta));
  return {clamp(line, splat(activation.low), splat(activation.high)), splat(1)};
}

/// A cell whose products, for `kCount` gates from `kFirst` on, are added to those gates' sums.
template <int kFirst, int kCount>
struct SummingCell {
  static constexpr int kFirstGate = kFirst;
  static constexpr int kGates = kCount;

  static HWY_INLINE float* sum(const CellStep& step, int gate) { return step.sums + gate * step.stride; }
  static HWY_INLINE GateValue open(const CellStep& step, int activation, int gate, int64_t unit) {
    return gate_value(step.activations[activation], load(sum(step, gate) + unit));
  }

  /// What the weights multiply, what a gate's product is added to, and where the result goes.
  static HWY_INLINE const float* state(const CellStep& step) { return step.previous; }
  static HWY_INLINE const float* start(const CellStep& step, int gate) { return sum(step, gate); }
  static HWY_INLINE float* target(const CellStep& step, int gate) { return sum(step, gate); }
};

struct RnnCell : SummingCell<0, 1> {
  static constexpr int kStages = 1;

  static HWY_INLINE void run_stage(int /*stage*/, const CellStep& step, int64_t unit) {
    store(open(step, 0, 0, unit).value(), step.hidden + unit);
  }
};

struct LstmCell : SummingCell<0, 4> {
  enum Gate { Input, Output, Forget, Candidate };
  static constexpr int kStages = 3;

  static HWY_INLINE void run_stage(int stage, const CellStep& step, int64_t unit) {
    float* cell = step.cell + unit;
    if (stage == 0) {
      store(open(step, 0, Forget, unit).times(load(cell)), cell);
    } else if (stage == 1) {
      store(hn::Add(load(cell), open(step, 0, Input, unit).times(open(step, 1, Candidate, unit))), cell);
    } else {
      store(open(step, 0, Output, unit).times(gate_value(step.activations[2], load(cell))),
            step.hidden + unit);
    }
  }
};

template <int kFirst, int kCount>
struct GruCell : SummingCell<kFirst, kCount> {
  using SummingCell<kFirst, kCount>::open;
  enum Gate { Update, Reset, Candidate };

  /// The last stage, once the candidate's sum is complete.
  static HWY_INLINE void blend(const CellStep& step, int64_t unit) {
    const Vec update = open(step, 0, Update, unit).value();
    const Vec added = open(step, 1, Candidate, unit).times(hn::Sub(splat(1), update));
    store(hn::MulAdd(update, load(step.previous + unit), added), step.hidden + unit);
  }
};

struct GruLinearCell : GruCell<0, 3> {
  static constexpr int kStages = 2;

  static HWY_INLINE const float* start(const CellStep& step, int gate) {
    return gate == Candidate ? step.late_bias : sum(step, gate);
  }
  static HWY_INLINE float* target(const CellStep& step, int gate) {
    return gate == Candidate ? step.cell : sum(step, gate);
  }
  static HWY_INLINE void run_stage(int stage, const CellStep& step, int64_t unit) {
    if (stage == 1) return blend(step, unit);
    float* candidate = sum(step, Candidate) + unit;
    store(hn::Add(load(candidate), open(step, 0, Reset, unit).times(load(step.cell + unit))), candidate);
  }
};

struct GruResetCell : GruCell<0, 2> {
  static constexpr int kStages = 1;

  static HWY_INLINE void run_stage(int /*stage*/, const CellStep& step, int64_t unit) {
    store(open(step, 0, Reset, unit).times(load(step.previous + unit)), step.cell + unit);
  }
};

struct GruCandidateCell : GruCell<2, 1> {
  static constexpr int kStages = 1;

  static HWY_INLINE const float* state(const CellStep& step) { return step.cell; }
  static HWY_INLINE void run_stage(int /*stage*/, const CellStep& step, int64_t unit) { blend(step, unit); }
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
