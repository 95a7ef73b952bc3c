#include "kernels/softmax.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/softmax.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fold-inl.h"
#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

constexpr float kLowestLogit = -std::numeric_limits<float>::infinity();

/// A NaN may be missed, but it still reaches every result through the sum.
HWY_INLINE Vec largest_logit(const float* x, int64_t length) {
  const auto larger = [](Vec a, Vec b) HWY_ATTR { return hn::Max(a, b); };
  return hn::MaxOfLanes(kFloats, fold_floats(x, length, splat(kLowestLogit), larger, larger));
}

/// Writes e^(x - largest), and returns the sum of that.
HWY_INLINE float store_exponentials(const float* x, float* y, int64_t length, Vec largest) {
  auto runs = blocked_sum();
  int64_t i = 0;
  while (i + kLanes <= length) {
    Vec partial = splat(0);
    for (const int64_t end = std::min(i + kFoldRun, length); i + kLanes <= end; i += kLanes) {
      const Vec power = exp_of_nonpositive(hn::Sub(load(x + i), largest));
      store(power, y + i);
      partial = hn::Add(partial, power);
    }
    runs.add(partial);
  }
  Vec total = runs.total();
  if (i < length) {
    const Vec shifted = hn::Sub(load_first(x + i, length - i), largest);
    const Vec power =
        exp_of_nonpositive(hn::IfThenElse(hn::FirstN(kFloats, length - i), shifted, splat(kLowestLogit)));
    store_first(power, y + i, length - i);
    total = hn::Add(total, power);
  }
  return sum_of_lanes(total);
}

HWY_INLINE void softmax_row(const float* x, float* y, int64_t length) {
  const Vec factor = splat(1 / store_exponentials(x, y, length, largest_logit(x, length)));
  int64_t i = 0;
  for (; i + kLanes <= length; i += kLanes) store(hn::Mul(load(y + i), factor), y + i);
  if (i < length) store_first(hn::Mul(load_first(y + i, length - i), factor), y + i, length - i);
}

// The largest logit adds 1 to the sum, which would swallow the small terms that make its log-probability. So
// the logits that are at the peak are counted, and only the others are summed.
HWY_INLINE Vec one_at_peak(Vec shifted) { return hn::IfThenElseZero(hn::Eq(shifted, splat(0)), splat(1)); }

HWY_INLINE Vec exp_below_peak(Vec shifted) {
  return hn::IfThenZeroElse(hn::Eq(shifted, splat(0)), exp_of_nonpositive(shifted));
}

HWY_INLINE Vec log_of_sum(Vec peaks, Vec others) {
  return log1p_of_nonnegative(hn::Add(hn::Sub(peaks, splat(1)), others));
}

HWY_INLINE void log_softmax_row(const float* x, float* y, int64_t length) {
  const Vec largest = largest_logit(x, length);
  const float peaks = sum_of_terms(x, length, [&](Vec sum, Vec logit) HWY_ATTR {
    return hn::Add(sum, one_at_peak(hn::Sub(logit, largest)));
  });
  const float others = sum_of_terms(x, length, [&](Vec sum, Vec logit) HWY_ATTR {
    return hn::Add(sum, exp_below_peak(hn::Sub(logit, largest)));
  });
  const Vec log_sum = log_of_sum(splat(peaks), splat(others));
  // In two steps, because adding the logarithm to a huge logit would lose it.
  for (int64_t i = 0; i < length; i += kLanes) {
    store_up_to(hn::Sub(hn::Sub(load_up_to(x + i, length - i), largest), log_sum), y + i, length - i);
  }
}

/// Up to one vector's worth of `width` columns.
HWY_INLINE void softmax_strip(const float* x, float* y, int64_t rows, int64_t stride, int64_t width,
                              bool logarithms) {
  const int64_t end = rows * stride;
  Vec largest = splat(kLowestLogit);
  for (int64_t i = 0; i < end; i += stride) largest = hn::Max(largest, load_up_to(x + i, width));
  auto sum = blocked_sum();
  auto peaks = blocked_sum();
  for (int64_t i = 0; i < end; i += stride) {
    const Vec shifted = hn::Sub(load_up_to(x + i, width), largest);
    const Vec power = logarithms ? exp_below_peak(shifted) : exp_of_nonpositive(shifted);
    store_up_to(logarithms ? shifted : power, y + i, width);
    sum.add(power);
    if (logarithms) peaks.add(one_at_peak(shifted));
  }
  const Vec factor = logarithms ? splat(1) : hn::Div(splat(1), sum.total());
  const Vec offset = logarithms ? hn::Neg(log_of_sum(peaks.total(), sum.total())) : splat(0);
  for (int64_t i = 0; i < end; i += stride)
    store_up_to(hn::MulAdd(load_up_to(y + i, width), factor, offset), y + i, width);
}

}  // namespace

void softmax_rows(const float* x, float* y, int64_t rows, int64_t length, SoftmaxOutput output) {
  for (int64_t start = 0; start < rows * length; start += length) {
    if (output == SoftmaxOutput::Probabilities) {
      softmax_row(x + start, y + start, length);
    } else {
      log_softmax_row(x + start, y + start, length);
    }
  }
}

void softmax_columns(const float* x, float* y, int64_t rows, int64_t stride, int64_t columns,
                     SoftmaxOutput output) {
  for (int64_t i = 0; i < columns; i += kLanes) {
    softmax_strip(x + i, y + i, rows, stride, columns - i, output == SoftmaxOutput::Logarithms);
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(softmax_rows);
HWY_EXPORT(softmax_columns);

void softmax_rows(const float* x, float* y, std::int64_t rows, std::int64_t length, SoftmaxOutput output) {
  HWY_DYNAMIC_DISPATCH(softmax_rows)(x, y, rows, length, output);
}

void softmax_columns(const float* x, float* y, std::int64_t rows, std::int64_t stride, std::int64_t columns,
                     SoftmaxOutput output) {
  HWY_DYNAMIC_DISPATCH(softmax_columns)(x, y, rows, stride, columns, output);
}

}  // namespace tercel::kernels
#endif
