#include "kernels/double_functions.h"

#include <cmath>
#include <limits>

#include "kernels/axis_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/double_functions.cpp"
#include <hwy/foreach_target.h>

#include "kernels/ranged_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<double> kDoubles;
constexpr int64_t kDoubleLanes = hn::MaxLanes(kDoubles);
using Doubles = hn::Vec<decltype(kDoubles)>;
using Limits = std::numeric_limits<double>;

/// Below -1000 it is 0, so that the minus infinity of a mask does not need the C library.
HWY_INLINE Doubles double_exp(Doubles x) {
  const auto vanishes = hn::Lt(x, hn::Set(kDoubles, -1000));
  const auto fast = [](Doubles v) HWY_ATTR { return hn::Exp(kDoubles, v); };
  return hn::IfThenZeroElse(vanishes,
                            within(kDoubles, hn::IfThenZeroElse(vanishes, x), -700, 700, fast, std::exp));
}

template <ElementFunction kFunction>
HWY_INLINE Doubles double_result(Doubles x) {
  using enum ElementFunction;
  const Doubles one = hn::Set(kDoubles, 1);
  const auto fast = [](Doubles v) HWY_ATTR {
    if constexpr (kFunction == Log) return hn::Log(kDoubles, v);
    if constexpr (kFunction == Sin) return hn::Sin(kDoubles, v);
    if constexpr (kFunction == Cos) return hn::Cos(kDoubles, v);
    if constexpr (kFunction == Tanh) return hn::Tanh(kDoubles, v);
  };
  if constexpr (kFunction == Floor) return hn::Floor(x);
  if constexpr (kFunction == Ceil) return hn::Ceil(x);
  if constexpr (kFunction == Sqrt) return hn::Sqrt(x);
  if constexpr (kFunction == Exp) return double_exp(x);
  if constexpr (kFunction == Sigmoid) return hn::Div(one, hn::Add(one, double_exp(hn::Neg(x))));
  if constexpr (kFunction == Log) return within(kDoubles, x, Limits::min(), Limits::max(), fast, std::log);
  if constexpr (kFunction == Sin) return within(kDoubles, x, -39000, 39000, fast, std::sin);
  if constexpr (kFunction == Cos) return within(kDoubles, x, -39000, 39000, fast, std::cos);
  if constexpr (kFunction == Tanh) return within(kDoubles, x, -Limits::max(), Limits::max(), fast, std::tanh);
}

/// The last elements go through a buffer, filled up with ones.
template <class T, int kOperands, void (*kStep)(const T* const*, T*)>
bool map_by_doubles(const void* const* x, void* y, int64_t count) {
  std::array<const T*, kOperands> from;
  int64_t i = 0;
  for (; i + kDoubleLanes <= count; i += kDoubleLanes) {
    for (int k = 0; k < kOperands; ++k) from[k] = static_cast<const T*>(x[k]) + i;
    kStep(from.data(), static_cast<T*>(y) + i);
  }
  if (i == count) return true;
  std::array<std::array<T, kDoubleLanes>, kOperands> last;
  for (int k = 0; k < kOperands; ++k) {
    last[k].fill(1);
    std::copy_n(static_cast<const T*>(x[k]) + i, count - i, last[k].begin());
    from[k] = last[k].data();
  }
  kStep(from.data(), last[0].data());
  std::copy_n(last[0].begin(), count - i, static_cast<T*>(y) + i);
  return true;
}

template <ElementFunction kFunction>
HWY_INLINE void double_step(const double* const* x, double* y) {
  hn::StoreU(double_result<kFunction>(hn::LoadU(kDoubles, x[0])), kDoubles, y);
}

template <ElementFunction kFunction>
constexpr ElementLoop kDoubleLoop = map_by_doubles<double, 1, double_step<kFunction>>;

/// For finite operands. e^(b log |a|) has digits to spare in doubles, so exact powers come out exact.
HWY_INLINE void power_step(const float* const* x, float* y) {
  const hn::Rebind<float, decltype(kDoubles)> floats;
  const Doubles a = hn::PromoteTo(kDoubles, hn::LoadU(floats, x[0]));
  const Doubles b = hn::PromoteTo(kDoubles, hn::LoadU(floats, x[1]));
  const Doubles zero = hn::Zero(kDoubles);
  const Doubles bound = hn::Set(kDoubles, 200);
  const Doubles logarithm = hn::IfThenElse(hn::Eq(a, zero), hn::Set(kDoubles, -1e200),
                                           hn::Log(kDoubles, hn::Max(hn::Abs(a), hn::Set(kDoubles, 1e-60))));
  const Doubles size = hn::Exp(kDoubles, hn::Min(hn::Max(hn::Mul(b, logarithm), hn::Neg(bound)), bound));
  const Doubles half = hn::Mul(b, hn::Set(kDoubles, 0.5));
  const auto is_odd = hn::Eq(hn::Sub(half, hn::Floor(half)), hn::Set(kDoubles, 0.5));
  const auto is_complex = hn::And(hn::Lt(a, zero), hn::Lt(hn::Floor(b), b));
  const Doubles real = hn::IfThenElse(is_odd, hn::CopySignToAbs(size, a), size);
  // The portable DemoteTo gives the largest float for what is too large, and a cast gives infinity.
  std::array<double, kDoubleLanes> results;
  hn::StoreU(hn::IfThenElse(is_complex, hn::NaN(kDoubles), real), kDoubles, results.data());
  for (int64_t i = 0; i < kDoubleLanes; ++i) y[i] = static_cast<float>(results[i]);
}

bool power_loop(const void* const* x, void* y, int64_t count) {
  const auto* a = static_cast<const float*>(x[0]);
  const auto* b = static_cast<const float*>(x[1]);
  Vec nan_unless_finite = splat(0);
  for (int64_t i = 0; i < count; i += kLanes) {
    nan_unless_finite = hn::MulAdd(load_up_to(a + i, count - i), splat(0), nan_unless_finite);
    nan_unless_finite = hn::MulAdd(load_up_to(b + i, count - i), splat(0), nan_unless_finite);
  }
  return sum_of_lanes(nan_unless_finite) == 0 && map_by_doubles<float, 2, power_step>(x, y, count);
}

/// Calls `body(tag, i)` for whole vectors, and then for single elements.
template <class Body>
HWY_INLINE void for_doubles(int64_t count, Body body) {
  int64_t i = 0;
  for (; i + kDoubleLanes <= count; i += kDoubleLanes) body(kDoubles, i);
  for (; i < count; ++i) body(hn::CappedTag<double, 1>(), i);
}

const AxisLoops<double>& double_loops() { return std::get<AxisLoops<double>>(kernels::all_axis_loops()); }

}  // namespace

void layer_norm_doubles(const DoubleLayerNorm& given, const double* x, double* y) {
  const DoubleLayerNorm norm = given;
  const auto mean_of = [&](const double* row) {
    return double_loops().sum(row, norm.length) / static_cast<double>(norm.length);
  };
  const double mean = norm.centers ? mean_of(x) : 0;
  for_doubles(norm.length, [&](auto tag, int64_t i) HWY_ATTR {
    const auto deviation = hn::Sub(hn::LoadU(tag, x + i), hn::Set(tag, mean));
    hn::StoreU(hn::Mul(deviation, deviation), tag, y + i);
  });
  const double factor = 1 / std::sqrt(mean_of(y) + norm.epsilon);
  for_doubles(norm.length, [&](auto tag, int64_t i) HWY_ATTR {
    const auto unit = hn::Mul(hn::Sub(hn::LoadU(tag, x + i), hn::Set(tag, mean)), hn::Set(tag, factor));
    hn::StoreU(hn::MulAdd(unit, hn::LoadU(tag, norm.scale + i),
                          norm.bias ? hn::LoadU(tag, norm.bias + i) : hn::Zero(tag)),
               tag, y + i);
  });
}

void softmax_doubles(const double* x, double* y, int64_t length) {
  const double largest = double_loops().greatest(x, length);
  for_doubles(length, [&](auto tag, int64_t i) HWY_ATTR {
    hn::StoreU(hn::Sub(hn::LoadU(tag, x + i), hn::Set(tag, largest)), tag, y + i);
  });
  kDoubleLoop<ElementFunction::Exp>(std::array<const void*, 1>{y}.data(), y, length);
  const double factor = 1 / double_loops().sum(y, length);
  for_doubles(length, [&](auto tag, int64_t i) HWY_ATTR {
    hn::StoreU(hn::Mul(hn::LoadU(tag, y + i), hn::Set(tag, factor)), tag, y + i);
  });
}

ElementLoop loop_through_doubles(ElementFunction function, DataType type) {
  using enum ElementFunction;
  if (function == Pow && type == DataType::Float32) return power_loop;
  if (type != DataType::Float64) return nullptr;
  switch (function) {
    case Floor: return kDoubleLoop<Floor>;
    case Ceil: return kDoubleLoop<Ceil>;
    case Sqrt: return kDoubleLoop<Sqrt>;
    case Exp: return kDoubleLoop<Exp>;
    case Log: return kDoubleLoop<Log>;
    case Sin: return kDoubleLoop<Sin>;
    case Cos: return kDoubleLoop<Cos>;
    case Tanh: return kDoubleLoop<Tanh>;
    case Sigmoid: return kDoubleLoop<Sigmoid>;
    default: return nullptr;
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(loop_through_doubles);
HWY_EXPORT(layer_norm_doubles);
HWY_EXPORT(softmax_doubles);

void layer_norm_doubles(const DoubleLayerNorm& norm, const double* x, double* y) {
  HWY_DYNAMIC_DISPATCH(layer_norm_doubles)(norm, x, y);
}

void softmax_doubles(const double* x, double* y, std::int64_t length) {
  HWY_DYNAMIC_DISPATCH(softmax_doubles)(x, y, length);
}

ElementLoop loop_through_doubles(ElementFunction function, DataType type) {
  return HWY_DYNAMIC_DISPATCH(loop_through_doubles)(function, type);
}

}  // namespace tercel::kernels
#endif
