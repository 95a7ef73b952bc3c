// An Add, Sub or Mul of bytes is defined in float32, with a division. Each result is first estimated in fixed
// point, and only an estimate that lies within its error of a tie is computed by the definition.
#include "kernels/int8/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/binary.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// For given `b`, the estimate is a * slope + offset. It wraps around on the way, but not in the end.
struct Estimate {
  Ints slope;
  Ints offset;
};

/// The operation is Mul, or else Add.
template <bool kMultiplies>
class BinaryOfBytes {
 public:
  explicit BinaryOfBytes(const ByteBinary& binary) : binary_(binary), packer_(binary.y) {
    const double a = double{binary.a.scale} / binary.y.scale * (kMultiplies ? binary.b.scale : 1);
    const double b = double{binary.b.scale} / binary.y.scale;
    const double largest = kMultiplies ? 255 * 255 * std::abs(a) : 255 * (std::abs(a) + std::abs(b));
    const auto is_moderate = [](float scale) {
      return std::abs(scale) > 0x1p-50F && std::abs(scale) < 0x1p50F;
    };
    if (largest > 0x1p16 || !is_moderate(binary.a.scale) || !is_moderate(binary.b.scale)) return;
    bits_ = 30 - std::ilogb(largest + 2);
    const auto one = static_cast<double>(1U << bits_);
    // Two factors are each off by half a unit, and the two ways round floats fewer than eight times between
    // them.
    const auto error = static_cast<int32_t>(260 + largest * one * 0x1p-21);
    doubtful_ = 2 * error;
    a_factor_ = static_cast<int32_t>(std::lrint(a * one));
    b_factor_ = kMultiplies ? 0 : static_cast<int32_t>(std::lrint(b * one));
    product_factor_ = static_cast<float>(a * one);
    offset_ = (1 << (bits_ - 1)) + error;
    if (!kMultiplies) offset_ -= a_factor_ * binary.a.zero_point + b_factor_ * binary.b.zero_point;
  }

  HWY_INLINE Estimate estimate_for(Ints b) const {
    if constexpr (!kMultiplies)
      return {splat_int(a_factor_), hn::Add(hn::Mul(b, splat_int(b_factor_)), splat_int(offset_))};
    const Ints slope = round_to_ints(real_of(b, {product_factor_, binary_.b.zero_point}));
    return {slope, hn::Sub(splat_int(offset_), hn::Mul(slope, splat_int(binary_.a.zero_point)))};
  }

  /// Computes one vector or four, or as many of one's lanes as are `available`.
  template <int kCount, class A, class B, class Estimates>
  HWY_INLINE void compute(const A& a_at, const B& b_at, const Estimates& estimate_at, uint8_t* y,
                          int64_t available) const {
    Ints steps[kCount];
    Ints nearest = splat_int(std::numeric_limits<int32_t>::max());
    TERCEL_UNROLL for (int v = 0; v < kCount; ++v) {
      const Estimate estimate = estimate_at(v);
      const Ints value = hn::Add(hn::Mul(a_at(v), estimate.slope), estimate.offset);
      steps[v] = hn::ShiftRightSame(value, bits_);
      nearest = hn::Min(nearest, hn::And(value, splat_int((1 << bits_) - 1)));
    }
    if (HWY_UNLIKELY(!hn::AllFalse(kInts, hn::Lt(nearest, splat_int(doubtful_))))) {
      TERCEL_UNROLL for (int v = 0; v < kCount; ++v) {
        const Vec a = real_of(a_at(v), binary_.a);
        const Vec b = real_of(b_at(v), binary_.b);
        steps[v] = steps_of(kMultiplies ? hn::Mul(a, b) : hn::Add(a, b), binary_.y);
      }
    }
    if constexpr (kCount == 1) {
      packer_.store_up_to(steps[0], y, available);
    } else {
      packer_.store(steps[0], steps[1], steps[2], steps[3], y);
    }
  }

 private:
  static HWY_INLINE Vec real_of(Ints bytes, const ByteScale& scale) {
    return hn::Mul(hn::ConvertTo(kFloats, hn::Sub(bytes, splat_int(scale.zero_point))), splat(scale.scale));
  }

  ByteBinary binary_;
  BytePacker packer_;
  /// Of an estimate's fraction. A fraction below `doubtful_` is near a tie, so at first all are.
  int32_t bits_ = 0;
  int32_t doubtful_ = 1;
  int32_t a_factor_ = 0;
  int32_t b_factor_ = 0;
  float product_factor_ = 0;
  int32_t offset_ = 0;
};

/// Calls `visit(first, available, count)` for runs of four vectors, and then for single ones. `count` is a
/// constant.
template <class Visit>
HWY_INLINE void for_each_run(int64_t columns, const Visit& visit) {
  int64_t i = 0;
  for (; i + 4 * kLanes <= columns; i += 4 * kLanes) visit(i, kLanes, std::integral_constant<int, 4>());
  for (; i < columns; i += kLanes) visit(i, columns - i, std::integral_constant<int, 1>());
}

/// `a` varies along the rows, unless they have one column.
template <bool kMultiplies>
HWY_FLATTEN void combine_rows(const ByteBinary& binary, const BroadcastBlock block, const uint8_t* a,
                              const uint8_t* b, uint8_t* y) {
  const BinaryOfBytes<kMultiplies> operation(binary);
  const BroadcastBlock::Walk& b_walk = block.inputs[1];
  // Rows that have the same `b`, as for a gate, share its estimates. So many of them stay in the cache.
  const int64_t shared_rows = b_walk.row_stride == 0 ? 64 : 1;
  for (int64_t row = 0; row < block.rows; row += shared_rows) {
    const uint8_t* const left = a + block.inputs[0].at(row);
    const uint8_t* const right = b + b_walk.at(row);
    uint8_t* const result = y + block.output_at(row);
    const int64_t rows = std::min(shared_rows, block.rows - row);
    if (b_walk.step != 0 && rows == 1) {
      for_each_run(block.columns, [&](int64_t i, int64_t available, auto count) HWY_ATTR {
        const auto b_at = [&](int v) HWY_ATTR { return widen_bytes(right + i + v * kLanes, available); };
        operation.template compute<count>(
            [&](int v) HWY_ATTR { return widen_bytes(left + i + v * kLanes, available); }, b_at,
            [&](int v) HWY_ATTR { return operation.estimate_for(b_at(v)); }, result + i, available);
      });
      continue;
    }
    for_each_run(block.columns, [&](int64_t i, int64_t available, auto count) HWY_ATTR {
      const auto b_at = [&](int v) HWY_ATTR {
        return b_walk.step != 0 ? widen_bytes(right + i + v * kLanes, available) : splat_int(*right);
      };
      Estimate estimates[count];
      TERCEL_UNROLL for (int v = 0; v < count.value; ++v) estimates[v] = operation.estimate_for(b_at(v));
      for (int64_t r = 0; r < rows; ++r) {
        const uint8_t* x = left + r * block.inputs[0].row_stride + i;
        operation.template compute<count>(
            [&](int v) HWY_ATTR { return widen_bytes(x + v * kLanes, available); }, b_at,
            [&](int v) HWY_ATTR { return estimates[v]; }, result + r * block.columns + i, available);
      }
    });
  }
}

}  // namespace

void combine_bytes(ByteBinary binary, BroadcastBlock block, const uint8_t* a, const uint8_t* b, uint8_t* y) {
  if (binary.operation == Binary::Sub) binary.b.scale = -binary.b.scale;
  const auto spread = [](const BroadcastBlock::Walk& walk) {
    return 2 * walk.step + (walk.row_stride != 0 ? 1 : 0);
  };
  if (spread(block.inputs[0]) < spread(block.inputs[1])) {
    std::swap(binary.a, binary.b);
    std::swap(block.inputs[0], block.inputs[1]);
    std::swap(a, b);
  }
  (binary.operation == Binary::Mul ? combine_rows<true> : combine_rows<false>)(binary, block, a, b, y);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(combine_bytes);

void combine(const ByteBinary& binary, const BroadcastBlock& block, const std::uint8_t* a,
             const std::uint8_t* b, std::uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(combine_bytes)(binary, block, a, b, y);
}

}  // namespace tercel::kernels
#endif
