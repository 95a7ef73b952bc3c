#include "kernels/signal_winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/signal_winograd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// The matrices of Toom and Cook's method, for the first of these points and infinity.
template <int kTaps>
struct ToomCook {
  static constexpr int kPoints = kTaps + kSignalTile - 1;
  static constexpr std::array<double, 7> kFinite{0, 1, -1, 2, -2, 0.5, -0.5};

  std::array<std::array<double, kTaps>, kPoints> weights{};
  std::array<std::array<double, kPoints>, kPoints> inputs{};
  std::array<std::array<double, kPoints>, kSignalTile> outputs{};

  constexpr ToomCook() {
    for (int p = 0; p < kPoints; ++p) {
      // The polynomial whose roots are the other finite points, and its value at this one.
      inputs[p][0] = 1;
      double value = 1;
      for (int q = 0; q + 1 < kPoints; ++q) {
        for (int i = kPoints - 1; i >= 0 && q != p; --i)
          inputs[p][i] = (i > 0 ? inputs[p][i - 1] : 0) - kFinite[q] * inputs[p][i];
        if (q != p && p + 1 < kPoints) value *= kFinite[p] - kFinite[q];
      }
      double power = 1;
      for (int i = 0; p + 1 < kPoints && i < std::max<int>(kTaps, kSignalTile); power *= kFinite[p], ++i) {
        if (i < kTaps) weights[p][i] = power / value;
        if (i < kSignalTile) outputs[i][p] = power;
      }
    }
    weights.back().back() = outputs.back().back() = 1;
  }
};

template <int kTaps>
constexpr ToomCook<kTaps> kMatrices;

/// With constant factors, the zeros cost nothing.
template <size_t kCount>
HWY_INLINE Vec weighted_sum(const std::array<double, kCount>& factors, const Vec (&terms)[kCount]) {
  Vec sum = splat(0);
  TERCEL_UNROLL for (size_t i = 0; i < kCount; ++i) {
    if (factors[i] != 0) sum = hn::MulAdd(splat(static_cast<float>(factors[i])), terms[i], sum);
  }
  return sum;
}

template <size_t kRuns, size_t kPoints>
HWY_INLINE void to_points(const std::array<std::array<double, kRuns>, kPoints>& matrix,
                          const float* const* given, int64_t length, float* points, int64_t stride) {
  std::array<const float*, kRuns> runs;
  std::copy_n(given, kRuns, runs.begin());
  for (int64_t next = 0; next < length; next += kLanes) {
    const int64_t i = std::min(next, length - kLanes);  // The last vector overlaps the one before.
    Vec terms[kRuns];
    TERCEL_UNROLL for (size_t k = 0; k < kRuns; ++k) terms[k] = runs[k] ? load(runs[k] + i) : splat(0);
    TERCEL_UNROLL for (size_t p = 0; p < kPoints; ++p)
        store(weighted_sum(matrix[p], terms), points + p * stride + i);
  }
}

template <int kTaps>
void weights_to_points(const float* const* runs, int64_t length, float* points, int64_t stride) {
  to_points(kMatrices<kTaps>.weights, runs, length, points, stride);
}

template <int kTaps>
void inputs_to_points(const float* const* runs, int64_t length, float* points, int64_t stride) {
  to_points(kMatrices<kTaps>.inputs, runs, length, points, stride);
}

template <int kTaps>
bool points_to_outputs(const float* points, int64_t stride, int64_t length, const float* bias,
                       const float* residual, float* y, int64_t y_stride, int64_t count) {
  constexpr int kPoints = ToomCook<kTaps>::kPoints;
  Vec nan_unless_finite = splat(0);
  for (int64_t next = 0; next < length; next += kLanes) {
    const int64_t i = std::min(next, length - kLanes);
    Vec terms[kPoints];
    TERCEL_UNROLL for (int p = 0; p < kPoints; ++p) terms[p] = load(points + p * stride + i);
    TERCEL_UNROLL for (int k = 0; k < kSignalTile; ++k) {
      if (k >= count) break;
      const Vec sum = hn::Add(weighted_sum(kMatrices<kTaps>.outputs[k], terms), load(bias + i));
      nan_unless_finite = hn::MulAdd(sum, splat(0), nan_unless_finite);
      store(residual ? hn::Add(sum, load(residual + k * y_stride + i)) : sum, y + k * y_stride + i);
    }
  }
  return hn::AllFalse(kFloats, hn::IsNaN(nan_unless_finite));
}

template <int kTaps>
constexpr SignalTransforms kTransforms{weights_to_points<kTaps>, inputs_to_points<kTaps>,
                                       points_to_outputs<kTaps>};

}  // namespace

const SignalTransforms* signal_transforms_for(int64_t taps) {
  return taps == 3 ? &kTransforms<3> : taps == 4 ? &kTransforms<4> : &kTransforms<5>;
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(signal_transforms_for);

const SignalTransforms& signal_transforms(std::int64_t taps) {
  return *HWY_DYNAMIC_DISPATCH(signal_transforms_for)(taps);
}

}  // namespace tercel::kernels
#endif
