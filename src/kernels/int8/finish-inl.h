// From a tile of exact sums to its result, for matrix products and for depthwise convolutions.
#if defined(TERCEL_KERNELS_INT8_FINISH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_INT8_FINISH_INL_H
#undef TERCEL_KERNELS_INT8_FINISH_INL_H
#else
#define TERCEL_KERNELS_INT8_FINISH_INL_H
#endif

#include <numeric>

#include "kernels/epilogue.h"
#include "kernels/int8/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// Real numbers in the steps of `output`, not yet moved by its zero point.
HWY_INLINE Ints steps_of(Vec real, const ByteOutput& output) {
  // This Max gives its second operand for NaN.
  return round_to_ints(hn::Min(hn::Max(hn::Div(real, splat(output.scale)), splat(-255)), splat(255)));
}

/// For each lane's weights: their total, and the error of `Dot`, which is what it gives for inputs of 0.
template <class Dot>
class DotSums {
 public:
  HWY_INLINE DotSums() : of_zeros_(splat_int(0)), of_ones_(splat_int(0)) {}

  HWY_INLINE void add(Ints quads) {
    of_zeros_ = Dot::add(of_zeros_, Dot::inputs(splat_bytes(0)), Dot::weights(quads));
    of_ones_ = Dot::add(of_ones_, Dot::inputs(splat_bytes(1)), Dot::weights(quads));
  }
  HWY_INLINE void store(int32_t* errors, int32_t* totals) const {
    store_ints(of_zeros_, errors);
    store_ints(hn::Sub(of_ones_, of_zeros_), totals);
  }

 private:
  Ints of_zeros_;
  Ints of_ones_;
};

/// What the sums of some channels start from, given their `DotSums`.
HWY_INLINE Ints first_sums(const IntegerEpilogue& epilogue, int64_t column, Ints error, Ints total) {
  const Ints bias = load_ints(epilogue.constants->bias + epilogue.first_channel + column);
  return hn::Sub(hn::Sub(bias, error), hn::Mul(total, splat_int(epilogue.input.zero_point)));
}

template <int kRows, int kVectors>
HWY_INLINE void spill(const Ints (&sums)[kRows][kVectors], int32_t* to) {
  TERCEL_UNROLL for (int i = 0; i < kRows * kVectors; ++i)
      store_ints(sums[i / kVectors][i % kVectors], to + i * kLanes);
}

/// Where the tiles of some columns go.
class TileOutput {
 public:
  /// `y` has rows of `stride` elements, and the columns end at `column_end`.
  TileOutput(const Epilogue& epilogue, void* y, int64_t stride, int64_t column, int64_t column_end)
      : epilogue_(epilogue),
        constants_(*epilogue.integers.constants),
        takes_registers_(constants_.result == IntegerResult::Bytes),
        packer_(constants_.output),
        scales_(constants_.scales + epilogue.integers.first_channel + column),
        y_(y),
        stride_(stride),
        column_(column),
        columns_(column_end - column) {}

  /// Whether `store_bytes` will do.
  bool takes_registers() const { return takes_registers_; }

  /// The first `rows` rows of the tile.
  template <int kRows, int kVectors>
  HWY_INLINE void store_bytes(const Ints (&sums)[kRows][kVectors], int64_t first_row,
                              int64_t rows = kRows) const {
    constexpr int kCount = kRows * kVectors;
    PackedBytes packed[(kCount + 3) / 4];
    TERCEL_UNROLL for (int i = 0; i < kCount; i += 4) {
      Ints steps[4];
      TERCEL_UNROLL for (int j = 0; j < 4; ++j) {
        const int at = std::min(i + j, kCount - 1);
        const Vec sum = hn::ConvertTo(kFloats, sums[at / kVectors][at % kVectors]);
        steps[j] = round_to_ints(hn::Mul(sum, load(scales_ + at % kVectors * kLanes)));
      }
      packed[i / 4] = packer_.pack(steps[0], steps[1], steps[2], steps[3]);
    }
    // The most vectors that lie side by side in each row, and in one register.
    constexpr int kJoined = std::gcd(kVectors, 4);
    const auto store_rows = [&, stride = stride_](int64_t columns) HWY_ATTR __attribute__((always_inline)) {
      uint8_t* y = static_cast<uint8_t*>(y_) + first_row * stride + column_;
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r, y = opaque(y + stride)) {
        if (r == rows) break;
        TERCEL_UNROLL for (int v = 0; v < kVectors; v += kJoined) {
          const int at = r * kVectors + v;
          store_part<kJoined * kLanes>(packed[at / 4], at % 4 * kLanes, y + v * kLanes,
                                       v + kJoined < kVectors ? kJoined * kLanes : columns - v * kLanes);
        }
      }
    };
    if (HWY_LIKELY(columns_ >= kVectors * kLanes)) return store_rows(kVectors * kLanes);
    store_rows(columns_);
  }

  /// The first `rows` rows of a tile, for any result.
  template <int kRows, int kVectors>
  HWY_INLINE void store(const Ints (&sums)[kRows][kVectors], int64_t first_row, int64_t rows) const {
    if (HWY_LIKELY(takes_registers())) return store_bytes(sums, first_row, rows);
    alignas(64) std::array<int32_t, kRows * kVectors * kLanes> spilled;
    spill(sums, spilled.data());
    store_any(spilled.data(), first_row, std::min<int64_t>(rows, kRows), kVectors);
  }

  /// For any result, from sums that lie in memory as [rows, vectors, lanes].
  HWY_NOINLINE void store_any(const int32_t* sums, int64_t first_row, int64_t rows, int64_t vectors) const {
    const IntegerResult result = constants_.result;
    for (int64_t i = 0; i < vectors * kLanes; i += kLanes) {
      const int64_t available = columns_ - i;
      const int64_t first = first_row * stride_ + column_ + i;
      const Vec scale = hn::Mul(splat(epilogue_.integers.input.scale), load(scales_ + i));
      const Vec bias = load_up_to(epilogue_.bias + column_ + i, available);
      const auto for_each_row = [&](const auto& store_row) HWY_ATTR {
        for (int64_t r = 0; r < rows; ++r) {
          const Ints sum = load_ints(sums + r * vectors * kLanes + i);
          store_row(sum, hn::Mul(hn::ConvertTo(kFloats, sum), scale), first + r * stride_);
        }
      };
      if (result == IntegerResult::Floats) {
        for_each_row([&](Ints /*sum*/, Vec real, int64_t at)
                         HWY_ATTR { store_floats(hn::Add(real, bias), at, available); });
      } else if (result == IntegerResult::Sums) {
        for_each_row([&](Ints sum, Vec /*real*/, int64_t at) HWY_ATTR {
          store_up_to(hn::BitCast(kFloats, sum), static_cast<float*>(y_) + at, available);
        });
      } else {
        for_each_row([&](Ints /*sum*/, Vec real, int64_t at) HWY_ATTR {
          const Ints steps = result == IntegerResult::Bytes
                                 ? round_to_ints(real)
                                 : steps_of(hn::Add(real, bias), constants_.output);
          packer_.store_up_to(steps, static_cast<uint8_t*>(y_) + at, available);
        });
      }
    }
  }

 private:
  HWY_INLINE void store_floats(Vec value, int64_t at, int64_t available) const {
    if (epilogue_.residual) value = hn::Add(value, load_up_to(epilogue_.residual + at, available));
    if (const Activation& activation = epilogue_.activation; activation.kind == Activation::Kind::Clamp)
      value = clamp(value, splat(activation.alpha), splat(activation.beta));
    store_up_to(value, static_cast<float*>(y_) + at, available);
  }

  const Epilogue& epilogue_;
  const Requantization& constants_;
  bool takes_registers_;
  BytePacker packer_;
  const float* scales_;
  void* y_;
  int64_t stride_;
  int64_t column_;
  int64_t columns_;
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
