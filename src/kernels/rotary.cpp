#include "kernels/rotary.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rotary.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE void rotate_vector(const float* x, const float* cosines, const float* sines, int64_t pairs,
                              bool interleaved, float* y, int64_t i) {
  Vec first = load(x + i);
  Vec second = load(x + pairs + i);
  if (interleaved) hn::LoadInterleaved2(kFloats, x + 2 * i, first, second);
  const Vec cosine = load(cosines + i);
  const Vec sine = load(sines + i);
  const Vec new_first = hn::NegMulAdd(sine, second, hn::Mul(cosine, first));
  const Vec new_second = hn::MulAdd(sine, first, hn::Mul(cosine, second));
  if (interleaved) return hn::StoreInterleaved2(new_first, new_second, kFloats, y + 2 * i);
  store(new_first, y + i);
  store(new_second, y + pairs + i);
}

}  // namespace

void rotate_pairs(const float* x, const float* cosines, const float* sines, int64_t pairs, bool interleaved,
                  float* y) {
  int64_t i = 0;
  for (; i + kLanes <= pairs; i += kLanes) rotate_vector(x, cosines, sines, pairs, interleaved, y, i);
  for (; i < pairs; ++i) {
    const int64_t at = interleaved ? 2 * i : i;
    const int64_t partner = at + (interleaved ? 1 : pairs);
    const float first = x[at];
    y[at] = cosines[i] * first - sines[i] * x[partner];
    y[partner] = sines[i] * first + cosines[i] * x[partner];
  }
}

void rotate_halves(const float* x, const float* cosines, const float* sines, int64_t pairs, float* y) {
  for (int64_t i = 0, j = pairs; i < pairs; i += kLanes, j += kLanes) {
    const auto at = [left = pairs - i](const float* from) HWY_ATTR { return load_up_to(from, left); };
    const Vec first = at(x + i);
    const Vec second = at(x + j);
    store_up_to(hn::NegMulAdd(at(sines + i), second, hn::Mul(at(cosines + i), first)), y + i, pairs - i);
    store_up_to(hn::MulAdd(at(sines + j), first, hn::Mul(at(cosines + j), second)), y + j, pairs - i);
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(rotate_pairs);
HWY_EXPORT(rotate_halves);

void rotate_pairs(const float* x, const float* cosines, const float* sines, std::int64_t pairs,
                  bool interleaved, float* y) {
  HWY_DYNAMIC_DISPATCH(rotate_pairs)(x, cosines, sines, pairs, interleaved, y);
}

void rotate_halves(const float* x, const float* cosines, const float* sines, std::int64_t pairs, float* y) {
  HWY_DYNAMIC_DISPATCH(rotate_halves)(x, cosines, sines, pairs, y);
}

}  // namespace tercel::kernels
#endif
