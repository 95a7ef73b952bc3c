// Highway 1.0 truncates to bfloat16, and mishandles float16's infinities where it emulates the conversion. So
// all but x86's own instructions is done on the bits.

#include "kernels/half.h"

#include <cstddef>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/half.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

using HalfLanes = std::array<std::uint16_t, kLanes>;
using WordTag = hn::RebindToSigned<FloatTag>;
using Words = hn::Vec<WordTag>;
constexpr WordTag kWords;
constexpr hn::Rebind<std::uint16_t, FloatTag> kHalfBits;
using HalfBits = hn::Vec<decltype(kHalfBits)>;

constexpr std::int32_t kFloatInfinityBits = 0x7F800000;

HWY_INLINE Words word(std::int32_t value) { return hn::Set(kWords, value); }
HWY_INLINE Words magnitude_bits(Vec x) { return hn::And(hn::BitCast(kWords, x), word(0x7FFFFFFF)); }

/// Drops the last `Count` bits, rounding to nearest, ties to even.
template <int Count>
HWY_INLINE Words drop_bits(Words bits) {
  const Words odd = hn::And(hn::ShiftRight<Count>(bits), word(1));
  return hn::ShiftRight<Count>(hn::Add(hn::Add(bits, odd), word((1 << (Count - 1)) - 1)));
}

HWY_INLINE HalfBits with_sign_of(Vec x, Words magnitude) {
  const Words sign = hn::And(hn::ShiftRight<16>(hn::BitCast(kWords, x)), word(0x8000));
  return hn::DemoteTo(kHalfBits, hn::Or(sign, magnitude));
}

struct BFloat16Lanes {
  static HWY_INLINE Vec widen(HalfBits bits) {
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, bits)));
  }
  static HWY_INLINE HalfBits round(Vec x) {
    const Words bits = magnitude_bits(x);
    const Words number = drop_bits<16>(hn::Min(bits, word(kFloatInfinityBits)));
    return with_sign_of(x, hn::IfThenElse(hn::Gt(bits, word(kFloatInfinityBits)), word(0x7FC0), number));
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_F16C)
struct Float16Lanes {
  using Tag = hn::Rebind<hwy::float16_t, FloatTag>;
  static HWY_INLINE Vec widen(HalfBits bits) { return hn::PromoteTo(kFloats, hn::BitCast(Tag(), bits)); }
  static HWY_INLINE HalfBits round(Vec x) { return hn::BitCast(kHalfBits, hn::DemoteTo(Tag(), x)); }
};
#else
struct Float16Lanes {
  /// The difference between the two exponents' biases, in its place in a float32.
  static constexpr std::int32_t kRebias = (127 - 15) << 23;

  static HWY_INLINE Vec widen(HalfBits bits) {
    const Words all = hn::PromoteTo(kWords, bits);
    const Words magnitude = hn::And(all, word(0x7FFF));
    const Words rebias = hn::IfThenElse(hn::Lt(magnitude, word(0x7C00)), word(kRebias), word(2 * kRebias));
    const Words normal = hn::Add(hn::ShiftLeft<13>(magnitude), rebias);
    const Vec subnormal = hn::Mul(hn::ConvertTo(kFloats, magnitude), splat(0x1p-24F));
    const Words result =
        hn::IfThenElse(hn::Lt(magnitude, word(0x0400)), hn::BitCast(kWords, subnormal), normal);
    return hn::BitCast(kFloats, hn::Or(result, hn::ShiftLeft<16>(hn::Xor(all, magnitude))));
  }

  static HWY_INLINE HalfBits round(Vec x) {
    const Words bits = magnitude_bits(x);
    const Words normal = drop_bits<13>(hn::Min(hn::Sub(bits, word(kRebias)), word(0x7C00 << 13)));
    // The last place of 0.5 is that of a subnormal float16, so the addition does the rounding.
    const Vec half = splat(0.5F);
    const Words subnormal =
        hn::Sub(hn::BitCast(kWords, hn::Add(hn::Abs(x), half)), hn::BitCast(kWords, half));
    const Words number = hn::IfThenElse(hn::Lt(bits, word(kRebias + (1 << 23))), subnormal, normal);
    return with_sign_of(x, hn::IfThenElse(hn::Gt(bits, word(kFloatInfinityBits)), word(0x7E00), number));
  }
};
#endif

template <class Format>
void widen_in_format(const std::byte* halves, float* y, int64_t count) {
  const auto widened = [&](int64_t first, int64_t length) HWY_ATTR {
    HalfLanes lanes{};
    std::memcpy(lanes.data(), halves + first * 2, length * 2);
    return Format::widen(hn::LoadU(kHalfBits, lanes.data()));
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(widened(i, kLanes), y + i);
  if (i < count) store_up_to(widened(i, count - i), y + i, count - i);
}

template <class Format>
void round_to_format(const float* x, std::byte* halves, int64_t count) {
  const auto write = [&](Vec values, int64_t first, int64_t length) HWY_ATTR {
    HalfLanes lanes;
    hn::StoreU(Format::round(values), kHalfBits, lanes.data());
    std::memcpy(halves + first * 2, lanes.data(), length * 2);
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) write(load(x + i), i, kLanes);
  if (i < count) write(load_up_to(x + i, count - i), i, count - i);
}

}  // namespace

void widen_halves(HalfFormat format, const void* halves, float* y, int64_t count) {
  const auto* bytes = static_cast<const std::byte*>(halves);
  if (format == HalfFormat::Float16) return widen_in_format<Float16Lanes>(bytes, y, count);
  widen_in_format<BFloat16Lanes>(bytes, y, count);
}

void round_to_halves(HalfFormat format, const float* x, void* halves, int64_t count) {
  auto* bytes = static_cast<std::byte*>(halves);
  if (format == HalfFormat::Float16) return round_to_format<Float16Lanes>(x, bytes, count);
  round_to_format<BFloat16Lanes>(x, bytes, count);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(widen_halves);
HWY_EXPORT(round_to_halves);

void widen_halves(HalfFormat format, const void* halves, float* y, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(widen_halves)(format, halves, y, count);
}

void round_to_halves(HalfFormat format, const float* x, void* halves, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(round_to_halves)(format, x, halves, count);
}

}  // namespace tercel::kernels
#endif
