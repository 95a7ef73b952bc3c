#include "kernels/int8/elementwise.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/elementwise.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec real_of(Ints bytes, const ByteScale& scale) {
  return hn::Mul(hn::ConvertTo(kFloats, hn::Sub(bytes, splat_int(scale.zero_point))), splat(scale.scale));
}

/// Computes a `ByteBinary`, whose operation is Mul or else Add.
///
/// Its definition takes a division. So each result is first estimated with constant factors, and only an
/// estimate that lies within its error of a tie is computed in full.
template <bool kMultiplies>
class BinaryOfBytes {
 public:
  explicit BinaryOfBytes(const ByteBinary& binary) : binary_(binary) {
    const double a = double{binary.a.scale} / binary.y.scale;
    const double b = double{binary.b.scale} / binary.y.scale;
    a_factor_ = static_cast<float>(kMultiplies ? a * binary.b.scale : a);
    b_factor_ = static_cast<float>(b);
    offset_ = static_cast<float>(-a * binary.a.zero_point - b * binary.b.zero_point);
    // The two ways round fewer than 16 times between them, each time a number no larger than `largest`. A
    // product rounds only 7 times, always in proportion to itself, and beyond 255 steps it is clamped.
    const double largest =
        kMultiplies ? 255 * 255 * std::abs(a * binary.b.scale) : 255 * (std::abs(a) + std::abs(b));
    const double error = kMultiplies && largest < 0x1p22 ? 0x1p-13 : largest * 0x1p-20;
    const auto is_moderate = [](float scale) {
      return std::abs(scale) > 0x1p-50F && std::abs(scale) < 0x1p50F;
    };
    safe_distance_ =
        is_moderate(binary.a.scale) && is_moderate(binary.b.scale) ? static_cast<float>(0.5 - error) : -1;
  }

  template <int kCount, class Operands>
  HWY_INLINE void compute(Ints (&steps)[kCount], const Operands& operands_at) const {
    Vec farthest = splat(0);
    TERCEL_UNROLL for (int v = 0; v < kCount; ++v) {
      const auto [a, b] = operands_at(v);
      const Vec value = estimate(a, b);
      steps[v] = round_to_ints(value);
      farthest = hn::Max(farthest, hn::Abs(hn::Sub(value, hn::ConvertTo(kFloats, steps[v]))));
    }
    if (HWY_LIKELY(hn::AllTrue(kFloats, hn::Lt(farthest, splat(safe_distance_))))) return;
    TERCEL_UNROLL for (int v = 0; v < kCount; ++v) {
      const auto [a, b] = operands_at(v);
      const Vec first = real_of(a, binary_.a);
      const Vec second = real_of(b, binary_.b);
      steps[v] = steps_of(kMultiplies ? hn::Mul(first, second) : hn::Add(first, second), binary_.y);
    }
  }

 private:
  HWY_INLINE Vec estimate(Ints a, Ints b) const {
    if constexpr (kMultiplies)
      return hn::Mul(real_of(a, {a_factor_, binary_.a.zero_point}),
                     hn::ConvertTo(kFloats, hn::Sub(b, splat_int(binary_.b.zero_point))));
    return hn::MulAdd(hn::ConvertTo(kFloats, a), splat(a_factor_),
                      hn::MulAdd(hn::ConvertTo(kFloats, b), splat(b_factor_), splat(offset_)));
  }

  ByteBinary binary_;
  float a_factor_;
  float b_factor_;
  float offset_;
  float safe_distance_;
};

template <bool kMultiplies, bool kBothVary>
HWY_FLATTEN void combine_rows(const ByteBinary& binary, const BroadcastBlock block, const uint8_t* a,
                              const uint8_t* b, uint8_t* y) {
  const BinaryOfBytes<kMultiplies> operation(binary);
  const BytePacker packer(binary.y);
  y += block.output_start;
  for (int64_t row = 0; row < block.rows; ++row, y += block.columns) {
    const auto operands_at = [&](int64_t i, int64_t available) HWY_ATTR {
      const auto operand = [&](const uint8_t* x, const BroadcastBlock::Walk& walk) HWY_ATTR {
        return kBothVary || walk.step != 0 ? widen_bytes(x + walk.at(row) + i, available)
                                           : splat_int(x[walk.at(row)]);
      };
      return std::array{operand(a, block.inputs[0]), operand(b, block.inputs[1])};
    };
    int64_t i = 0;
    for (; i + 4 * kLanes <= block.columns; i += 4 * kLanes) {
      Ints steps[4];
      operation.compute(steps, [&](int v) HWY_ATTR { return operands_at(i + v * kLanes, kLanes); });
      packer.store(steps[0], steps[1], steps[2], steps[3], y + i);
    }
    for (; i < block.columns; i += kLanes) {
      Ints steps[1];
      operation.compute(steps, [&](int /*v*/) HWY_ATTR { return operands_at(i, block.columns - i); });
      packer.store_up_to(steps[0], y + i, block.columns - i);
    }
  }
}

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
  std::array<T, kLanes> last{};
  for (int64_t i = 0; i < run.count; i += kLanes) {
    const int64_t available = run.count - i;
    if (available < kLanes) std::copy_n(x + i, available, last.data());
    const Ints stored = hn::PromoteTo(kInts, hn::LoadU(kStored, available >= kLanes ? x + i : last.data()));
    const Vec centred =
        hn::Sub(hn::ConvertTo(kFloats, stored), parameter_at(run.zero_points, run.varies, i, available));
    store_up_to(hn::Mul(centred, parameter_at(run.scales, run.varies, i, available)), y + i, available);
  }
}

}  // namespace

void look_up_run(const ByteTable& table, const uint8_t* x, uint8_t* y, int64_t count) {
  look_up_bytes(table, x, y, count);
}

void combine_bytes(const ByteBinary& binary, const BroadcastBlock& block, const uint8_t* a, const uint8_t* b,
                   uint8_t* y) {
  const bool both_vary = block.inputs[0].step != 0 && block.inputs[1].step != 0;
  if (binary.operation == Binary::Mul)
    return (both_vary ? combine_rows<true, true> : combine_rows<true, false>)(binary, block, a, b, y);
  ByteBinary sum = binary;
  if (binary.operation == Binary::Sub) sum.b.scale = -sum.b.scale;
  (both_vary ? combine_rows<false, true> : combine_rows<false, false>)(sum, block, a, b, y);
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

void interleave_bytes(const uint8_t* x, int64_t stride, int64_t planes, int64_t count, uint8_t* y) {
  int64_t i = 0;
  for (; i + kByteLanes <= count; i += kByteLanes) {
    const auto plane = [&](int p) HWY_ATTR { return hn::LoadU(kBytes, x + p * stride + i); };
    if (planes == 2) hn::StoreInterleaved2(plane(0), plane(1), kBytes, y + 2 * i);
    if (planes == 3) hn::StoreInterleaved3(plane(0), plane(1), plane(2), kBytes, y + 3 * i);
    if (planes == 4) hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), kBytes, y + 4 * i);
  }
  for (; i < count; ++i) {
    for (int64_t p = 0; p < planes; ++p) y[i * planes + p] = x[p * stride + i];
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(look_up_run);
HWY_EXPORT(combine_bytes);
HWY_EXPORT(quantize_run);
HWY_EXPORT(dequantize_run);
HWY_EXPORT(range_of_run);
HWY_EXPORT(interleave_bytes);

void look_up(const ByteTable& table, const std::uint8_t* x, std::uint8_t* y, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(look_up_run)(table, x, y, count);
}

void combine(const ByteBinary& binary, const BroadcastBlock& block, const std::uint8_t* a,
             const std::uint8_t* b, std::uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(combine_bytes)(binary, block, a, b, y);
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

void interleave_planes(const std::uint8_t* x, std::int64_t stride, std::int64_t planes, std::int64_t count,
                       std::uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(interleave_bytes)(x, stride, planes, count, y);
}

}  // namespace tercel::kernels
#endif
