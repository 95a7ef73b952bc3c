#include "kernels/peak.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/peak.cpp"
#include <hwy/foreach_target.h>

#include "kernels/int8/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// Keeps the compiler from dropping the loop that computed `values`.
template <int kCount>
HWY_INLINE void keep(const Vec (&values)[kCount]) {
  Vec total = splat(0);
  TERCEL_UNROLL for (const Vec& value : values) total = hn::Add(total, value);
  [[maybe_unused]] const volatile float kept = sum_of_lanes(total);
}

void multiply_and_add(int64_t operations) {
  constexpr int kChains = kTileRows * kTileVectors;
  const volatile float factor = 0.5F;  // Keeps the compiler from working the loop out.
  const Vec scale = splat(factor);
  Vec chains[kChains];
  TERCEL_UNROLL for (int i = 0; i < kChains; ++i) chains[i] = splat(static_cast<float>(i));
  for (; operations > 0; operations -= 2 * kLanes * kChains) {
    TERCEL_UNROLL for (Vec& chain : chains) chain = hn::MulAdd(chain, scale, scale);
  }
  keep(chains);
}

template <class Dot>
void multiply_quads_with(int64_t operations) {
  constexpr int kChains = kTileRows * kTileVectors;
  const volatile uint8_t factor = 3;
  const auto weights = Dot::weights(splat_bytes(factor));
  Vec chains[kChains];
  TERCEL_UNROLL for (int i = 0; i < kChains; ++i) chains[i] = hn::BitCast(kFloats, splat_int(i));
  for (; operations > 0; operations -= 8 * kLanes * kChains) {
    TERCEL_UNROLL for (int i = 0; i < kChains; ++i) {
      // Inputs that change, from a chain that is not due for a while.
      const auto inputs = Dot::inputs(hn::BitCast(kInts, chains[(i + 1) % kChains]));
      chains[i] = hn::BitCast(kFloats, Dot::add(hn::BitCast(kInts, chains[i]), inputs, weights));
    }
  }
  keep(chains);
}

void multiply_and_add_bytes(int64_t operations) {
#if defined(TERCEL_HAS_NATIVE_DOT)
  if (NativeDot::is_usable()) return multiply_quads_with<NativeDot>(operations);
#endif
#if defined(TERCEL_X86)
  multiply_quads_with<PairDot>(operations);
#else
  multiply_quads_with<ExactDot>(operations);
#endif
}

void read_floats(const float* x, int64_t count, int64_t passes) {
  constexpr int kChains = 8;
  static_assert(kReadFloats % (kChains * kLanes) == 0);
  Vec chains[kChains];
  TERCEL_UNROLL for (Vec& chain : chains) chain = splat(0);
  for (; passes > 0; --passes) {
    for (const float* next = x; next < x + count; next += kChains * kLanes) {
      TERCEL_UNROLL for (int i = 0; i < kChains; ++i) chains[i] = hn::Add(chains[i], load(next + i * kLanes));
    }
  }
  keep(chains);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(multiply_and_add);
HWY_EXPORT(multiply_and_add_bytes);
HWY_EXPORT(read_floats);

void multiply_and_add(std::int64_t operations) { HWY_DYNAMIC_DISPATCH(multiply_and_add)(operations); }

void multiply_and_add_bytes(std::int64_t operations) {
  HWY_DYNAMIC_DISPATCH(multiply_and_add_bytes)(operations);
}

void read_floats(const float* x, std::int64_t count, std::int64_t passes) {
  HWY_DYNAMIC_DISPATCH(read_floats)(x, count, passes);
}

}  // namespace tercel::kernels
#endif
