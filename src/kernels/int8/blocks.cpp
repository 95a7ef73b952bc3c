#include "kernels/int8/blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/blocks.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/nibble_dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kVectorBytes = 4 * kLanes;

HWY_INLINE Ints shifted_right(Ints words, int shift) {
  return hn::BitCast(kInts, hn::ShiftRightSame(hn::BitCast(hn::RebindToUnsigned<IntTag>(), words), shift));
}

HWY_INLINE Vec load_numbers(NumberFormat format, const uint8_t* from, Vec common) {
  if (format == NumberFormat::None) return common;
  if (format == NumberFormat::Float32) return load(reinterpret_cast<const float*>(from));
  if (format == NumberFormat::Float16) {
    const auto* halves = reinterpret_cast<const hwy::float16_t*>(from);
    return hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<hwy::float16_t, FloatTag>(), halves));
  }
  const auto halves = hn::LoadU(hn::Rebind<uint16_t, FloatTag>(), reinterpret_cast<const uint16_t*>(from));
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kInts, halves)));
}

/// Calls `visit(scales, zero points, words)` for each block of a panel.
template <class Visit>
HWY_INLINE void for_each_block(const BlockFormat& format, const uint8_t* panel, const Visit& visit) {
  const NumberFormat scales = format.scales;
  const NumberFormat zero_points = format.zero_points;
  const int64_t zero_points_offset = format.zero_points_offset();
  const int64_t words_offset = format.words_offset();
  const int64_t block_bytes = format.block_bytes();
  const Vec common = splat(format.common_zero_point);
  const uint8_t* end = panel + format.panel_bytes();
  for (const uint8_t* block = panel; block != end; block += block_bytes) {
    visit(load_numbers(scales, block, common), load_numbers(zero_points, block + zero_points_offset, common),
          block + words_offset);
  }
}

/// The processor's own prefetching stops at each page, and falls behind a single row.
template <int64_t kBytesRead>
HWY_INLINE void prefetch_weights(const uint8_t* words) {
  constexpr int64_t kAhead = 2048;
  const auto ahead = reinterpret_cast<uintptr_t>(words) + kAhead;  // It may be past the end.
  TERCEL_UNROLL for (int64_t i = 0; i <= kBytesRead; i += 64)
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + i));  // NOLINT(performance-no-int-to-ptr)
}

/// A group's weights as bytes. Those of 8 bits are split into their low and their high halves.
template <int kBits, int kGroup>
struct UnpackedGroup {
  static constexpr int kQuads = kGroup / 4;
  static constexpr int64_t kPackedBytes = kGroup * kBits / 32 * kVectorBytes;

  HWY_INLINE explicit UnpackedGroup(const uint8_t* words) {
    constexpr int kQuadsInWord = 8 / kBits;
    const Ints mask = splat_bytes(kBits == 2 ? 0x03 : 0x0F);
    TERCEL_UNROLL for (int i = 0; i < kQuads; ++i) {
      const Ints word = load_ints(words + i / kQuadsInWord * kVectorBytes);
      low[i] = hn::And(i % kQuadsInWord == 0 ? word : shifted_right(word, i % kQuadsInWord * kBits), mask);
      if constexpr (kBits == 8) high[i] = hn::And(shifted_right(word, 4), mask);
    }
  }

  template <class Dot>
  HWY_INLINE Vec times(const QuantizedGroup& inputs) const {
    Ints sums = Dot::of(low, inputs.bytes.data());
    if constexpr (kBits == 8) sums = hn::Add(sums, hn::ShiftLeft<4>(Dot::of(high, inputs.bytes.data())));
    return hn::ConvertTo(kFloats, sums);
  }

  Ints low[kQuads];
  Ints high[kBits == 8 ? kQuads : 1];
};

/// Writes the products of one panel to `sums`, whose rows are `kStripColumns` apart.
using PanelKernel = void (*)(const BlockFormat& format, const uint8_t* panel, const void* inputs,
                             int64_t rows, float* sums);

template <class Dot, int kBits, int kGroup, bool kOneRow>
void multiply_bytes(const BlockFormat& format, const uint8_t* panel, const void* inputs, int64_t rows,
                    float* sums) {
  using Weights = UnpackedGroup<kBits, kGroup>;
  const auto* next = static_cast<const QuantizedGroup*>(inputs);
  const int64_t groups = format.block / kGroup;
  Vec total = splat(0);
  for (int64_t row = 0; row < rows; ++row) store(total, sums + row * kStripColumns);
  for_each_block(format, panel, [&](Vec scales, Vec zero_points, const uint8_t* words) HWY_ATTR {
    for (int64_t group = 0; group < groups; ++group, words += Weights::kPackedBytes) {
      prefetch_weights<Weights::kPackedBytes>(words);
      const Weights weights(words);
      const auto add_to = [&](Vec sum, const QuantizedGroup& a) HWY_ATTR {
        const Vec exact = hn::NegMulAdd(zero_points, splat(a.sum), weights.template times<Dot>(a));
        return hn::MulAdd(exact, hn::Mul(scales, splat(a.scale)), sum);
      };
      if constexpr (kOneRow) {
        total = add_to(total, *next++);
      } else {
        for (float* sum = sums; sum != sums + rows * kStripColumns; sum += kStripColumns)
          store(add_to(load(sum), *next++), sum);
      }
    }
  });
  if constexpr (kOneRow) store(total, sums);
}

/// Calls `visit(i, weights less their zero points)` for the next 16 weights of each column.
template <int kBits, class Visit>
HWY_INLINE void for_sixteen_weights(const uint8_t* words, Vec zero_points, const Visit& visit) {
  constexpr int kInWord = 32 / kBits;
  TERCEL_UNROLL for (int i = 0; i < 16; ++i) {
    const Ints word = load_ints(words + i / kInWord * kVectorBytes);
    const Ints stored =
        hn::And(shifted_right(word, shift_in_word(kBits, i % kInWord)), splat_int((1 << kBits) - 1));
    visit(i, hn::Sub(hn::ConvertTo(kFloats, stored), zero_points));
  }
}

template <int kBits>
void multiply_floats(const BlockFormat& format, const uint8_t* panel, const void* inputs, int64_t /*rows*/,
                     float* sums) {
  constexpr int64_t kStepBytes = kBits / 2 * kVectorBytes;
  const auto* a = static_cast<const float*>(inputs);
  const int64_t block = format.block;
  Vec total = splat(0);
  for_each_block(format, panel, [&](Vec scales, Vec zero_points, const uint8_t* words) HWY_ATTR {
    Vec parts[4]{splat(0), splat(0), splat(0), splat(0)};
    for (const float* end = a + block; a != end; a += 16, words += kStepBytes) {
      prefetch_weights<kStepBytes>(words);
      for_sixteen_weights<kBits>(words, zero_points, [&](int i, Vec weights) HWY_ATTR {
        parts[i % 4] = hn::MulAdd(weights, splat(a[i]), parts[i % 4]);
      });
    }
    total = hn::MulAdd(hn::Add(hn::Add(parts[0], parts[1]), hn::Add(parts[2], parts[3])), scales, total);
  });
  store(total, sums);
}

template <int kBits>
void widen_panel(const BlockFormat& format, const uint8_t* panel, float* wide) {
  const int64_t block = format.block;
  for_each_block(format, panel, [&](Vec scales, Vec zero_points, const uint8_t* words) HWY_ATTR {
    for (int64_t k = 0; k < block; k += 16, words += kBits / 2 * kVectorBytes, wide += 16 * kPanelWidth) {
      for_sixteen_weights<kBits>(words, zero_points, [&](int i, Vec weights) HWY_ATTR {
        store(hn::Mul(weights, scales), wide + i * kPanelWidth);
      });
    }
  });
}

template <class Dot, int kBits>
PanelKernel byte_kernel(const BlockProduct& product) {
  // Blocks of 16 are too rare for a kernel of their own for one row.
  if (product.format.group() == 16) return multiply_bytes<Dot, kBits, 16, false>;
  return product.rows == 1 ? multiply_bytes<Dot, kBits, 32, true> : multiply_bytes<Dot, kBits, 32, false>;
}

template <int kBits>
PanelKernel panel_kernel(const BlockProduct& product) {
  if (!product.groups) return multiply_floats<kBits>;
#if defined(TERCEL_HAS_NATIVE_DOT)
  if (NativeDot::is_usable()) return byte_kernel<NativeNibbleDot, kBits>(product);
#endif
  return byte_kernel<NibbleDot, kBits>(product);
}

void finish_strip(const BlockProduct& product, int64_t first_row, int64_t rows, int64_t column, float* sums) {
  const Epilogue& epilogue = product.epilogue;
  const int64_t width = std::min(kStripColumns, product.format.columns - column);
  const auto for_each_vector = [&](const auto& visit) HWY_ATTR {
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t first = (first_row + row) * product.format.columns + column;
      for (int64_t i = 0; i < width; i += kLanes) visit(sums + row * kStripColumns + i, i, first + i);
    }
  };
  for_each_vector([&](float* sum, int64_t i, int64_t at) HWY_ATTR {
    Vec value = hn::Add(load(sum), load_up_to(epilogue.bias + column + i, width - i));
    if (epilogue.residual) value = hn::Add(value, load_up_to(epilogue.residual + at, width - i));
    store(value, sum);
  });
  if (epilogue.activation.kind != Activation::Kind::Identity)
    kernels::activate(epilogue.activation, sums, sums, rows * kStripColumns);
  for_each_vector([&](const float* sum, int64_t i, int64_t at)
                      HWY_ATTR { store_up_to(load(sum), product.c + at, width - i); });
}

/// Exchanges the bits in `mask` with those that are `distance` higher.
HWY_INLINE Ints swap_bits(Ints words, int32_t mask, int distance) {
  const Ints differences = hn::And(hn::Xor(words, shifted_right(words, distance)), splat_int(mask));
  return hn::Xor(words, hn::Or(differences, hn::ShiftLeftSame(differences, distance)));
}

template <int kGroup>
HWY_INLINE void quantize_group(const float* x, QuantizedGroup& group) {
  // So that the factor stays finite.
  Vec largest = splat(1e-30F);
  TERCEL_UNROLL for (int i = 0; i < kGroup; i += kLanes) largest = hn::Max(largest, hn::Abs(load(x + i)));
  largest = hn::MaxOfLanes(kFloats, largest);
  const Vec factor = hn::Div(splat(127), largest);
  constexpr hn::Rebind<int8_t, IntTag> kSigned;
  Vec sum = splat(0);
  TERCEL_UNROLL for (int i = 0; i < kGroup; i += kLanes) {
    const Vec steps = hn::Round(hn::Mul(load(x + i), factor));
    sum = hn::Add(sum, steps);
    hn::StoreU(hn::DemoteTo(kSigned, round_to_ints(steps)), kSigned,
               reinterpret_cast<int8_t*>(group.bytes.data()) + i);
  }
  group.scale = hn::GetLane(largest) * (1.0F / 127);
  group.sum = sum_of_lanes(sum);
}

}  // namespace

int64_t panel_lanes() { return kLanes; }

void reorder_panel(const BlockFormat& format, uint8_t* panel) {
  if (format.bits == 8) return;
  for (uint8_t* block = panel; block != panel + format.panel_bytes(); block += format.block_bytes()) {
    for (uint8_t* at = block + format.words_offset(); at != block + format.block_bytes();
         at += kVectorBytes) {
      const Ints words = load_ints(at);
      store_ints(format.bits == 4 ? swap_bits(swap_bits(words, 0x0000FF00, 8), 0x00F000F0, 4)
                                  : swap_bits(swap_bits(words, 0x00CC00CC, 6), 0x0000F0F0, 12),
                 at);
    }
  }
}

void quantize_rows(const BlockFormat& format, const float* a, int64_t rows, QuantizedGroup* groups) {
  const int64_t size = format.group();
  const int64_t depth = format.depth;
  const int64_t count = format.groups();
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < count; ++i) {
      const float* x = a + row * depth + std::min(i * size, depth);
      std::array<float, 32> padded;
      if (const int64_t left = depth - i * size; left < size) {
        padded.fill(0);
        std::copy_n(x, std::max<int64_t>(left, 0), padded.begin());
        x = padded.data();
      }
      size == 32 ? quantize_group<32>(x, groups[i * rows + row])
                 : quantize_group<16>(x, groups[i * rows + row]);
    }
  }
}

void multiply_strips(const BlockProduct& product, int64_t first_strip, int64_t end_strip) {
  const BlockFormat& format = product.format;
  const PanelKernel kernel = format.bits == 2   ? panel_kernel<2>(product)
                             : format.bits == 4 ? panel_kernel<4>(product)
                                                : panel_kernel<8>(product);
  const int64_t panel_bytes = format.panel_bytes();
  const int64_t groups = format.groups();
  alignas(64) std::array<float, kBlockRows * kStripColumns> sums;
  for (int64_t column = first_strip * kStripColumns; column < end_strip * kStripColumns;
       column += kStripColumns) {
    for (int64_t row = 0; row < product.rows; row += kBlockRows) {
      const int64_t rows = std::min(kBlockRows, product.rows - row);
      const void* inputs = product.row;
      if (product.groups) inputs = product.groups + row * groups;
      for (int64_t i = 0; i < kStripColumns; i += kLanes)
        kernel(format, product.panels + (column + i) / kLanes * panel_bytes, inputs, rows, &sums[i]);
      finish_strip(product, row, rows, column, sums.data());
    }
  }
}

void widen_panels(const BlockFormat& format, const uint8_t* panels, int64_t column, float* wide) {
  const auto widen = format.bits == 2 ? widen_panel<2> : format.bits == 4 ? widen_panel<4> : widen_panel<8>;
  for (int64_t i = 0; i < kPanelWidth; i += kLanes)
    widen(format, panels + (column + i) / kLanes * format.panel_bytes(), wide + i);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(panel_lanes);
HWY_EXPORT(reorder_panel);
HWY_EXPORT(quantize_rows);
HWY_EXPORT(multiply_strips);
HWY_EXPORT(widen_panels);

std::int64_t block_panel_lanes() { return HWY_DYNAMIC_DISPATCH(panel_lanes)(); }

void reorder_words(const BlockFormat& format, std::uint8_t* panel) {
  HWY_DYNAMIC_DISPATCH(reorder_panel)(format, panel);
}

void quantize_groups(const BlockFormat& format, const float* a, std::int64_t rows, QuantizedGroup* groups) {
  HWY_DYNAMIC_DISPATCH(quantize_rows)(format, a, rows, groups);
}

void multiply_blocks(const BlockProduct& product, std::int64_t first_strip, std::int64_t end_strip) {
  HWY_DYNAMIC_DISPATCH(multiply_strips)(product, first_strip, end_strip);
}

void widen_blocks(const BlockFormat& format, const std::uint8_t* panels, std::int64_t column, float* wide) {
  HWY_DYNAMIC_DISPATCH(widen_panels)(format, panels, column, wide);
}

}  // namespace tercel::kernels
#endif
