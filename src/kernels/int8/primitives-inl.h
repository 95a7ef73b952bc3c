// All that the 8-bit kernels need and Highway 1.0.3 lacks: dot products, packing and table lookups.
//
// VNNI, VBMI, dotprod and i8mm are inline assembly. So they need no Highway target of their own, and a kernel
// may use one wherever `current_cpu_features` has it.
#if defined(TERCEL_KERNELS_INT8_PRIMITIVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_INT8_PRIMITIVES_INL_H
#undef TERCEL_KERNELS_INT8_PRIMITIVES_INL_H
#else
#define TERCEL_KERNELS_INT8_PRIMITIVES_INL_H
#endif

#include <cmath>
#include <cstring>
#include <utility>

#include "kernels/int8/emulated_vnni.h"
#include "kernels/int8/requantization.h"
#include "kernels/target.h"
#include "kernels/tile-inl.h"

// TERCEL_X86(name) is the intrinsic of that name for this target's width.
#undef TERCEL_X86
#undef TERCEL_NEON
#if HWY_TARGET == HWY_AVX3
#define TERCEL_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define TERCEL_X86(name) _mm256_##name
#elif HWY_TARGET == HWY_SSE4
#define TERCEL_X86(name) _mm_##name
#elif HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64
#define TERCEL_NEON
#endif

// Lets the assembler take dotprod and i8mm. It holds for the rest of the file, so it also names what the
// compiler may have been told to use.
#undef TERCEL_ARM_DOTS
#if defined(__ARM_FEATURE_DOTPROD) && defined(__ARM_FEATURE_MATMUL_INT8)
#define TERCEL_ARM_DOTS ""
#else
#define TERCEL_ARM_DOTS ".arch armv8.6-a+fp16+sve2\n"
#endif

#undef TERCEL_VNNI
#if defined(TERCEL_EMULATE_VNNI) && (HWY_TARGET == HWY_AVX3 ? TERCEL_EMULATE_VNNI == 512 : 1)
#define TERCEL_VNNI(name, sums, a, b) emulate_##name(&(sums), &(a), &(b), kLanes)
#elif HWY_TARGET == HWY_AVX3
#define TERCEL_VNNI(name, sums, a, b) \
  asm(#name " %2, %1, %0" : "+v"((sums).raw) : "v"((a).raw), "vm"((b).raw))
#else
#define TERCEL_VNNI(name, sums, a, b) \
  asm("%{vex%} " #name " %2, %1, %0" : "+x"((sums).raw) : "x"((a).raw), "xm"((b).raw))
#endif

HWY_BEFORE_NAMESPACE();
// NOLINTBEGIN(portability-simd-intrinsics)
namespace tercel::kernels::HWY_NAMESPACE {

using std::int32_t;
using std::uint8_t;

/// A lane holds a sum, or a quad: four bytes that a dot product multiplies and adds up.
using IntTag = hn::ScalableTag<int32_t>;
using Ints = hn::Vec<IntTag>;
inline constexpr IntTag kInts;
using ByteTag = hn::ScalableTag<uint8_t>;
using Bytes = hn::Vec<ByteTag>;
inline constexpr ByteTag kBytes;
inline constexpr int64_t kByteLanes = hn::MaxLanes(kBytes);

HWY_INLINE Ints splat_int(int32_t value) { return hn::Set(kInts, value); }
HWY_INLINE Ints splat_bytes(uint32_t byte) { return splat_int(static_cast<int32_t>(byte * 0x01010101U)); }
HWY_INLINE Ints load_ints(const void* from) { return hn::LoadU(kInts, static_cast<const int32_t*>(from)); }
HWY_INLINE void store_ints(Ints value, void* to) { hn::StoreU(value, kInts, static_cast<int32_t*>(to)); }

HWY_INLINE Ints splat_quad(const uint8_t* from) {
  int32_t quad = 0;
  std::memcpy(&quad, from, sizeof(quad));
  return splat_int(quad);
}

/// As many bytes as a vector of `Tag` has lanes, or the `available` ones and zeros.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_bytes_up_to(Tag tag, const uint8_t* from, int64_t available) {
  constexpr int64_t kCount = hn::MaxLanes(Tag());
  if (HWY_LIKELY(available >= kCount)) return hn::LoadU(tag, from);
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(tag, available), tag, from);
#else
  std::array<uint8_t, kCount> lanes{};
  std::memcpy(lanes.data(), from, available);
  return hn::LoadU(tag, lanes.data());
#endif
}

template <class Tag>
HWY_INLINE void store_bytes_up_to(Tag tag, hn::Vec<Tag> value, uint8_t* to, int64_t available) {
  constexpr int64_t kCount = hn::MaxLanes(Tag());
  if (HWY_LIKELY(available >= kCount)) return hn::StoreU(value, tag, to);
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(tag, available), tag, to);
#else
  std::array<uint8_t, kCount> lanes;
  hn::StoreU(value, tag, lanes.data());
  std::memcpy(to, lanes.data(), available);
#endif
}

/// A byte in each lane.
HWY_INLINE Ints widen_bytes(const uint8_t* from, int64_t available = kLanes) {
  return hn::PromoteTo(kInts, load_bytes_up_to(hn::Rebind<uint8_t, IntTag>(), from, available));
}

/// Ties go to the even number. `value` must be below 2^31.
HWY_INLINE Ints round_to_ints(Vec value) {
#if defined(TERCEL_X86)
  return Ints{TERCEL_X86(cvtps_epi32)(value.raw)};
#elif defined(TERCEL_NEON)
  return hn::NearestInt(value);
#else
  std::array<float, kLanes> lanes;
  store(value, lanes.data());
  for (float& lane : lanes) lane = std::rint(lane);
  return hn::ConvertTo(kInts, load(lanes.data()));
#endif
}

#if defined(TERCEL_X86)
/// Packing and unpacking work within blocks of 128 bits. This moves the quads of a vector, seen as `kRows`
/// rows, to where that needs them or from where it leaves them.
template <int kRows>
HWY_INLINE Bytes transpose_quads(Bytes bytes) {
  alignas(64) static constexpr auto kOrder = [] {
    std::array<int32_t, kLanes> order{};
    for (int i = 0; i < kLanes; ++i) order[i] = i % kRows * (kLanes / kRows) + i / kRows;
    return order;
  }();
  if constexpr (kLanes == 4) return bytes;
  return hn::BitCast(
      kBytes, hn::TableLookupLanes(hn::BitCast(kInts, bytes), hn::SetTableIndices(kInts, kOrder.data())));
}
#endif

/// Stores `kByteLanes` quads, each with a byte of each vector.
HWY_INLINE void store_quads(Bytes a, Bytes b, Bytes c, Bytes d, int32_t* to) {
#if defined(TERCEL_X86)
  const auto [p, q, r, s] =
      std::array{transpose_quads<4>(a), transpose_quads<4>(b), transpose_quads<4>(c), transpose_quads<4>(d)};
  const auto store_pairs = [](Bytes first, Bytes second, int32_t* quads) HWY_ATTR {
    store_ints(Ints{TERCEL_X86(unpacklo_epi16)(first.raw, second.raw)}, quads);
    store_ints(Ints{TERCEL_X86(unpackhi_epi16)(first.raw, second.raw)}, quads + kLanes);
  };
  store_pairs(hn::InterleaveLower(kBytes, p, q), hn::InterleaveLower(kBytes, r, s), to);
  store_pairs(hn::InterleaveUpper(kBytes, p, q), hn::InterleaveUpper(kBytes, r, s), to + 2 * kLanes);
#else
  hn::StoreInterleaved4(a, b, c, d, kBytes, reinterpret_cast<uint8_t*>(to));
#endif
}

#if defined(TERCEL_X86) || defined(TERCEL_NEON)
/// The lanes of four vectors as bytes, one vector after the other.
using PackedBytes = Bytes;

/// Stores `kCount` bytes from `first` on, or the `available` ones. `first` must be a constant.
template <int64_t kCount, class Tag = ByteTag>
HWY_INLINE void store_part(hn::Vec<Tag> bytes, [[maybe_unused]] int64_t first, uint8_t* to,
                           int64_t available) {
  if constexpr (hn::MaxLanes(Tag()) == kCount) {
    store_bytes_up_to(Tag(), bytes, to, available);
  } else {
    constexpr hn::Half<Tag> kHalf;
    constexpr int64_t kHalfLanes = hn::MaxLanes(kHalf);
    store_part<kCount, hn::Half<Tag>>(
        first < kHalfLanes ? hn::LowerHalf(kHalf, bytes) : hn::UpperHalf(kHalf, bytes), first % kHalfLanes,
        to, available);
  }
}
#else
using PackedBytes = std::array<uint8_t, 4 * kLanes>;

template <int64_t kCount>
HWY_INLINE void store_part(const PackedBytes& bytes, int64_t first, uint8_t* to, int64_t available) {
  std::copy_n(&bytes[first], std::min(kCount, available), to);
}
#endif

/// Adds the zero point to each lane, and clamps it to a byte.
class BytePacker {
 public:
  explicit BytePacker(const ByteOutput& output)
      : zero_points_(output.zero_point * 0x00010001),
        lows_(static_cast<int32_t>(output.low * 0x01010101U)),
        highs_(static_cast<int32_t>(output.high * 0x01010101U)) {}

  HWY_INLINE PackedBytes pack(Ints a, Ints b, Ints c, Ints d) const {
#if defined(TERCEL_X86)
    const auto shorts = [this](Ints low, Ints high) HWY_ATTR {
      return TERCEL_X86(adds_epi16)(TERCEL_X86(packs_epi32)(low.raw, high.raw), splat_int(zero_points_).raw);
    };
    return transpose_quads<kLanes / 4>(clamped(Bytes{TERCEL_X86(packus_epi16)(shorts(a, b), shorts(c, d))}));
#elif defined(TERCEL_NEON)
    const auto shorts = [this](Ints low, Ints high) {
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(low.raw), high.raw),
                        vreinterpretq_s16_s32(vdupq_n_s32(zero_points_)));
    };
    return clamped(Bytes(vqmovun_high_s16(vqmovun_s16(shorts(a, b)), shorts(c, d))));
#else
    std::array<int32_t, 4 * kLanes> lanes;
    int32_t* next = lanes.data();
    for (const Ints& vector : {a, b, c, d}) store_ints(vector, std::exchange(next, next + kLanes));
    PackedBytes bytes;
    std::ranges::transform(lanes, bytes.begin(), [this](int64_t lane) {
      return std::clamp<int64_t>(lane + (zero_points_ & 0xFF), lows_ & 0xFF, highs_ & 0xFF);
    });
    return bytes;
#endif
  }

  HWY_INLINE void store(Ints a, Ints b, Ints c, Ints d, uint8_t* to) const {
    store_part<4 * kLanes>(pack(a, b, c, d), 0, to, 4 * kLanes);
  }
  HWY_INLINE void store_up_to(Ints a, uint8_t* to, int64_t available) const {
    store_part<kLanes>(pack(a, a, a, a), 0, to, available);
  }

 private:
#if defined(TERCEL_X86) || defined(TERCEL_NEON)
  HWY_INLINE Bytes clamped(Bytes bytes) const {
    return hn::Min(hn::Max(bytes, hn::BitCast(kBytes, splat_int(lows_))),
                   hn::BitCast(kBytes, splat_int(highs_)));
  }
#endif

  /// Each is repeated through its word, so that a plain load broadcasts it.
  int32_t zero_points_;
  int32_t lows_;
  int32_t highs_;
};

// A dot product adds, to each lane of `sums`, the products of a quad of unsigned inputs and a quad of signed
// weights. Each kind has these members:
//
//     kRows                        the tallest tile of two vectors that fits the registers
//     weights(quads), inputs(quads)   either side, made ready for several products
//     add(sums, inputs, weights)
//
// The result may be off by an amount that depends on the weights alone. It shows in a product with zeros.

/// For the kinds that take both sides as they are.
struct DotOfQuads {
  static HWY_INLINE Ints weights(Ints quads) { return quads; }
  static HWY_INLINE Ints inputs(Ints quads) { return quads; }
};

#if defined(TERCEL_X86)

/// Adds the products of two pairs of 16-bit numbers to each lane.
HWY_INLINE Ints add_pair_products(Ints sums, Ints a, Ints b) {
  sums = hn::Add(sums, Ints{TERCEL_X86(madd_epi16)(a.raw, b.raw)});
  asm("" : "+v"(sums.raw));  // GCC would otherwise add up several steps' products first, and spill the sums.
  return sums;
}

/// `vpmaddubsw`: in each 16 bits, the sum of two products of an unsigned and a signed byte. It saturates.
HWY_INLINE Ints pair_sums(Ints unsigned_quads, Ints signed_quads) {
  return Ints{TERCEL_X86(maddubs_epi16)(unsigned_quads.raw, signed_quads.raw)};
}

HWY_INLINE Ints add_halves(Ints sums, Ints pairs) {
  return add_pair_products(sums, pairs, splat_int(0x00010001));
}

/// Exact for all weights, at one instruction more than `PairDot`. A weight's size is the unsigned operand,
/// and the input is made signed, and complemented where the weight is negative. Two such products fit 16
/// bits.
struct ExactDot {
  static constexpr int kRows = kLanes > 8 ? 8 : 4;
  struct Weights {
    Ints sizes;
    Ints flips;
  };

  static HWY_INLINE Weights weights(Ints quads) {
    constexpr hn::ScalableTag<int8_t> kSigned;
    const auto bytes = hn::BitCast(kSigned, quads);
    const auto is_negative = hn::VecFromMask(kSigned, hn::Lt(bytes, hn::Zero(kSigned)));
    return {hn::BitCast(kInts, hn::Abs(bytes)), hn::Xor(hn::BitCast(kInts, is_negative), splat_bytes(0x80))};
  }
  static HWY_INLINE Ints inputs(Ints quads) { return quads; }
  static HWY_INLINE Ints add(Ints sums, Ints inputs, const Weights& weights) {
    return add_halves(sums, pair_sums(weights.sizes, hn::Xor(inputs, weights.flips)));
  }
  static HWY_INLINE Ints add_shorts(Ints sums, Ints a, Ints b) { return add_pair_products(sums, a, b); }
};

HWY_INLINE Ints positive_bytes(Ints quads) {
  constexpr hn::ScalableTag<int8_t> kSigned;
  return hn::BitCast(kInts, hn::Max(hn::BitCast(kSigned, quads), hn::Zero(kSigned)));
}

/// Exact if in each pair the positive weights add up to at most 128, and so do the negative ones.
struct PairDot : DotOfQuads {
  static HWY_INLINE Ints add(Ints sums, Ints inputs, Ints weights) {
    return add_halves(sums, pair_sums(inputs, weights));
  }
  /// Two steps, which are widened together. That must then hold of their pairs together.
  static HWY_INLINE Ints add(Ints sums, Ints inputs, Ints weights, Ints next_inputs, Ints next_weights) {
    return add_halves(sums, Ints{TERCEL_X86(add_epi16)(pair_sums(inputs, weights).raw,
                                                       pair_sums(next_inputs, next_weights).raw)});
  }
};

#if HWY_TARGET != HWY_SSE4
/// VNNI, which is exact.
struct NativeDot : DotOfQuads {
  static constexpr int kRows = kTileRows;

  static bool is_usable() {
    return HWY_TARGET == HWY_AVX3 ? current_cpu_features().avx512_vnni : current_cpu_features().avx_vnni;
  }
  static HWY_INLINE Ints add(Ints sums, Ints inputs, Ints weights) {
    TERCEL_VNNI(vpdpbusd, sums, inputs, weights);
    return sums;
  }
  static HWY_INLINE Ints add_shorts(Ints sums, Ints a, Ints b) {
    TERCEL_VNNI(vpdpwssd, sums, a, b);
    return sums;
  }
};
#endif

#elif defined(TERCEL_NEON)

/// A weight's size times the input, complemented where the weight is negative. Two such products fit 16
/// unsigned bits, so they are widened together.
struct ExactDot : DotOfQuads {
  static constexpr int kRows = kTileRows;
  struct Weights {
    uint8x16_t sizes;
    uint8x16_t flips;
  };

  static HWY_INLINE Weights weights(Ints quads) {
    const int8x16_t bytes = vreinterpretq_s8_s32(quads.raw);
    return {vreinterpretq_u8_s8(vabsq_s8(bytes)), vcltzq_s8(bytes)};
  }
  static HWY_INLINE Ints add(Ints sums, Ints inputs, const Weights& weights) {
    const uint8x16_t bytes = veorq_u8(vreinterpretq_u8_s32(inputs.raw), weights.flips);
    const uint16x8_t pairs = vpaddq_u16(vmull_u8(vget_low_u8(bytes), vget_low_u8(weights.sizes)),
                                        vmull_high_u8(bytes, weights.sizes));
    return Ints(vreinterpretq_s32_u32(vpadalq_u16(vreinterpretq_u32_s32(sums.raw), pairs)));
  }
};

/// `sdot`, which multiplies signed bytes by signed bytes.
struct NativeDot {
  static constexpr int kRows = kTileRows;

  static HWY_INLINE int8x16_t weights(Ints quads) { return vreinterpretq_s8_s32(quads.raw); }
  static HWY_INLINE int8x16_t inputs(Ints quads) { return weights(hn::Xor(quads, splat_bytes(0x80))); }
  static bool is_usable() { return current_cpu_features().dotprod; }
  static HWY_INLINE Ints add(Ints sums, int8x16_t inputs, int8x16_t weights) {
    asm(TERCEL_ARM_DOTS "sdot %0.4s, %1.16b, %2.16b" : "+w"(sums.raw) : "w"(inputs), "w"(weights));
    return sums;
  }
  /// With one quad of `inputs` in every lane.
  template <int kLane>
  static HWY_INLINE Ints add_lane(Ints sums, int8x16_t inputs, int8x16_t weights) {
    asm(TERCEL_ARM_DOTS "sdot %0.4s, %2.16b, %1.4b[%3]"
        : "+w"(sums.raw)
        : "w"(inputs), "w"(weights), "n"(kLane));
    return sums;
  }
};

/// `usmmla`: two rows of eight inputs by two columns of eight weights, as a 2x2 block of sums.
HWY_INLINE Ints add_matrix_product(Ints sums, Bytes inputs, Ints weights) {
  asm(TERCEL_ARM_DOTS "usmmla %0.4s, %1.16b, %2.16b" : "+w"(sums.raw) : "w"(inputs.raw), "w"(weights.raw));
  return sums;
}

#else

struct ExactDot : DotOfQuads {
  static constexpr int kRows = 2;

  static HWY_INLINE Ints add(Ints sums, Ints inputs, Ints weights) {
    TERCEL_UNROLL for (int shift = 0; shift < 32; shift += 8) {
      const Ints input = hn::And(hn::ShiftRightSame(inputs, shift), splat_int(0xFF));
      sums = hn::Add(sums, hn::Mul(input, hn::ShiftRight<24>(hn::ShiftLeftSame(weights, 24 - shift))));
    }
    return sums;
  }
};

#endif

#undef TERCEL_HAS_NATIVE_DOT
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || defined(TERCEL_NEON)
#define TERCEL_HAS_NATIVE_DOT
#endif

template <class Lookup>
HWY_INLINE void look_up_vectors(const Lookup& look_up, const uint8_t* x, uint8_t* y, int64_t count) {
  int64_t i = 0;
  for (; i + kByteLanes <= count; i += kByteLanes)
    hn::StoreU(look_up(hn::LoadU(kBytes, x + i)), kBytes, y + i);
  if (i < count)
    store_bytes_up_to(kBytes, look_up(load_bytes_up_to(kBytes, x + i, count - i)), y + i, count - i);
}

/// y[i] = table[x[i]]
HWY_INLINE void look_up_bytes(const ByteTable& table, const uint8_t* x, uint8_t* y, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  if (current_cpu_features().avx512_vbmi) {
    Bytes parts[4];
    TERCEL_UNROLL for (int i = 0; i < 4; ++i) parts[i] = hn::LoadU(kBytes, &table[i * kByteLanes]);
    const auto in_half = [](Bytes index, Bytes first, Bytes second) HWY_ATTR {
      asm("vpermi2b %2, %1, %0" : "+v"(index.raw) : "v"(first.raw), "v"(second.raw));
      return index.raw;
    };
    return look_up_vectors(
        [&](Bytes index) HWY_ATTR {
          return Bytes{_mm512_mask_blend_epi8(_mm512_movepi8_mask(index.raw),
                                              in_half(index, parts[0], parts[1]),
                                              in_half(index, parts[2], parts[3]))};
        },
        x, y, count);
  }
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  // `vpshufb` looks in 16 entries, and gives 0 for a negative index. So with 16 less in each step, an index
  // meets the rows of its half up to its own. Each holds its difference from the one before.
  Bytes rows[16];
  for (int i = 0; i < 16; ++i) {
    rows[i] = hn::LoadDup128(kBytes, &table[16 * i]);
    if (i % 8 > 0) rows[i] = hn::Xor(rows[i], hn::LoadDup128(kBytes, &table[16 * i - 16]));
  }
  look_up_vectors(
      [&](Bytes index) HWY_ATTR {
        Bytes found = hn::Zero(kBytes);
        Bytes halves[2]{index, hn::Xor(index, hn::Set(kBytes, 0x80))};
        TERCEL_UNROLL for (int i = 0; i < 16; ++i) {
          Bytes& rest = halves[i % 2];
          found = hn::Xor(found, Bytes{TERCEL_X86(shuffle_epi8)(rows[i % 2 * 8 + i / 2].raw, rest.raw)});
          rest.raw = TERCEL_X86(subs_epi8)(rest.raw, hn::Set(kBytes, 16).raw);
        }
        return found;
      },
      x, y, count);
#elif defined(TERCEL_NEON)
  uint8x16x4_t parts[4];
  TERCEL_UNROLL for (int i = 0; i < 4; ++i) parts[i] = vld1q_u8_x4(&table[64 * i]);
  look_up_vectors(
      [&](Bytes index) {
        uint8x16_t found = vqtbl4q_u8(parts[0], index.raw);
        TERCEL_UNROLL for (int i = 1; i < 4; ++i) found =
            vqtbx4q_u8(found, parts[i], vsubq_u8(index.raw, vdupq_n_u8(64 * i)));
        return Bytes(found);
      },
      x, y, count);
#else
  for (int64_t i = 0; i < count; ++i) y[i] = table[x[i]];
#endif
}

}  // namespace tercel::kernels::HWY_NAMESPACE
// NOLINTEND(portability-simd-intrinsics)
HWY_AFTER_NAMESPACE();

#endif
