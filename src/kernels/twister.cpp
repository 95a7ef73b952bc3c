#include "kernels/twister.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/twister.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

using std::uint32_t;

HWY_INLINE uint32_t twisted(uint32_t word, uint32_t next, uint32_t far) {
  const uint32_t joined = (word & 0x80000000) | (next & 0x7FFFFFFF);
  return far ^ (joined >> 1) ^ ((0 - (joined & 1)) & 0x9908B0DF);
}

HWY_INLINE uint32_t tempered(uint32_t word) {
  word ^= word >> 11;
  word ^= (word << 7) & 0x9D2C5680;
  word ^= (word << 15) & 0xEFC60000;
  return word ^ (word >> 18);
}

}  // namespace

void twist(Twister& twister) {
  constexpr int kWords = Twister::kWords;
  constexpr int kFar = 397;
  uint32_t* const state = twister.state.data();
  const std::array<uint32_t, kWords> old = twister.state;
#pragma omp simd
  for (int i = 0; i < kWords - kFar; ++i) state[i] = twisted(old[i], old[i + 1], old[i + kFar]);
#pragma omp simd safelen(kWords - kFar)
  for (int i = kWords - kFar; i < kWords - 1; ++i)
    state[i] = twisted(old[i], old[i + 1], state[i + kFar - kWords]);
  state[kWords - 1] = twisted(old[kWords - 1], state[0], state[kFar - 1]);
#pragma omp simd
  for (int64_t i = 0; i < kWords / 2; ++i) {
    twister.fractions[i] = static_cast<std::int32_t>(tempered(state[2 * i]) >> 5) * 0x1p-27 +
                           static_cast<std::int32_t>(tempered(state[2 * i + 1]) >> 6) * 0x1p-53;
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(twist);

void twist(Twister& twister) { HWY_DYNAMIC_DISPATCH(twist)(twister); }

}  // namespace tercel::kernels
#endif
