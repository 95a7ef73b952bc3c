#include "ops/quantize/gguf_formats.h"

#include <array>
#include <cmath>
#include <cstring>

#include "tensor/narrow_float.h"

namespace tercel {
namespace {

using GgufBytes = const std::uint8_t*;

constexpr std::array<int, 16> kNonLinearLevels{-127, -104, -83, -65, -49, -35, -22, -10,
                                               1,    13,   25,  38,  53,  69,  89,  113};
/// Twice the values of float4e2m1, but with no negative zero.
constexpr std::array<int, 16> kDoubledFloat4{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

float half_at(GgufBytes bytes) { return decode_narrow_float(DataType::Float16, bytes[0] | bytes[1] << 8); }

/// Field `i` of an array in bit planes: `run` bytes hold `run` fields in their lowest `bits` bits, then as
/// many in the next bits, and so on. With a run of 1, the fields simply follow one another.
int bit_field(GgufBytes bytes, int bits, int run, int i) {
  const int planes = 8 / bits;
  return bytes[i / (run * planes) * run + i % run] >> (i / run % planes * bits) & ((1 << bits) - 1);
}

/// y[i] = scale * code(i) + offset, for `count` elements from `first` on.
template <class Code>
void scale_codes(std::span<float> y, int first, int count, float scale, Code code, float offset = -0.0F) {
  for (int i = first; i < first + count; ++i) y[i] = scale * static_cast<float>(code(i)) + offset;
}

template <class Code>
void scale_all_codes(std::span<float> y, float scale, Code code, float offset = -0.0F) {
  scale_codes(y, 0, static_cast<int>(y.size()), scale, code, offset);
}

auto signed_bytes(GgufBytes bytes) {
  return [bytes](int i) { return static_cast<std::int8_t>(bytes[i]); };
}

/// Four bytes of fifth bits, and then the nibbles.
int five_bit_code(GgufBytes bytes, int i) {
  return bit_field(bytes, 1, 1, i) << 4 | bit_field(bytes + 4, 4, 16, i);
}

void decode_q4_0(GgufBytes b, std::span<float> y) {
  scale_all_codes(y, half_at(b), [b](int i) { return bit_field(b + 2, 4, 16, i) - 8; });
}

void decode_q4_1(GgufBytes b, std::span<float> y) {
  scale_all_codes(y, half_at(b), [b](int i) { return bit_field(b + 4, 4, 16, i); }, half_at(b + 2));
}

void decode_q5_0(GgufBytes b, std::span<float> y) {
  scale_all_codes(y, half_at(b), [b](int i) { return five_bit_code(b + 2, i) - 16; });
}

void decode_q5_1(GgufBytes b, std::span<float> y) {
  scale_all_codes(y, half_at(b), [b](int i) { return five_bit_code(b + 4, i); }, half_at(b + 2));
}

void decode_q8_0(GgufBytes b, std::span<float> y) { scale_all_codes(y, half_at(b), signed_bytes(b + 2)); }
void decode_q8_1(GgufBytes b, std::span<float> y) { scale_all_codes(y, half_at(b), signed_bytes(b + 4)); }

void decode_q8_k(GgufBytes b, std::span<float> y) {
  float scale = 0;
  std::memcpy(&scale, b, sizeof(scale));
  scale_all_codes(y, scale, signed_bytes(b + 4));
}

void decode_q1_0(GgufBytes b, std::span<float> y) {
  scale_all_codes(y, half_at(b), [b](int i) { return 2 * bit_field(b + 2, 1, 1, i) - 1; });
}

void decode_q2_0(GgufBytes b, std::span<float> y) {
  scale_all_codes(y, half_at(b), [b](int i) { return bit_field(b + 2, 2, 1, i) - 1; });
}

// In the K formats, each part of a block has a small integer that multiplies the block's scale.
float part_scale(GgufBytes half, int factor) { return half_at(half) * static_cast<float>(factor); }

void decode_q2_k(GgufBytes b, std::span<float> y) {
  const auto code = [b](int i) { return bit_field(b + 16, 2, 32, i); };
  for (int part = 0; part < 16; ++part)
    scale_codes(y, 16 * part, 16, part_scale(b + 80, b[part] & 15), code, -part_scale(b + 82, b[part] >> 4));
}

void decode_q3_k(GgufBytes b, std::span<float> y) {
  const auto code = [b](int i) { return (bit_field(b, 1, 32, i) << 2 | bit_field(b + 32, 2, 32, i)) - 4; };
  for (int part = 0; part < 16; ++part) {
    const int factor = (bit_field(b + 104, 2, 4, part) << 4 | bit_field(b + 96, 4, 8, part)) - 32;
    scale_codes(y, 16 * part, 16, part_scale(b + 108, factor), code);
  }
}

/// Q4_K and Q5_K have six bits for each of 8 scales and 8 minimums. The first four of either kind have a byte
/// each, whose top bits complete the nibbles of the last four.
template <class Code>
void scale_with_minimums(GgufBytes b, std::span<float> y, Code code) {
  const auto factor = [b](int kind, int part) {
    const int byte = b[4 + 4 * kind + part % 4];
    return part < 4 ? byte & 63 : byte >> 6 << 4 | bit_field(b + 12, 4, 4, 4 * kind + part % 4);
  };
  for (int part = 0; part < 8; ++part)
    scale_codes(y, 32 * part, 32, part_scale(b, factor(0, part)), code, -part_scale(b + 2, factor(1, part)));
}

void decode_q4_k(GgufBytes b, std::span<float> y) {
  scale_with_minimums(b, y, [b](int i) { return bit_field(b + 16, 4, 32, i); });
}

void decode_q5_k(GgufBytes b, std::span<float> y) {
  scale_with_minimums(b, y,
                      [b](int i) { return bit_field(b + 16, 1, 32, i) << 4 | bit_field(b + 48, 4, 32, i); });
}

void decode_q6_k(GgufBytes b, std::span<float> y) {
  const auto code = [b](int i) { return (bit_field(b + 128, 2, 32, i) << 4 | bit_field(b, 4, 64, i)) - 32; };
  for (int part = 0; part < 16; ++part)
    scale_codes(y, 16 * part, 16, part_scale(b + 208, signed_bytes(b + 192)(part)), code);
}

void decode_iq4_nl(GgufBytes b, std::span<float> y) {
  scale_all_codes(y, half_at(b), [b](int i) { return kNonLinearLevels[bit_field(b + 2, 4, 16, i)]; });
}

void decode_iq4_xs(GgufBytes b, std::span<float> y) {
  const auto code = [b](int i) { return kNonLinearLevels[bit_field(b + 8, 4, 16, i)]; };
  for (int part = 0; part < 8; ++part) {
    const int factor = (bit_field(b + 2, 2, 1, part) << 4 | bit_field(b + 4, 4, 1, part)) - 32;
    scale_codes(y, 32 * part, 32, part_scale(b, factor), code);
  }
}

/// Each byte is a fraction of 256, whose first digits in base 3 are codes. They lie in planes too, in runs of
/// 32, 16 and 4 bytes.
void decode_tq1_0(GgufBytes b, std::span<float> y) {
  const auto digit = [](GgufBytes bytes, int run, int i) {
    constexpr std::array kPowersOfThree{1, 3, 9, 27, 81};
    return bytes[i % run] * kPowersOfThree[i / run] % 256 * 3 / 256 - 1;
  };
  scale_all_codes(y, half_at(b + 52), [&](int i) {
    return i < 160 ? digit(b, 32, i) : i < 240 ? digit(b + 32, 16, i - 160) : digit(b + 48, 4, i - 240);
  });
}

void decode_tq2_0(GgufBytes b, std::span<float> y) {
  scale_all_codes(y, half_at(b + 64), [b](int i) { return bit_field(b, 2, 32, i) - 1; });
}

void decode_mxfp4(GgufBytes b, std::span<float> y) {
  scale_all_codes(y, std::ldexp(0.5F, b[0] - 127),
                  [b](int i) { return kDoubledFloat4[bit_field(b + 1, 4, 16, i)]; });
}

/// A scale is a float8e4m3 without sign or NaN: 0x7F stands for 0, and 0xFF goes on from the largest number.
void decode_nvfp4(GgufBytes b, std::span<float> y) {
  const auto code = [b](int i) { return kDoubledFloat4[bit_field(b + 4, 4, 8, i)]; };
  for (int part = 0; part < 4; ++part) {
    const int bits = b[part];
    const float scale = bits == 0x7F   ? 0
                        : bits == 0xFF ? 480
                                       : decode_narrow_float(DataType::Float8E4M3FN, bits & 0x7F);
    scale_codes(y, 16 * part, 16, scale / 2, code);
  }
}

}  // namespace

std::span<const GgufFormat> gguf_formats() {
  static constexpr auto kFormats = std::to_array<GgufFormat>({
      {"gguf:q1_0", 128, 18, decode_q1_0},    {"gguf:q2_0", 64, 18, decode_q2_0},
      {"gguf:q4_0", 32, 18, decode_q4_0},     {"gguf:q4_1", 32, 20, decode_q4_1},
      {"gguf:q5_0", 32, 22, decode_q5_0},     {"gguf:q5_1", 32, 24, decode_q5_1},
      {"gguf:q8_0", 32, 34, decode_q8_0},     {"gguf:q8_1", 32, 36, decode_q8_1},
      {"gguf:q2_k", 256, 84, decode_q2_k},    {"gguf:q3_k", 256, 110, decode_q3_k},
      {"gguf:q4_k", 256, 144, decode_q4_k},   {"gguf:q5_k", 256, 176, decode_q5_k},
      {"gguf:q6_k", 256, 210, decode_q6_k},   {"gguf:q8_k", 256, 292, decode_q8_k},
      {"gguf:iq4_nl", 32, 18, decode_iq4_nl}, {"gguf:iq4_xs", 256, 136, decode_iq4_xs},
      {"gguf:tq1_0", 256, 54, decode_tq1_0},  {"gguf:tq2_0", 256, 66, decode_tq2_0},
      {"gguf:mxfp4", 32, 17, decode_mxfp4},   {"gguf:nvfp4", 64, 36, decode_nvfp4},
  });
  return kFormats;
}

}  // namespace tercel
