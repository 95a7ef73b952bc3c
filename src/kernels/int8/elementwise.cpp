#include "kernels/int8/elementwise.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/elementwise.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

void quantize_bytes(const ByteOutput output, const float* x, uint8_t* y, int64_t count) {
  const BytePacker packer(output);
  const auto steps_at = [&](int64_t i) HWY_ATTR { return steps_of(load(x + i), output); };
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes)
    packer.store(steps_at(i), steps_at(i + kLanes), steps_at(i + 2 * kLanes), steps_at(i + 3 * kLanes),
                 y + i);
  for (; i < count; i += kLanes)
    packer.store_up_to(steps_of(load_up_to(x + i, count - i), output), y + i, count - i);
}

HWY_INLINE Vec parameter_at(const float* values, bool varies, int64_t i, int64_t available) {
  return varies ? load_up_to(values + i, available) : splat(*values);
}

template <class T>
void quantize_as(const QuantizedRun run, const float* x, T* y) {
  constexpr hn::Rebind<T, IntTag> kStored;
  for (int64_t i = 0; i < run.count; i += kLanes) {
    const int64_t available = run.count - i;
    const Vec zero_point = parameter_at(run.zero_points, run.varies, i, available);
    const Vec real =
        hn::Div(load_up_to(x + i, available), parameter_at(run.scales, run.varies, i, available));
    const Vec bounded = hn::Min(hn::Max(real, hn::Sub(splat(std::numeric_limits<T>::min()), zero_point)),
                                hn::Sub(splat(std::numeric_limits<T>::max()), zero_point));
    const auto stored = hn::DemoteTo(kStored, hn::Add(round_to_ints(bounded), round_to_ints(zero_point)));
    std::array<T, kLanes> last;
    hn::StoreU(stored, kStored, available >= kLanes ? y + i : last.data());
    if (available < kLanes) std::copy_n(last.data(), available, y + i);
  }
}

template <class T>
void dequantize_as(const QuantizedRun run, const T* x, float* y) {
  constexpr hn::Rebind<T, IntTag> kStored;
  const auto real_of = [&](const T* from, Vec zero_point, Vec scale) HWY_ATTR {
    return hn::Mul(
        hn::Sub(hn::ConvertTo(kFloats, hn::PromoteTo(kInts, hn::LoadU(kStored, from))), zero_point), scale);
  };
  int64_t i = 0;
  for (const Vec zero_point = splat(*run.zero_points), scale = splat(*run.scales);
       !run.varies && i + kLanes <= run.count; i += kLanes)
    store(real_of(x + i, zero_point, scale), y + i);
  for (std::array<T, kLanes> last{}; i < run.count; i += kLanes) {
    const int64_t available = run.count - i;
    if (available < kLanes) std::copy_n(x + i, available, last.data());
    store_up_to(real_of(available >= kLanes ? x + i : last.data(),
                        parameter_at(run.zero_points, run.varies, i, available),
                        parameter_at(run.scales, run.varies, i, available)),
                y + i, available);
  }
}

}  // namespace

void look_up_run(const ByteTable& table, const uint8_t* x, uint8_t* y, int64_t count) {
  look_up_bytes(table, x, y, count);
}

void quantize_run(const QuantizedRun& run, const float* x, void* y) {
  if (run.type == StoredType::UInt8 && !run.varies) {
    return quantize_bytes({*run.scales, static_cast<int32_t>(*run.zero_points)}, x, static_cast<uint8_t*>(y),
                          run.count);
  }
  switch (run.type) {
    case StoredType::UInt8: return quantize_as(run, x, static_cast<uint8_t*>(y));
    case StoredType::Int8: return quantize_as(run, x, static_cast<int8_t*>(y));
    case StoredType::UInt16: return quantize_as(run, x, static_cast<uint16_t*>(y));
    case StoredType::Int16: return quantize_as(run, x, static_cast<int16_t*>(y));
  }
}

void dequantize_run(const QuantizedRun& run, const void* x, float* y) {
  switch (run.type) {
    case StoredType::UInt8: return dequantize_as(run, static_cast<const uint8_t*>(x), y);
    case StoredType::Int8: return dequantize_as(run, static_cast<const int8_t*>(x), y);
    case StoredType::UInt16: return dequantize_as(run, static_cast<const uint16_t*>(x), y);
    case StoredType::Int16: return dequantize_as(run, static_cast<const int16_t*>(x), y);
  }
}

FloatRange range_of_run(const float* x, int64_t count) {
  constexpr int kChains = 4;
  Vec lows[kChains];
  Vec highs[kChains];
  TERCEL_UNROLL for (int c = 0; c < kChains; ++c) lows[c] = highs[c] = splat(0);
  const auto include = [&](int chain, Vec low, Vec high) HWY_ATTR {
    lows[chain] = hn::Min(low, lows[chain]);
    highs[chain] = hn::Max(high, highs[chain]);
  };
  int64_t i = 0;
  for (; i + kChains * kLanes <= count; i += kChains * kLanes) {
    TERCEL_UNROLL for (int c = 0; c < kChains; ++c)
        include(c, load(x + i + c * kLanes), load(x + i + c * kLanes));
  }
  for (; i < count; i += kLanes) include(0, load_up_to(x + i, count - i), load_up_to(x + i, count - i));
  TERCEL_UNROLL for (int c = 1; c < kChains; ++c) include(0, lows[c], highs[c]);
  return {hn::GetLane(hn::MinOfLanes(kFloats, lows[0])), hn::GetLane(hn::MaxOfLanes(kFloats, highs[0]))};
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(look_up_run);
HWY_EXPORT(quantize_run);
HWY_EXPORT(dequantize_run);
HWY_EXPORT(range_of_run);

void look_up(const ByteTable& table, const std::uint8_t* x, std::uint8_t* y, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(look_up_run)(table, x, y, count);
}

void quantize(const QuantizedRun& run, const float* x, void* y) {
  HWY_DYNAMIC_DISPATCH(quantize_run)(run, x, y);
}

void dequantize(const QuantizedRun& run, const void* x, float* y) {
  HWY_DYNAMIC_DISPATCH(dequantize_run)(run, x, y);
}

FloatRange range_with_zero(const float* x, std::int64_t count) {
  return HWY_DYNAMIC_DISPATCH(range_of_run)(x, count);
}

}  // namespace tercel::kernels
#endif
