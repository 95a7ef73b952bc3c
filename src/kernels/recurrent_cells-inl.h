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

/// e^(kRate x) as scale * (even + odd) / (even - odd), by Pade's approximant of degree 3, whose error is
/// under 1e-8 here. An activation divides anyway, and the next step waits for less than with a polynomial.
struct ExpRatio {
  Vec scale;
  Vec even;
  Vec odd;
};

template <int kRate>
HWY_INLINE ExpRatio exp_ratio(Vec x) {
  const Vec rounded = hn::MulAdd(x, splat(kLog2OfE * kRate), splat(ExpParts::kRounder));
  const Vec r = hn::NegMulAdd(hn::Sub(rounded, splat(ExpParts::kRounder)), splat(0.69314718F / kRate), x);
  const Vec square = hn::Mul(r, r);
  return {exp_scale(rounded), polynomial(square, 1.0F, kRate * kRate / 10.0F),
          hn::Mul(r, polynomial(square, kRate / 2.0F, kRate * kRate * kRate / 120.0F))};
}

HWY_INLINE GateValue gate_value(const GateActivation& activation, Vec x) {
  x = clamp(x, splat(activation.lowest_input), splat(activation.highest_input));
  if (HWY_LIKELY(activation.kind == GateActivation::Kind::Sigmoid)) {
    const auto [scale, even, odd] = exp_ratio<-1>(x);
    const Vec below = hn::Sub(even, odd);
    return {below, hn::MulAdd(scale, hn::Add(even, odd), below)};
  }
  if (HWY_LIKELY(activation.kind == GateActivation::Kind::Tanh)) {
    // (e^2x - 1) / (e^2x + 1), in a form that does not cancel near 0.
    const auto [scale, even, odd] = exp_ratio<2>(x);
    const Vec less = hn::Sub(scale, splat(1));
    const Vec more = hn::Add(scale, splat(1));
    return {hn::MulAdd(less, even, hn::Mul(more, odd)), hn::MulAdd(more, even, hn::Mul(less, odd))};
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

struct PeepholeLstmCell : LstmCell {
  static constexpr int kStages = 2;

  static HWY_INLINE void run_stage(int stage, const CellStep& step, int64_t unit) {
    const Vec cell = load(step.cell + unit);
    const auto peep = [&](Gate gate) HWY_ATTR {
      const Vec weight = load(step.peepholes + gate * step.stride + unit);
      return gate_value(step.activations[0], hn::MulAdd(weight, cell, load(sum(step, gate) + unit)));
    };
    if (stage == 1)
      return store(peep(Output).times(gate_value(step.activations[2], cell)), step.hidden + unit);
    const Vec input = peep(Input).value();
    const Vec forget = step.couples_gates ? hn::Sub(splat(1), input) : peep(Forget).value();
    store(hn::MulAdd(forget, cell, open(step, 1, Candidate, unit).times(input)), step.cell + unit);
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
    return gate == Candidate ? step.separate_bias : sum(step, gate);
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
