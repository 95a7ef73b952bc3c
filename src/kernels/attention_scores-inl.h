// What attention does to one query's products with a run of keys, on their way to being weights.
#if defined(TERCEL_KERNELS_ATTENTION_SCORES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_ATTENTION_SCORES_INL_H
#undef TERCEL_KERNELS_ATTENTION_SCORES_INL_H
#else
#define TERCEL_KERNELS_ATTENTION_SCORES_INL_H
#endif

#include <limits>
#include <utility>

#include "kernels/attention.h"
#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

inline constexpr float kNoScore = -std::numeric_limits<float>::infinity();

/// Part of one query's row of a mask.
template <class T>
struct MaskRow {
  MaskRow(const StridedMatrix<const T>& mask, int64_t query, int64_t key)
      : data(mask.data ? mask.at(query, key) : nullptr), step(mask.column_stride) {}

  const T* data;
  int64_t step;
};

/// Scales a row of products, and puts `fill` where the condition says.
HWY_INLINE void scale_or_fill(const ScoreRule rule, MaskRow<uint8_t> condition, float* scores,
                              int64_t count) {
  const Vec if_true = hn::VecFromMask(kFloats, hn::FirstN(kFloats, rule.fills_where ? kLanes : 0));
  int64_t i = 0;
  for (; condition.step == 1 && i + kLanes <= count; i += kLanes) {
    const auto flags = hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<uint8_t, FloatTag>(), condition.data + i));
    const Vec is_false = hn::VecFromMask(kFloats, hn::RebindMask(kFloats, hn::Eq(flags, hn::Zero(kInts))));
    const auto fills = hn::MaskFromVec(hn::Xor(is_false, if_true));
    store(hn::IfThenElse(fills, splat(rule.fill), hn::Mul(load(scores + i), splat(rule.scale))), scores + i);
  }
  for (; i < count; ++i)
    scores[i] =
        (condition.data[i * condition.step] != 0) == rule.fills_where ? rule.fill : scores[i] * rule.scale;
}

/// to = cap(scale * from). It is safe in place.
HWY_NOINLINE inline void scale_and_cap(const float* from, float* to, int64_t count, float scale, float cap) {
  for (int64_t i = 0; i < count; i += kLanes) {
    Vec score = hn::Mul(load_up_to(from + i, count - i), splat(scale));
    if (cap > 0) score = hn::Mul(vector_tanh(hn::Div(score, splat(cap))), splat(cap));
    store_up_to(score, to + i, count - i);
  }
}

/// Replaces each score by `finish(score, position, how many are left)` and pads the row to whole vectors.
/// Returns the largest, which may miss a NaN: that still reaches the result through the sum.
template <class Finish>
HWY_INLINE float finish_each_score(float* scores, int64_t count, Finish finish) {
  Vec even = splat(kNoScore);
  Vec odd = even;
  const auto keep = [&](Vec score, int64_t i, Vec& largest) HWY_ATTR {
    store(score, scores + i);
    largest = hn::Max(largest, score);
  };
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    keep(finish(load(scores + i), i, kLanes), i, even);
    keep(finish(load(scores + i + kLanes), i + kLanes, kLanes), i + kLanes, odd);
  }
  for (; i < count; i += kLanes) {
    const Vec score = finish(load(scores + i), i, count - i);
    keep(hn::IfThenElse(hn::FirstN(kFloats, std::min(count - i, kLanes)), score, splat(kNoScore)), i, even);
  }
  return hn::GetLane(hn::MaxOfLanes(kFloats, hn::Max(even, odd)));
}

/// Like `finish_each_score`, it pads the row and returns the largest score.
HWY_INLINE float scale_and_add(float* scores, int64_t count, float factor, MaskRow<float> terms) {
  const Vec scale = splat(factor);
  if (terms.data && terms.step == 1) {
    return finish_each_score(scores, count, [&](Vec product, int64_t i, int64_t left) HWY_ATTR {
      return hn::MulAdd(product, scale, load_up_to(terms.data + i, left));
    });
  }
  const Vec shift = splat(terms.data ? *terms.data : 0);
  return finish_each_score(scores, count, [&](Vec product, int64_t /*i*/, int64_t /*left*/) HWY_ATTR {
    return hn::MulAdd(product, scale, shift);
  });
}

/// True if `finish_scores` comes down to `scale_and_add` with the bias.
HWY_INLINE bool only_scales_and_adds(const AttentionHead& head) {
  return !head.condition.data && !head.padding.data && head.rule.softcap <= 0;
}

/// Turns a query's products with `keys` into scores, pads them to whole vectors, and returns the largest.
HWY_INLINE float finish_scores(const AttentionHead& head, int64_t query, KeyRange keys, float* scores) {
  const int64_t count = keys.size();
  // Whichever pass comes first applies it.
  float scale = head.rule.scale;
  if (head.condition.data) {
    scale_or_fill(head.rule, {head.condition, query, keys.begin}, scores, count);
    scale = 1;
  }
  if (head.rule.softcap > 0) scale_and_cap(scores, scores, count, std::exchange(scale, 1), head.rule.softcap);
  if (head.bias.data && head.padding.data)
    scale_and_add(scores, count, std::exchange(scale, 1), {head.bias, query, keys.begin});
  return scale_and_add(scores, count, scale,
                       {head.padding.data ? head.padding : head.bias, query, keys.begin});
}

/// Replaces a padded row of scores by e^(score - largest), and returns their sum.
HWY_INLINE float exponentiate_scores(float* scores, int64_t count, float largest) {
  Vec sum = splat(0);
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec weight = exp_of_nonpositive(hn::Sub(load(scores + i), splat(largest)));
    store(weight, scores + i);
    sum = hn::Add(sum, weight);
  }
  return sum_of_lanes(sum);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
